<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS on shared memory alone: with no network transport, nothing leaves this machine. -->
<dds xmlns="http://www.eprosima.com">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>memory</transport_id>
        <type>SHM</type>
        <!-- 32 MB holds five 1080p images; the stock 512 KB holds not one at 640x480.
             Every process keeps its whole segment in memory. -->
        <segment_size>33554432</segment_size>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="this_machine" is_default_profile="true">
      <rtps>
        <!-- A process that misses the first announcements would otherwise wait 3 s. -->
        <builtin>
          <discovery_config>
            <leaseAnnouncement><sec>0</sec><nanosec>300000000</nanosec></leaseAnnouncement>
          </discovery_config>
        </builtin>
        <useBuiltinTransports>false</useBuiltinTransports>
        <userTransports>
          <transport_id>memory</transport_id>
        </userTransports>
      </rtps>
    </participant>
  </profiles>
</dds>
