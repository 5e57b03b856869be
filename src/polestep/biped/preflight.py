"""Judge each motion and the gait against reach, joint limits, servo speed, torque and balance."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from polestep.biped.gait import Velocity
from polestep.biped.rehearsal import (
    Rehearsal,
    Worst,
    bench_script,
    fastest,
    march_script,
    walk_script,
)
from polestep.biped.robot import Feet
from polestep.biped.settings import MotionSettings

BALANCE_MARGIN = 0.002  # m that the ZMP must stay inside the soles
TORQUE_SHARE = 0.6  # of the stall torque; a servo that is loaded more sags and slows too much


@dataclass(frozen=True)
class MotionVerdict:
    """One motion's worst moments, and what is wrong with it. A refused motion has no figures."""

    faults: list[str]
    figures: tuple[Worst, ...] = ()  # limit margin, joint speed, torque and balance


class Preflight:
    """`bridge_speed` is the bridge's `max_speed`. The lower of it and the servos' own counts."""

    def __init__(self, settings: MotionSettings, bridge_speed: float = math.inf) -> None:
        self._settings = settings
        self.torque_limit = TORQUE_SHARE * settings.servo.stall_torque
        self.speed_limit, self._speed_key = min(
            (settings.servo.no_load_speed, "servo.no_load_speed"),
            (bridge_speed, "the bridge's max_speed"),
            key=lambda limit: limit[0],
        )

    def verdicts(self) -> dict[str, MotionVerdict]:
        """Return a verdict on each motion, and on the walk at the gait's top speeds."""
        return {motion: self._judge(script) for motion, script in self._scripts().items()}

    def out_of_reach(self) -> list[str]:
        """Return the motions that the legs' lengths or the joint limits rule out."""
        scripts = self._scripts().items()
        return [motion for motion, script in scripts if Rehearsal(self._settings, script).fault]

    def fastest_walk(self) -> tuple[float | None, float | None]:
        """Return the top safe speed ahead and sideways, or None if even marching is not safe."""
        ceiling = self._settings.model.length / self._settings.gait.step_time
        return (
            fastest(lambda speed: not self._walk((speed, 0)).faults, ceiling),
            fastest(lambda speed: not self._walk((0, speed)).faults, ceiling),
        )

    def _scripts(self) -> dict[str, Iterable[Feet]]:
        settings, gait = self._settings, self._settings.gait
        ahead, aside = gait.max_speed, gait.max_side_speed
        return {
            **{name: bench_script(settings, name) for name in ("stand", "sway", "squat", "foot")},
            "march": march_script(settings),
            f"walk ±{ahead:g} m/s": walk_script(settings, (ahead, 0)),
            f"sideways ±{aside:g} m/s": walk_script(settings, (0, aside)),
        }

    def _walk(self, velocity: Velocity) -> MotionVerdict:
        return self._judge(walk_script(self._settings, velocity))

    def _judge(self, script: Iterable[Feet]) -> MotionVerdict:
        rehearsal = Rehearsal(self._settings, script)
        if rehearsal.fault:
            return MotionVerdict([f"at {rehearsal.end:.2f} s, {rehearsal.fault}"])
        speed, torque, balance = rehearsal.speed(), rehearsal.torque(), rehearsal.balance()
        faults = []
        if speed.value > self.speed_limit:
            faults.append(
                f"at {speed.time:.2f} s, {speed.where} needs {speed.value:.2f} rad/s, "
                f"and {self._speed_key} is {self.speed_limit:g}"
            )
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
