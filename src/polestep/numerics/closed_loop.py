"""Run a simulator under a controller in this process, exactly as lock-step does across two."""

import numpy as np

from polestep.numerics.feedback import Feedback
from polestep.numerics.plant import Array
from polestep.numerics.sensor import Reading
from polestep.numerics.simulator import Simulator
from polestep.numerics.timeline import SECOND, Timeline


class ClosedLoop:
    """Push the simulator, or give the controller a target, between calls of `run`."""

    def __init__(self, simulator: Simulator, controller: Feedback) -> None:
        self.simulator, self.controller = simulator, controller
        self._latest: tuple[int, Reading]
        self.timeline = Timeline(simulator, lambda: SECOND, self._receive)
        self.timeline.reset()

    def run(self, seconds: float) -> Array:
        """Return a row for each period: the true state after it, then the two efforts in it."""
        simulator, rows = self.simulator, []
        for _ in range(round(seconds * simulator.settings.rate)):
            stamp, reading = self._latest
            efforts = self.controller.answer(stamp, reading)
            self.timeline.command(dict(zip(simulator.plant.joints, efforts, strict=True)), stamp)
            if self._latest[0] == stamp:
                self.timeline.tick()
            rows.append(simulator.state + simulator.effort)
        return np.array(rows)

    def _receive(self, stamp: int, reading: Reading) -> None:
        self._latest = stamp, reading
