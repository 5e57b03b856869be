"""The tools that need no ROS. Each folder is the work behind the command of its name."""
