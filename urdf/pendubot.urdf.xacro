<?xml version="1.0"?>
<!-- Two links with a motor in the shoulder alone. Both angles are 0 when they hang. -->
<robot name="pendubot" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="machine_parts.xacro"/>
  <xacro:two_links driven="shoulder"/>
</robot>
