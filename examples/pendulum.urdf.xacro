<?xml version="1.0"?>
<!-- How pendulum.py looks. Each parameter of its plant is an argument here. -->
<robot name="pendulum" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:property name="length" value="$(arg model.length)"/>
  <material name="yellow"><color rgba="0.98 0.75 0.15 1"/></material>
  <link name="world">
    <visual>
      <origin xyz="0 0.08 ${-0.6 * length}"/>
      <geometry><box size="0.05 0.05 ${1.25 * length}"/></geometry>
      <material name="graphite"><color rgba="0.2 0.22 0.26 1"/></material>
    </visual>
  </link>
  <joint name="pivot" type="continuous">
    <parent link="world"/>
    <child link="rod"/>
    <axis xyz="0 1 0"/>
  </joint>
  <link name="rod">
    <visual>
      <origin xyz="0 0 ${length / 2}"/>
      <geometry><cylinder radius="0.01" length="${length}"/></geometry>
      <material name="yellow"/>
    </visual>
    <visual>
      <origin xyz="0 0 ${length}"/>
      <geometry><sphere radius="0.05"/></geometry>
      <material name="yellow"/>
    </visual>
  </link>
</robot>
