<launch>
  <arg name="rviz" default="false"/>
  <include file="$(find-pkg-share polestep)/launch/cartpole.launch.py">
    <arg name="namespace" value="a"/>
  </include>
  <include file="$(find-pkg-share polestep)/launch/arm.launch.py">
    <arg name="namespace" value="b"/>
  </include>
</launch>
