<?xml version="1.0"?>
<package format="3">
  <name>two_cartpoles</name>
  <version>0.1.0</version>
  <description>Two of polestep's cart-poles side by side, one under a controller of its own.</description>
  <maintainer email="maintainers@polestep.example">polestep maintainers</maintainer>
  <license>Apache-2.0</license>

  <exec_depend>polestep</exec_depend>
  <exec_depend>python3-scipy</exec_depend>
  <exec_depend>rclpy</exec_depend>
  <exec_depend>rviz2</exec_depend>
  <exec_depend>sensor_msgs</exec_depend>
  <exec_depend>std_msgs</exec_depend>
  <exec_depend>tf2_ros</exec_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
