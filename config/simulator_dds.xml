<?xml version="1.0" encoding="UTF-8"?>
<!-- The simulator's Fast DDS profile, unless the environment names another. By default four pictures
     overflow the shared memory and are resent 3 s later, which stalls a drive in lock step.
     It adds no network transport, so limits on discovery still hold. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>pictures</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="simulator" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>pictures</transport_id>
      </userTransports>
    </rtps>
  </participant>
  <publisher profile_name="prompt_resends" is_default_profile="true">
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
    <times>
      <heartbeatPeriod>
        <sec>0</sec>
        <nanosec>50000000</nanosec>
      </heartbeatPeriod>
    </times>
  </publisher>
</profiles>
