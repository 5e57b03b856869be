<launch>
  <group>
    <push-ros-namespace namespace="lab"/>
    <set_remap from="joint_states" to="renamed_states"/>
    <include file="$(find-pkg-share polestep)/launch/cartpole.launch.py">
      <arg name="rviz" value="false"/>
      <arg name="record" value="true"/>
    </include>
  </group>
</launch>
