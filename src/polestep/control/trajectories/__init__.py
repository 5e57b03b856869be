"""Joint trajectories: checking them, planning a spline through them, and following it.

In the order in which a trajectory passes through them:

- `trajectory`: the points that a user sends, as checked tables.
- `planning`: from those points to a `spline`, which has a `curve` for each joint.
- `reference`: where the joints should be now, as time passes along the spline.
- `playback`: what the sender keeps, to see how far its trajectory has come.
- `goal`: the rules of the action FollowJointTrajectory.
"""
