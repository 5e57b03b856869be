<?xml version="1.0"?>
<!-- Colours and shapes that the cart-pole and the arm are drawn with. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="aluminium"><color rgba="0.72 0.74 0.78 1"/></material>
  <material name="graphite"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="blue"><color rgba="0.13 0.42 0.85 1"/></material>
  <material name="red"><color rgba="0.86 0.2 0.18 1"/></material>
  <material name="yellow"><color rgba="0.98 0.75 0.15 1"/></material>
  <material name="board"><color rgba="0.9 0.91 0.93 1"/></material>

  <xacro:macro name="box" params="size colour xyz:='0 0 0'">
    <visual>
      <origin xyz="${xyz}"/>
      <geometry><box size="${size}"/></geometry>
      <material name="${colour}"/>
    </visual>
  </xacro:macro>

  <xacro:macro name="cylinder" params="axis radius length colour xyz:='0 0 0'">
    <visual>
      <origin xyz="${xyz}" rpy="${pi / 2 if axis == 'y' else 0} ${pi / 2 if axis == 'x' else 0} 0"/>
      <geometry><cylinder radius="${radius}" length="${length}"/></geometry>
      <material name="${colour}"/>
    </visual>
  </xacro:macro>

  <!-- A massless link fixed to another. RViz paints a link in one colour, so each colour is a part. -->
  <xacro:macro name="part" params="name parent xyz:='0 0 0' **visuals">
    <joint name="${name}_mount" type="fixed">
      <parent link="${parent}"/>
      <child link="${name}"/>
      <origin xyz="${xyz}"/>
    </joint>
    <link name="${name}"><xacro:insert_block name="visuals"/></link>
  </xacro:macro>

  <!-- Only iyy acts in the plane. The other two moments just make the tensor a valid one. -->
  <xacro:macro name="planar_inertia" params="mass iyy xyz:='0 0 0'">
    <inertial>
      <origin xyz="${xyz}"/>
      <mass value="${mass}"/>
      <inertia ixx="${iyy}" iyy="${iyy}" izz="${iyy}" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </xacro:macro>
</robot>
