"""What `simulate` returns: arrays, figures, and ways to show them."""

import math
import os
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from polestep.bags.summarise import summarise
from polestep.bags.table import write_csv
from polestep.control.target import Target
from polestep.lab.simulate.experiment import Experiment
from polestep.numerics.arrays import Array
from polestep.rig.figures.measures import settling_times
from polestep.rig.figures.recording import Recording
from polestep.rig.figures.summary import Measure, Summary, duration, format_figures
from polestep.rig.topics import ENERGIES
from polestep.settings.optional import require

Message = tuple[int, str, Sequence[float]]  # a period, a topic and its numbers
File = str | os.PathLike[str]


class SimulatedRun:
    """Each array has a row for each period.

    Attributes:
        time: Seconds, from 0.
        state: The true positions and then velocities at that time, without sensor noise.
        effort: What each motor gives from then to the next row, after its limit and the delay.
        estimate: The state that the controller was last handed.
        name: The run's label in a plot. You may change it.
        cut_short: Why the arrays end early, which they do only if the plant diverged.
    """

    def __init__(
        self,
        name: str,
        experiment: Experiment,
        rows: Array,
        is_linear: bool,
        cut_short: str,
    ) -> None:
        self.name, self.cut_short = name, cut_short
        self._experiment, self._is_linear = experiment, is_linear
        self._rig, self._plant = experiment.config.rig, experiment.config.plant_settings()
        joints = len(self._rig.joints)
        parts = np.split(rows[:, :-2], [2 * joints, 4 * joints], axis=1)
        self.state, self.estimate, self._joint_efforts = parts
        self._controller_time, self._expected_energy = rows[:, -2:].T
        self.effort = self._joint_efforts[:, [self._rig.joints.index(m) for m in self._rig.motors]]
        self.time = np.arange(len(rows)) / self._plant.rate

    @property
    def target(self) -> Array:
        """Where each joint should be."""
        return self._targets[0]

    @property
    def figures(self) -> dict[str, float]:
        """The figures of `polestep report` in SI units, and `settled_at`. NaN is "not reached"."""
        return {measure.name: float(measure.value) for measure in self._measures}

    @property
    def settled(self) -> bool:
        """Whether the run ends with half a second or more within the rig's band of its target."""
        return not math.isnan(self.figures["settled_at"])

    def plot(self, *others: "SimulatedRun", path: File | None = None) -> Any:
        """Draw this run and others of the same rig, and return the Matplotlib figure.

        With a `path` it is saved there. Otherwise a notebook or `pyplot.show()` shows it.
        """
        require("Plotting", "matplotlib")
        from polestep.lab.simulate.plots import compare

        return compare(self._experiment.config, [self, *others], path)

    def animate(self, path: File, speed: float = 1.0) -> None:
        """Write a GIF of the rig from the side, at `speed` times real time."""
        require("An animation", "matplotlib")
        from polestep.lab.simulate.animation import write_gif

        write_gif(self._experiment.config, self.time, self.state, Path(path).expanduser(), speed)

    def to_csv(self, path: File) -> None:
        """Write a row for each period, with the columns of `polestep report --csv`."""
        write_csv(self._summary, Path(path).expanduser())

    def __repr__(self) -> str:
        heading = f"{self._rig.title} under {self.name}, {len(self.time) / self._plant.rate:g} s"
        return f"{heading}\n{format_figures(self._measures)}"

    @cached_property
    def _targets(self) -> tuple[Array, list[Message]]:
        """Follow the target through the run again, and note when it was sent somewhere new.

        The run itself does so only for a controller that reads it, which saves a third of its time.
        """
        config, schedule = self._experiment.config, self._experiment.targets
        target = self._rig.make_target(config.controller_settings())
        rows, messages, is_new = [], [], False
        has_turn = np.diff(self._controller_time, prepend=-1) > 0
        for period, (state, t) in enumerate(zip(self.estimate, self._controller_time, strict=True)):
            if period in schedule:
                target.aim(schedule[period])
                is_new = True
            if has_turn[period]:
                target.advance(tuple(state.tolist()), float(t))
                if is_new:
                    messages.append((period, *target.as_message()))
                is_new = False
            rows.append(target.positions)
        return np.array(rows), messages

    @cached_property
    def _measures(self) -> list[Measure]:
        summary = self._summary
        (settled_at,) = settling_times(self.time, summary.settled, events=np.empty(0))
        settled_at = math.nan if self.cut_short else settled_at
        return [*summary.figures, duration("settled_at", "Settled for good at", settled_at)]

    @cached_property
    def _summary(self) -> Summary:
        position, velocity = np.split(self.state, 2, axis=1)
        recording = Recording(
            time=self.time,
            position=position,
            velocity=velocity,
            effort=self._joint_efforts,
            reference=self._reference(),
            unanswered=np.zeros(len(self.time), bool),
            rate=self._plant.rate,
            topics=self._event_topics() | ({} if self._is_linear else self._energy_topics()),
            nodes={"simulate"},
            notes=[],
        )
        return summarise(self._rig, recording, self._plant)

    def _reference(self) -> Array:
        """Return each target at the time for which it was meant, which is a delay later."""
        has_a_task = self._rig.make_target is not Target or self._experiment.targets
        if not has_a_task:
            return np.full_like(self.target, math.nan)
        delay = self._experiment.config.controller_settings().delay_periods
        earlier = (np.arange(len(self.time)) - delay).clip(min=0)
        return np.asarray(self.target[earlier])

    def _event_topics(self) -> dict[str, Array]:
        pushes = [(period, "disturbance", [0.0]) for period in sorted(self._experiment.pushes)]
        rows: dict[str, list[list[float]]] = {}
        for period, topic, numbers in [*pushes, *self._targets[1]]:
            if period < len(self.time):
                rows.setdefault(topic, []).append([self.time[period], *numbers])
        return {topic: np.array(table) for topic, table in rows.items()}

    def _energy_topics(self) -> dict[str, Array]:
        model, states = self._plant.model, self.state.tolist()
        kinetic = np.array([model.kinetic_energy(state) for state in states])
        potential = np.array([model.potential_energy(state) for state in states])
        total = kinetic + potential
        signals = kinetic, potential, total, total - self._expected_energy
        return {t: np.column_stack([self.time, s]) for t, s in zip(ENERGIES, signals, strict=True)}
