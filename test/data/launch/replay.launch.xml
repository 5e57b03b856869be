<launch>
  <arg name="bag"/>
  <push-ros-namespace namespace="lab"/>
  <include file="$(find-pkg-share polestep)/launch/replay.launch.py">
    <arg name="bag" value="$(var bag)"/>
    <arg name="rviz" value="false"/>
  </include>
</launch>
