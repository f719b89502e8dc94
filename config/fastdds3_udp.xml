<?xml version="1.0" encoding="UTF-8"?>
<!-- What the planner node takes by itself in Fast DDS 3 (after Jazzy), for camera drivers that have no
     profile. Over shared memory, an image waits in the publisher's 512 kB, where the next one
     overwrites it. Over UDP it waits in the subscriber's socket, which this file enlarges.
     Do not use it with ROS_LOCALHOST_ONLY, which in Humble would not confine this transport. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_socket</transport_id>
      <type>UDPv4</type>
      <!-- Linux grants no more than net.core.rmem_max. -->
      <receiveBufferSize>67108864</receiveBufferSize>
    </transport_descriptor>
    <transport_descriptor>
      <transport_id>shared_memory_for_the_overlay</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
      <maxMessageSize>8388608</maxMessageSize>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="receives_over_udp" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_socket</transport_id>
        <transport_id>shared_memory_for_the_overlay</transport_id>
      </userTransports>
      <useBuiltinTransports>false</useBuiltinTransports>
      <defaultUnicastLocatorList>
        <locator>
          <udpv4/>
        </locator>
      </defaultUnicastLocatorList>
    </rtps>
  </participant>
  <!-- A socket of 4 MB holds one 1920x1080 image, and not four. -->
  <data_reader profile_name="a_socket_for_each_topic" is_default_profile="true">
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
    <propertiesPolicy>
      <properties>
        <property>
          <name>fastdds.unique_network_flows</name>
          <value>true</value>
        </property>
      </properties>
    </propertiesPolicy>
  </data_reader>
  <!-- By default a lost reliable frame is sent again only 3 s later. -->
  <data_writer profile_name="prompt_resends" is_default_profile="true">
    <historyMemoryPolicy>PREALLOCATED_WITH_REALLOC</historyMemoryPolicy>
    <times>
      <heartbeat_period>
        <sec>0</sec>
        <nanosec>50000000</nanosec>
      </heartbeat_period>
    </times>
  </data_writer>
</profiles>
