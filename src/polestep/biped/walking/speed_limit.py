"""Keep a commanded velocity to what the legs can do."""

import math

from polestep.biped.rehearsal import Rehearsal, fastest, walk_script
from polestep.biped.settings import MotionSettings
from polestep.biped.walking.gait import Velocity
from polestep.settings.errors import UserError

STILL = 0.001  # m/s or rad/s; less is a joystick's noise or a rounding error, and counts as zero

_SHARE_WHEN_LATE = 2 / 3  # of the top speed forward; faster steps that come unevenly trip the robot


class SpeedLimit:
    """`top` has the gait's fastest speeds, each lowered if the legs cannot reach that far."""

    def __init__(self, settings: MotionSettings) -> None:
        def within_reach(axis: str, ceiling: float) -> float:
            def is_reachable(speed: float) -> bool:
                script = walk_script(settings, Velocity(**{axis: speed}))
                return not Rehearsal(settings, script).fault

            return fastest(is_reachable, ceiling) or 0.0

        gait = settings.gait
        self.top = Velocity(
            within_reach("forward", gait.max_speed),
            within_reach("left", gait.max_side_speed),
            within_reach("turn", gait.max_turn_rate)
            if settings.has_hip_yaw
            else gait.max_slide_rate,
        )

    def apply(self, velocity: Velocity) -> Velocity:
        """Scale a velocity back, so that its path stays the same, or raise UserError."""
        if not all(map(math.isfinite, velocity)):
            values = ", ".join(f"{value:g}" for value in velocity)
            raise UserError(f"the velocity is ({values}); send finite numbers")
        if math.hypot(velocity.forward, velocity.left) < STILL:
            velocity = Velocity(turn=velocity.turn)
        if abs(velocity.turn) < STILL:
            velocity = velocity._replace(turn=0.0)
        if not (size := max(map(abs, velocity))):
            return Velocity()
        if not all(self.top):
            raise UserError("these legs cannot step; `polestep preflight` says why")
        direction = [value / size for value in velocity]
        shares = (value / top for value, top in zip(direction, self.top, strict=True))
        most = 1 / math.hypot(*shares)  # on the ellipsoid through the three limits
        return velocity if size <= most + 1e-9 else Velocity(*(most * v for v in direction))

    def for_a_late_loop(self, velocity: Velocity) -> Velocity:
        """Scale a velocity back to what is safe while the servos get their targets unevenly."""
        speed, most = abs(velocity.forward), _SHARE_WHEN_LATE * self.top.forward
        if speed <= most:
            return velocity
        scale = most / speed
        return Velocity(*(scale * value for value in velocity))
