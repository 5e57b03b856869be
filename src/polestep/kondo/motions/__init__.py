"""Taught motions, and playing them and trajectories on any servos. There is no ROS here.

- Data: `motion`, `motion_file`, `library` (finding one by its name), `mirroring` and `thinning`.
- Playing: a request passes through `gate`, `dispatcher`, `joint_player` and `reference`.
"""
