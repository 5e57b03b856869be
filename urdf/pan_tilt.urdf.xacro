<?xml version="1.0"?>
<!-- A camera on two servos, for config/pan_tilt.yaml. It looks along x. All sizes are assumed. -->
<robot name="pan_tilt" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="shapes.xacro"/>

  <link name="base_link">
    <xacro:cylinder axis="z" radius="0.04" length="0.004" colour="aluminium" xyz="0 0 0.002"/>
  </link>
  <xacro:part name="pan_servo" parent="base_link"><visuals>
    <xacro:box size="0.0325 0.026 0.026" colour="graphite" xyz="-0.003 0 0.017"/>
  </visuals></xacro:part>

  <joint name="pan" type="revolute">
    <parent link="base_link"/>
    <child link="pan_link"/>
    <origin xyz="0 0 0.03"/>
    <axis xyz="0 0 1"/>
    <limit lower="-1.57" upper="1.57" effort="0.59" velocity="7.5"/>
  </joint>
  <link name="pan_link">
    <xacro:cylinder axis="z" radius="0.01" length="0.004" colour="yellow" xyz="0 0 0.002"/>
  </link>
  <xacro:part name="tilt_servo" parent="pan_link"><visuals>
    <xacro:box size="0.026 0.026 0.0325" colour="graphite" xyz="0 0 0.02"/>
  </visuals></xacro:part>

  <joint name="tilt" type="revolute">
    <parent link="pan_link"/>
    <child link="tilt_link"/>
    <origin xyz="0 0 0.024"/>
    <axis xyz="0 1 0"/>
    <limit lower="-1.0" upper="0.6" effort="0.59" velocity="7.5"/>
  </joint>
  <link name="tilt_link">
    <xacro:box size="0.018 0.002 0.034" colour="aluminium" xyz="0 0.015 0.009"/>
    <xacro:box size="0.018 0.002 0.034" colour="aluminium" xyz="0 -0.015 0.009"/>
    <xacro:box size="0.018 0.032 0.002" colour="aluminium" xyz="0 0 0.025"/>
  </link>
  <xacro:part name="camera" parent="tilt_link" xyz="0 0 0.038"><visuals>
    <xacro:box size="0.026 0.04 0.024" colour="blue"/>
  </visuals></xacro:part>
  <xacro:part name="lens" parent="camera" xyz="0.017 0 0"><visuals>
    <xacro:cylinder axis="x" radius="0.008" length="0.008" colour="graphite"/>
  </visuals></xacro:part>
</robot>
