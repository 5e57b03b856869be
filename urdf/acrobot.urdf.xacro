<?xml version="1.0"?>
<!-- Two links with a motor in the elbow alone. Both angles are 0 when they hang. -->
<robot name="acrobot" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="machine_parts.xacro"/>
  <xacro:two_links driven="elbow"/>
</robot>
