"""Read what a test has heard on joint_states."""

from polestep.numerics.arrays import wrap
from polestep.ros.messages import to_nanoseconds

FAST = {"lockstep": True, "real_time_factor": 0}


def upright(states, count=100):
    """Whether the pole was within 0.03 rad in each of the last states."""
    return len(states) >= count and all(abs(wrap(s.position[1])) < 0.03 for s in states[-count:])


def trajectory(states):
    """Return a lock-step run at 200 Hz as the state at each step."""
    return {
        (to_nanoseconds(s.header.stamp) - 10**9) // 5_000_000: (*s.position, *s.velocity)
        for s in list(states)
    }
