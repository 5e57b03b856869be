"""The legs' joints and geometry, and their forward and inverse kinematics."""
