<?xml version="1.0" encoding="UTF-8"?>
<!-- A new process can miss the one reply of an older one, and then waits for its next announcement.
     Fast DDS sends one every 3 s. polestep's nodes send four a second, so that stop is found at once. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="polestep" is_default_profile="true">
    <rtps><builtin><discovery_config>
      <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
    </discovery_config></builtin></rtps>
  </participant>
</profiles>
