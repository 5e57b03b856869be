"""Integration and controller design. Nothing here knows ROS, a file or a clock."""

from polestep.numerics.riccati import Design, discretize, kalman, lqr

__all__ = ["Design", "discretize", "kalman", "lqr"]
