<?xml version="1.0" encoding="UTF-8"?>
<!-- Lets raw camera frames through Fast DDS 2 (up to Jazzy). Set it for driver and node:
       export FASTRTPS_DEFAULT_PROFILES_FILE=<this file>  (after Jazzy, see fastdds3.xml)
     It adds no network transport, so limits on discovery still hold. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>134217728</segment_size>
      <maxMessageSize>8388608</maxMessageSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
  <!-- By default a lost reliable frame is sent again only 3 s later. -->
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
