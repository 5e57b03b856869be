<?xml version="1.0"?>
<!-- Colours and shapes that the rigs are drawn with. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <material name="aluminium"><color rgba="0.72 0.74 0.78 1"/></material>
  <material name="graphite"><color rgba="0.2 0.22 0.26 1"/></material>
  <material name="blue"><color rgba="0.13 0.42 0.85 1"/></material>
  <material name="red"><color rgba="0.86 0.2 0.18 1"/></material>
  <material name="yellow"><color rgba="0.98 0.75 0.15 1"/></material>
  <material name="board"><color rgba="0.9 0.91 0.93 1"/></material>

  <!-- Parts that slide or turn inside each other do not collide, so no pose starts in contact. -->
  <xacro:macro name="shape" params="colour xyz rpy collides *geometry">
    <visual>
      <origin xyz="${xyz}" rpy="${rpy}"/>
      <geometry><xacro:insert_block name="geometry"/></geometry>
      <material name="${colour}"/>
    </visual>
    <xacro:if value="${collides}">
      <collision>
        <origin xyz="${xyz}" rpy="${rpy}"/>
        <geometry><xacro:insert_block name="geometry"/></geometry>
      </collision>
    </xacro:if>
  </xacro:macro>

  <xacro:macro name="box" params="size colour xyz:='0 0 0' collides:=false">
    <xacro:shape colour="${colour}" xyz="${xyz}" rpy="0 0 0" collides="${collides}">
      <box size="${size}"/>
    </xacro:shape>
  </xacro:macro>

  <xacro:macro name="cylinder" params="axis radius length colour xyz:='0 0 0' collides:=false">
    <xacro:shape colour="${colour}" xyz="${xyz}" collides="${collides}"
                 rpy="${pi / 2 if axis == 'y' else 0} ${pi / 2 if axis == 'x' else 0} 0">
      <cylinder radius="${radius}" length="${length}"/>
    </xacro:shape>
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
