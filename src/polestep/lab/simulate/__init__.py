"""Run a rig in this process, on simulated time, and show the result. Nothing here knows ROS."""
