"""Hold-to-walk, as a dead man's switch. Time is an argument, in seconds.

While a button is held, the browser repeats it ten times a second. Each repeat is a "beat".
Nothing reports a release, so a lifted finger, a locked screen and a lost connection all look the
same: the beats end.
"""

import math

from polestep.rig.panel.controls import WalkVelocity

STAND: WalkVelocity = (0.0, 0.0, 0.0)

RELEASE_TIME = 0.3  # s without a beat until a button counts as released
_ZERO_TIME = 0.3  # s for which zero is then repeated, before `cmd_vel` is left to other publishers


class HoldToWalk:
    """The `cmd_vel` that the held buttons ask for together. A button is known by its velocity."""

    def __init__(self) -> None:
        self._held_until: dict[WalkVelocity, float] = {}
        self._walking: set[WalkVelocity] = set()  # the buttons that count while they are held
        self._ignored: set[WalkVelocity] = set()  # those that have stayed down since a stop
        self._walk_end: float | None = None  # None once the last zero has been sent

    def beat(self, velocity: WalkVelocity, now: float, release_time: float = RELEASE_TIME) -> None:
        """Take a beat of a button, which then counts as held for `release_time` seconds.

        A walk starts only with the second beat in a row, since a hidden tab may still send one
        beat a second.
        """
        was_held = now < self._held_until.get(velocity, -math.inf)
        self._held_until[velocity] = now + release_time
        if not was_held:
            self._walking.discard(velocity)
            self._ignored.discard(velocity)
        elif velocity not in self._ignored:
            self._walking.add(velocity)
            self._walk_end = max(self._held_until[button] for button in self._walking)

    def stop(self, now: float) -> None:
        """End the walk, and ignore each button that is held until it has been let go."""
        self._ignored = set(self._held_until)
        self._walking = set()
        self._walk_end = now

    def command(self, now: float) -> WalkVelocity | None:
        """Return the velocity to publish now, or None to publish nothing."""
        held = [button for button in self._walking if now < self._held_until[button]]
        if held:
            return _combined(held)
        if self._walk_end is None:
            return None
        if now > self._walk_end + _ZERO_TIME:  # however late this call is, it still gets a zero
            self._walk_end = None
        return STAND


def _combined(velocities: list[WalkVelocity]) -> WalkVelocity:
    """Return their sum over √n, so that a diagonal or an arc stays within the legs' limits."""
    scale = 1 / math.sqrt(len(velocities))
    forward, left, turn = zip(*velocities, strict=True)
    return scale * sum(forward), scale * sum(left), scale * sum(turn)
