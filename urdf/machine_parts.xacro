<?xml version="1.0"?>
<!-- Parts that the shipped mechanisms are built from. -->
<robot xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="shapes.xacro"/>

  <!-- A uniform rod that points up from its joint, which turns about x or y. -->
  <xacro:macro name="rod" params="name mass length radius colour axis">
    <link name="${name}">
      <inertial>
        <origin xyz="0 0 ${length / 2}"/>
        <mass value="${mass}"/>
        <inertia ixx="${mass * length**2 / 12}" iyy="${mass * length**2 / 12}"
                 izz="${mass * radius**2 / 2}" ixy="0" ixz="0" iyz="0"/>
      </inertial>
      <xacro:cylinder axis="z" radius="${radius}" length="${length}" colour="${colour}" xyz="0 0 ${length / 2}"/>
      <xacro:cylinder axis="${axis}" radius="${1.9 * radius}" length="${3 * radius}" colour="${colour}"/>
    </link>
  </xacro:macro>

  <!-- Two hanging links on a stand, with a motor in the joint that `driven` names. The default
       values are those that the DFKI RIC Underactuated Robotics Lab publishes for its design C.1,
       without the Coulomb friction. -->
  <xacro:macro name="two_links" params="driven">
    <xacro:arg name="m1" default="0.52346"/>
    <xacro:arg name="m2" default="0.62557"/>
    <xacro:arg name="l1" default="0.2"/>
    <xacro:arg name="l2" default="0.3"/>
    <xacro:arg name="torque_limit" default="6"/>
    <xacro:arg name="damping" default="0.001"/>
    <xacro:arg name="friction" default="0"/>
    <xacro:arg name="stiction" default="0"/>
    <xacro:property name="l1" value="$(arg l1)"/>
    <xacro:property name="l2" value="$(arg l2)"/>
    <xacro:property name="height" value="${l1 + l2 + 0.08}"/>

    <link name="world"/>
    <xacro:part name="stand" parent="world"><visuals>
      <xacro:box size="0.05 0.05 ${height}" colour="aluminium" xyz="0 0.1 ${-height / 2}"/>
      <xacro:box size="0.36 0.3 0.02" colour="aluminium" xyz="0 0.1 ${-height}"/>
      <xacro:cylinder axis="y" radius="0.03" length="0.11" colour="aluminium" xyz="0 0.07 0"/>
    </visuals></xacro:part>

    <!-- centre and gyration are shares of the length; the latter is about the centre. -->
    <xacro:macro name="segment" params="joint name parent xyz mass length centre gyration colour">
      <joint name="${joint}" type="continuous">
        <parent link="${parent}"/>
        <child link="${name}"/>
        <origin xyz="${xyz}"/>
        <axis xyz="0 1 0"/>
        <limit effort="${$(arg torque_limit) if joint == driven else 0}" velocity="100"/>
        <dynamics damping="$(arg damping)" friction="$(arg friction)" stiction="$(arg stiction)"/>
      </joint>
      <link name="${name}">
        <xacro:planar_inertia mass="${mass}" iyy="${mass * (gyration * length)**2}" xyz="0 0 ${-centre * length}"/>
        <xacro:box size="0.036 0.012 ${length}" colour="${colour}" xyz="0 0 ${-length / 2}"/>
        <xacro:cylinder axis="y" radius="0.026" length="0.02" colour="${colour}"/>
        <xacro:cylinder axis="y" radius="0.034" length="0.03" colour="${colour}" xyz="0 0 ${-length}"/>
      </link>
      <xacro:if value="${joint == driven}">
        <xacro:part name="motor" parent="${parent}" xyz="${xyz}"><visuals>
          <xacro:cylinder axis="y" radius="0.048" length="0.036" colour="graphite" xyz="0 0.036 0"/>
        </visuals></xacro:part>
      </xacro:if>
    </xacro:macro>
    <xacro:segment joint="shoulder" name="upper_link" parent="stand" xyz="0 0 0"
                   mass="$(arg m1)" length="${l1}" centre="1" gyration="0.7231" colour="blue"/>
    <xacro:segment joint="elbow" name="lower_link" parent="upper_link" xyz="0 -0.04 ${-l1}"
                   mass="$(arg m2)" length="${l2}" centre="0.8523" gyration="0.4208" colour="yellow"/>
  </xacro:macro>
</robot>
