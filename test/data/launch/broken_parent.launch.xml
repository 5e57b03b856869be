<launch>
  <include file="$(find-pkg-share polestep)/launch/servos.launch.py">
    <arg name="rviz" value="false"/>
  </include>
  <node pkg="no_such_package" exec="no_such_node"/>
</launch>
