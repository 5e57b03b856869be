"""Write, read and pace rosbag2 recordings, with no ROS installation."""
