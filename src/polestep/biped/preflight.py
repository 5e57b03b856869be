"""Judge each motion and the gait against reach, joint limits, servo speed, torque and balance."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from polestep.biped.legs.robot import Feet
from polestep.biped.rehearsal import (
    Rehearsal,
    Worst,
    bench_script,
    fastest,
    march_script,
    walk_script,
)
from polestep.biped.settings import MotionSettings
from polestep.biped.walking.gait import Velocity

BALANCE_MARGIN = 0.002  # m that the ZMP must stay inside the soles
TORQUE_SHARE = 0.6  # of the stall torque; a servo that is loaded more sags and slows too much

_MOST_SAG = math.radians(2.5)
_SERVO_CASE = 0.0325  # m, as in the URDF


@dataclass(frozen=True)
class MotionVerdict:
    """One motion's worst moments, and what is wrong with it. A refused motion has no figures."""

    faults: list[str]
    figures: tuple[Worst, ...] = ()  # limit margin, speed and, unless it slides, torque and balance


class Preflight:
    """`bridge_speed` is the bridge's `max_speed`. The lower of it and the servos' own counts."""

    def __init__(self, settings: MotionSettings, bridge_speed: float = math.inf) -> None:
        self._settings, gait = settings, settings.gait
        turn = gait.max_turn_rate if settings.has_hip_yaw else gait.max_slide_rate
        self.motions: dict[str, str | Velocity] = {
            **{name: name for name in ("stand", "sway", "squat", "foot", "march")},
            f"walk ±{gait.max_speed:g} m/s": Velocity(gait.max_speed),
            f"sideways ±{gait.max_side_speed:g} m/s": Velocity(left=gait.max_side_speed),
            f"turn ±{turn:g} rad/s": Velocity(turn=turn),
        }
        self.torque_limit = TORQUE_SHARE * settings.servo.stall_torque
        self.speed_limit, self._speed_key = min(
            (settings.servo.no_load_speed, "servo.no_load_speed"),
            (bridge_speed, "the bridge's max_speed"),
            key=lambda limit: limit[0],
        )

    def verdicts(self) -> dict[str, MotionVerdict]:
        """Return a verdict on each motion, and on the walk at the gait's top speeds."""
        return {name: self._judge(motion) for name, motion in self.motions.items()}

    def doubts(self, verdicts: Mapping[str, MotionVerdict]) -> list[str]:
        """Return the signs that this robot may fall for a reason that the checks cannot see."""
        doubts, leg = [], self._settings.model
        torques = [verdict.figures[2] for verdict in verdicts.values() if len(verdict.figures) > 2]
        worst = max(torques, key=lambda torque: torque.value, default=None)
        if worst and (sag := worst.value / self._settings.servo.gain) > _MOST_SAG:
            doubts.append(f"{worst.where} gives way by {math.degrees(sag):.0f}° under its load")
        for link in ("hip_offset", "thigh", "shank", "ankle_offset"):
            if getattr(leg, link) < _SERVO_CASE:
                doubts.append(f"model.{link} is shorter than a servo, so parts may collide")
        return doubts

    def out_of_reach(self) -> list[str]:
        """Return the motions that the legs' lengths or the joint limits rule out."""
        scripts = ((name, self._script(motion)) for name, motion in self.motions.items())
        return [name for name, script in scripts if Rehearsal(self._settings, script).fault]

    def fastest_walk(self) -> tuple[float | None, float | None]:
        """Return the top safe speed ahead and sideways, or None if even marching is not safe."""
        ceiling = self._settings.model.length / self._settings.gait.step_time
        return (
            fastest(lambda speed: not self._judge(Velocity(speed)).faults, ceiling),
            fastest(lambda speed: not self._judge(Velocity(left=speed)).faults, ceiling),
        )

    def _script(self, motion: str | Velocity) -> Iterable[Feet]:
        settings = self._settings
        if isinstance(motion, Velocity):
            return walk_script(settings, motion)
        return march_script(settings) if motion == "march" else bench_script(settings, motion)

    def _judge(self, motion: str | Velocity) -> MotionVerdict:
        rehearsal = Rehearsal(self._settings, self._script(motion))
        if rehearsal.fault:
            return MotionVerdict([f"at {rehearsal.end:.2f} s, {rehearsal.fault}"])
        speed, faults = rehearsal.speed(), []
        if speed.value > self.speed_limit:
            faults.append(
                f"at {speed.time:.2f} s, {speed.where} needs {speed.value:.2f} rad/s, "
                f"and {self._speed_key} is {self.speed_limit:g}"
            )
        if isinstance(motion, Velocity) and motion.turn and not self._settings.has_hip_yaw:
            return MotionVerdict(faults, (rehearsal.limit_margin(), speed))  # the rest needs grip
        torque, balance = rehearsal.torque(), rehearsal.balance()
        if torque.value > self.torque_limit:
            faults.append(
                f"at {torque.time:.2f} s, {torque.where} bears {torque.value:.2f} N·m, "
                f"over {TORQUE_SHARE:.0%} of servo.stall_torque"
            )
        if balance.value < BALANCE_MARGIN:
            place = "outside" if balance.value < 0 else "from the edge of"
            faults.append(
                f"at {balance.time:.2f} s, it loses its balance: the zero-moment point is "
                f"{1000 * abs(balance.value):.1f} mm {place} {balance.where}"
            )
        return MotionVerdict(faults, (rehearsal.limit_margin(), speed, torque, balance))
