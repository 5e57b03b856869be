<?xml version="1.0"?>
<!-- A cart that carries two free poles, one on the other. Both angles are 0 upright.
     The poles are uniform rods, and all values are assumed. -->
<robot name="double_cartpole" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:include filename="machine_parts.xacro"/>
  <xacro:arg name="cart_mass" default="1.0"/>
  <xacro:arg name="m1" default="0.2"/>
  <xacro:arg name="m2" default="0.15"/>
  <xacro:arg name="l1" default="0.35"/>
  <xacro:arg name="l2" default="0.45"/>
  <xacro:arg name="force_limit" default="40"/>
  <xacro:arg name="track_limit" default="1.0"/>
  <xacro:arg name="damping" default="0.0005"/>
  <xacro:arg name="friction" default="0"/>
  <xacro:arg name="stiction" default="0"/>
  <xacro:property name="stop" value="${$(arg track_limit) + 0.1}"/>
  <xacro:property name="height" value="${$(arg l1) + $(arg l2) + 0.08}"/>

  <link name="world"/>
  <xacro:part name="rail" parent="world" xyz="0 0.07 0"><visuals>
    <xacro:cylinder axis="x" radius="0.01" length="${2 * stop + 0.1}" colour="aluminium" xyz="0 0 0.04"/>
    <xacro:cylinder axis="x" radius="0.01" length="${2 * stop + 0.1}" colour="aluminium" xyz="0 0 -0.04"/>
  </visuals></xacro:part>
  <xacro:macro name="post" params="name side">
    <xacro:part name="${name}_post" parent="rail" xyz="${side * (stop + 0.03)} 0 0"><visuals>
      <xacro:box size="0.06 0.09 0.14" colour="graphite"/>
      <xacro:box size="0.04 0.04 ${height}" colour="graphite" xyz="0 0 ${-height / 2}"/>
      <xacro:box size="0.12 0.45 0.03" colour="graphite" xyz="0 0 ${-height}"/>
    </visuals></xacro:part>
  </xacro:macro>
  <xacro:post name="left" side="-1"/>
  <xacro:post name="right" side="1"/>

  <joint name="cart" type="prismatic">
    <parent link="world"/>
    <child link="cart_link"/>
    <axis xyz="1 0 0"/>
    <limit lower="${-$(arg track_limit)}" upper="$(arg track_limit)" effort="$(arg force_limit)" velocity="100"/>
  </joint>
  <link name="cart_link">
    <xacro:planar_inertia mass="$(arg cart_mass)" iyy="${$(arg cart_mass) * 0.2**2 / 12}"/>
    <xacro:box size="0.2 0.07 0.12" colour="blue" xyz="0 0.07 0"/>
    <xacro:cylinder axis="y" radius="0.034" length="0.02" colour="blue" xyz="0 0.028 0"/>
  </link>

  <joint name="lower_pole" type="continuous">
    <parent link="cart_link"/>
    <child link="lower_link"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="$(arg damping)" friction="$(arg friction)" stiction="$(arg stiction)"/>
  </joint>
  <xacro:rod name="lower_link" mass="$(arg m1)" length="$(arg l1)" radius="0.012" colour="yellow" axis="y"/>

  <joint name="upper_pole" type="continuous">
    <parent link="lower_link"/>
    <child link="upper_link"/>
    <origin xyz="0 -0.03 $(arg l1)"/>
    <axis xyz="0 1 0"/>
    <dynamics damping="$(arg damping)" friction="$(arg friction)" stiction="$(arg stiction)"/>
  </joint>
  <xacro:rod name="upper_link" mass="$(arg m2)" length="$(arg l2)" radius="0.012" colour="red" axis="y"/>
</robot>
