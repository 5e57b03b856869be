"""Run a simulator under a controller in this process, exactly as lock-step does across two."""

from typing import Any

import numpy as np

from polestep.control.feedback import Feedback
from polestep.numerics.arrays import SECOND, Array
from polestep.simulation.sensor import Reading
from polestep.simulation.simulator import Simulator
from polestep.simulation.timeline import Timeline


class ClosedLoop:
    """Push the simulator, or give the controller a target, between calls of `run`."""

    def __init__(self, simulator: Simulator, feedback: Feedback) -> None:
        self.simulator, self.feedback = simulator, feedback
        self.controller: Any = feedback.controller
        self._latest: tuple[int, Reading]
        self.timeline = Timeline(simulator, lambda: SECOND, self._receive)
        self.timeline.reset()

    def run(self, seconds: float) -> Array:
        """Return a row for each period: the true state after it, then each joint's effort in it."""
        simulator, rows = self.simulator, []
        for _ in range(round(seconds * simulator.settings.rate)):
            stamp, reading = self._latest
            efforts = self.feedback.answer(stamp, reading)
            self.timeline.command(dict(zip(simulator.plant.motors, efforts, strict=True)), stamp)
            if self._latest[0] == stamp:
                self.timeline.tick()
            rows.append(simulator.state + simulator.effort)
        return np.array(rows)

    def _receive(self, stamp: int, reading: Reading) -> None:
        self._latest = stamp, reading
