"""A simulator, its sensor and an observer in one process, with the numbers of lock-step."""

from polestep.control.observer import Observer
from polestep.control.settings import FeedbackSettings
from polestep.numerics.arrays import SECOND, Efforts, State
from polestep.simulation.sensor import Sensor
from polestep.simulation.settings import SensorSettings, SimSettings
from polestep.simulation.simulator import Diverged, Simulator


class ClosedLoop:
    """`estimate` is the state that a controller is handed at `time`.

    It is None between the turns of a controller that is slower than the plant.
    """

    def __init__(self, simulator: Simulator, settings: FeedbackSettings) -> None:
        self._simulator, self._observer = simulator, Observer(settings)
        self._sensor = Sensor(simulator.plant, simulator.settings.sensor)
        self._is_direct = _is_direct(simulator.settings, settings)
        self._periods, self._rate = 0, simulator.settings.rate
        self._observer.stamps.looks_for_jumps = False
        self.estimate: State | None = None
        self.time = 0.0
        self._observe()

    def advance(self, efforts: Efforts | None) -> None:
        """Let one period pass under a new command, or else the last. Raises Diverged."""
        self._periods += 1
        if efforts and self._is_direct:  # the observer would change nothing, and take its time
            self._simulator.advance_under(efforts)
            self.estimate, self.time = self._simulator.state, self._periods / self._rate
            return
        if efforts:
            self._observer.send(efforts)
        self._simulator.advance_under(self._observer.command)
        self._observe()

    def _observe(self) -> None:
        stamp = SECOND + self._periods * round(SECOND / self._rate)
        try:
            self.estimate = self._observer.observe(stamp, self._sensor.read(self._simulator.state))
        except (ValueError, ArithmeticError):
            raise Diverged("the state has grown too large to simulate") from None
        self.time = self._observer.time


def _is_direct(plant: SimSettings, controller: FeedbackSettings) -> bool:
    """Say whether the controller gets each true state, and the motors get its very command."""
    perfect = all(end.sensor == SensorSettings(seed=end.sensor.seed) for end in (plant, controller))
    unfiltered = controller.observer == "auto" and not controller.delay_periods
    alike = plant.rate == controller.rate and plant.effort_limits == controller.effort_limits
    return perfect and unfiltered and alike
