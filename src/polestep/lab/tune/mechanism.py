"""What is particular to tuning a mechanism: its swing-up, and maps of its outermost joint."""

import math
from collections.abc import Mapping

import numpy as np

from polestep.lab.simulate.experiment import make_experiment
from polestep.lab.simulate.run import run_experiment
from polestep.lab.tune.recovery import MapAxis
from polestep.lab.tune.trials import Trials, with_longer_steps
from polestep.lab.tune.tuner import ExampleRun, RunSignal, Tuner, describe_settling
from polestep.mechanism.regulator import LOST, Weights
from polestep.mechanism.settings import MechanismLqrSettings, MechanismSimSettings
from polestep.mechanism.simulator import MechanismSimulator
from polestep.mechanism.target import goal_regulator
from polestep.rig.config.loader import Config

# In units of 1 / ω:
_RECOVERY_TIME = 40.0
_SWING_TIMES = (30.0, 90.0)  # for a swing and its catch; the second is tried for weak motors

_MAP_MARGIN = 2.5  # a map reaches this many times the widest offset
_SMALLEST_MAP = 0.01  # m or rad


class MechanismTuner(Tuner):
    """Tries the LQR with which the mechanism's controller balances at its goal."""

    maps_title = "Offsets from the goal that the loop recovers from"

    def __init__(self, config: Config) -> None:
        super().__init__(config)
        self._plant: MechanismSimSettings = config.plant_settings()
        control: MechanismLqrSettings = config.controller_settings()
        system = control.system
        regulator = goal_regulator(system, control.first_target, Weights(control.q, control.r))
        self._system = system
        self._goal_pose = regulator.pose
        self._joints = system.model.joints
        # The offset of each joint past which the controller gives up.
        self._lost_offsets = LOST * system.state_units[: len(self._joints)]
        self.design = regulator.design
        self.trials = Trials(
            simulator=MechanismSimulator(with_longer_steps(self._plant)),
            settings=control,
            law=lambda state, t: system.against_friction(state, regulator.efforts(state)),
            goal=regulator.state,
            units=system.state_units,
            fallen=np.where(system.loaded, self._lost_offsets, math.inf),
            omega=system.omega,
            seconds=_RECOVERY_TIME / system.omega,
        )

    def title(self) -> str:
        """Put the mechanism's name before the weights."""
        return f"{self.config.rig.title}: {super().title()}"

    def example_run(self) -> ExampleRun:
        """Run the whole controller from `initial_state` to the goal."""
        for duration in _SWING_TIMES:
            experiment = make_experiment(self.config, duration / self._system.omega, (), ())
            run = run_experiment(experiment, None)
            if run.settled:
                break

        rig = self.config.rig
        wanted = self._system.nearest_turn(self._goal_pose, run.state[-1])
        signals = []
        for joint, name in enumerate(self._joints):
            scale, unit = self._shown_unit(joint)
            values = scale * run.state[:, joint]
            signals.append(RunSignal(f"{name} ({unit})", values, scale * wanted[joint]))
        for index, motor in enumerate(rig.motors):
            unit = rig.units([motor], "N·m", "N")
            label = f"effort on {motor} ({unit}, limit {self._plant.effort_limits[index]:g})"
            signals.append(RunSignal(label, run.effort[:, index]))

        settling = describe_settling(run.figures["settled_at"] if run.settled else None)
        peaks = ", ".join(f"{peak:.3g}" for peak in np.abs(run.effort).max(axis=0))
        return ExampleRun(
            title="From initial_state to the goal",
            name="swing-up",
            result=f"{settling}, peak effort {peaks}",
            times=run.time,
            signals=signals,
        )

    def offsets_to_try(self) -> dict[int, float]:
        """Try every joint."""
        return dict(enumerate(self._lost_offsets.tolist()))

    def map_axes(self, widest: Mapping[int, float]) -> list[tuple[MapAxis, MapAxis]]:
        """Map the outermost joint against its velocity, and against the joint before it."""
        last = len(self._joints) - 1
        position = self._position_axis(last, widest[last])
        scale, unit = self._shown_unit(last)
        velocity = MapAxis(
            index=len(self._joints) + last,
            extent=self._system.omega * position.extent,
            label=f"{self._joints[last]}'s rate ({unit}/s)",
            scale=scale,
        )
        axes = [(position, velocity)]
        if last > 0:
            axes.append((position, self._position_axis(last - 1, widest[last - 1])))
        return axes

    def _position_axis(self, joint: int, widest: float) -> MapAxis:
        extent = min(_MAP_MARGIN * widest, self._lost_offsets[joint])
        scale, unit = self._shown_unit(joint)
        return MapAxis(joint, max(extent, _SMALLEST_MAP), f"{self._joints[joint]} ({unit})", scale)

    def _shown_unit(self, joint: int) -> tuple[float, str]:
        """Return the factor from SI units to the unit in which a joint is shown, and that unit."""
        if self._system.turns[joint]:
            return math.degrees(1), "°"
        return 1.0, "m"
