"""Joint trajectories: checking them, planning a spline through them, and following it."""
