"""Hold-to-walk, as a dead man's switch. Time is an argument, in seconds.

A held button sends beats. Nothing reports its release, so a lifted finger, a locked screen and a
lost connection all look the same: the beats end.
"""

import math

WalkVelocity = tuple[float, float, float]  # m/s forward and to the left, and rad/s anticlockwise
STAND: WalkVelocity = (0.0, 0.0, 0.0)

LAPSE = 0.3  # s without a beat until the walk ends
_ZEROS = 0.3  # s for which zero is then repeated, before `cmd_vel` is left to other publishers


class HoldToWalk:
    """The `cmd_vel` that all the held buttons ask for; the newest wins."""

    def __init__(self) -> None:
        self._velocity = STAND
        self._beat = self._until = -math.inf
        self._stopped = False

    def beat(self, velocity: WalkVelocity, now: float) -> None:
        """Take a beat. It takes two in a row, since a hidden tab may still send one a second."""
        in_a_row, self._beat = now - self._beat < LAPSE, now
        self._stopped &= in_a_row
        if in_a_row and not self._stopped:
            self._velocity, self._until = velocity, now + LAPSE

    def stop(self, now: float) -> None:
        """End the walk, and ignore a button that is held until it has been let go."""
        self._until, self._stopped = now, True

    def command(self, now: float) -> WalkVelocity | None:
        """Return what to publish now, if anything."""
        if now < self._until:
            return self._velocity
        if self._until == -math.inf:
            return None
        if now > self._until + _ZEROS:  # however late this call is, it gets a zero
            self._until = -math.inf
        return STAND
