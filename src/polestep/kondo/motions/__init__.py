"""Taught motions, and playing them and trajectories on servos. It knows no robot and no ROS."""
