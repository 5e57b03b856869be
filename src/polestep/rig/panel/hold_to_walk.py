"""Hold-to-walk, as a dead man's switch. Time is an argument, in seconds.

A held button sends beats. Nothing reports its release, so a lifted finger, a locked screen and a
lost connection all look the same: the beats end.
"""

import math

WalkVelocity = tuple[float, float, float]  # m/s forward and to the left, and rad/s anticlockwise
STAND: WalkVelocity = (0.0, 0.0, 0.0)

LAPSE = 0.3  # s without a beat until a button counts as released
_ZEROS = 0.3  # s for which zero is then repeated, before `cmd_vel` is left to other publishers


class HoldToWalk:
    """The `cmd_vel` that the held buttons ask for together. A button is known by its velocity."""

    def __init__(self) -> None:
        self._held_until: dict[WalkVelocity, float] = {}
        self._walking: set[WalkVelocity] = set()  # the buttons that count, while they are held
        self._stopped: set[WalkVelocity] = set()  # those that have stayed down since a stop
        self._ended: float | None = None  # when the walk ends or ended, until the last zero

    def beat(self, velocity: WalkVelocity, now: float, lapse: float = LAPSE) -> None:
        """Take a beat. It takes two in a row, since a hidden tab may still send one a second."""
        is_in_a_row = now < self._held_until.get(velocity, -math.inf)
        self._held_until[velocity] = now + lapse
        if not is_in_a_row:
            self._walking.discard(velocity)
            self._stopped.discard(velocity)
        elif velocity not in self._stopped:
            self._walking.add(velocity)
            self._ended = max(self._held_until[button] for button in self._walking)

    def stop(self, now: float) -> None:
        """End the walk, and ignore each button that is held until it has been let go."""
        self._stopped = set(self._held_until)
        self._walking = set()
        self._ended = now

    def command(self, now: float) -> WalkVelocity | None:
        """Return what to publish now, if anything."""
        held = [button for button in self._walking if now < self._held_until[button]]
        if held:
            return _together(held)
        if self._ended is None:
            return None
        if now > self._ended + _ZEROS:  # however late this call is, it gets a zero
            self._ended = None
        return STAND


def _together(velocities: list[WalkVelocity]) -> WalkVelocity:
    """Return their sum over √n, so that a diagonal or an arc stays within the legs' limits."""
    scale = 1 / math.sqrt(len(velocities))
    forward, left, turn = (scale * sum(axis) for axis in zip(*velocities, strict=True))
    return forward, left, turn
