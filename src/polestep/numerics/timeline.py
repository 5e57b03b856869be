"""When a simulator steps, and with which stamp: running, paused, waiting or in lock-step.

A stamp is simulated time in nanoseconds, and gains one period with each step. While the plant is
held it gains 1 ns a message, so it repeats only while lock-step waits, and never goes back.
"""

from collections.abc import Callable, Mapping

from polestep.errors import UserError
from polestep.numerics.sensor import Reading, Sensor
from polestep.numerics.simulator import Diverged, Simulator

SECOND = 1_000_000_000
MAX_LAG = SECOND // 2  # how far the stamps may trail the clock before they jump to it
REPEAT = 0.05  # s between the messages of a plant that is not stepping


class Timeline:
    """Call `tick` every `period` seconds of wall time. States go out through `publish`."""

    def __init__(
        self,
        simulator: Simulator,
        clock: Callable[[], int],
        publish: Callable[[int, Reading], None],
    ) -> None:
        settings = self._settings = simulator.settings
        self._simulator, self._clock, self._publish = simulator, clock, publish
        self._step = round(SECOND / settings.rate)
        speed = settings.real_time_factor
        self.period = 1 / (settings.rate * speed) if speed else REPEAT
        self._follows_clock = speed == 1 and not (settings.lockstep or settings.publish_clock)
        self.paused = self.diverged = self._due = False
        self.waiting = settings.lockstep or settings.wait_for_controller
        self.held = settings.wait_for_recorder  # like `paused`, but not for the user to end
        self.steps, self._quiet = 0, 0.0
        # Lock-step starts at a fixed time, so that two runs agree in their stamps too.
        self._stamp = SECOND if settings.lockstep else max(clock(), 1)
        self._restart_sensor()

    def tick(self) -> None:
        """Step if nothing holds the plant back, and otherwise show the state again now and then."""
        self._due = True
        if not (self.paused or self.held or self.waiting):
            self._advance()
            return
        self._quiet += self.period
        if self._quiet > REPEAT:
            self._send(self._stamp + (not self._settings.lockstep))

    def command(self, efforts: Mapping[str, float], stamp: int) -> None:
        """Take a command. Lock-step takes only the first with the waiting state's stamp."""
        lockstep = self._settings.lockstep
        if lockstep and not stamp:
            raise UserError("in lock-step a command needs the stamp of the state that it answers")
        if lockstep and not (self.waiting and stamp == self._stamp):
            return
        self._simulator.command(efforts)
        self.waiting = False
        on_time = self._due or not self._settings.real_time_factor
        if lockstep and on_time and not (self.paused or self.held):
            self._advance()

    def step(self) -> None:
        """Take one step while paused."""
        if not self.paused:
            raise UserError("the plant is running; pause it first")
        if self._settings.lockstep and self.waiting:
            raise UserError("lock-step has no command for this state yet; start a controller")
        self._advance()

    def reset(self) -> None:
        """Restore the initial state and the noise's seed, and leave time alone."""
        self._simulator.reset()
        self._restart_sensor()
        self.diverged = False
        self.waiting = self.waiting or self._settings.lockstep
        self._send(self._stamp + 1)

    def _restart_sensor(self) -> None:
        self._sensor = Sensor(self._simulator.plant, self._settings.sensor)
        self._reading = self._sensor.read(self._simulator.state)

    def _advance(self) -> None:
        try:
            self._simulator.advance()
        except Diverged:
            self.diverged = True
            self._send(self._stamp + 1)
            return
        self.steps += 1
        self._due, self.waiting = False, self.waiting or self._settings.lockstep
        self._reading = self._sensor.read(self._simulator.state)
        stamp = self._stamp + self._step
        if self._follows_clock and (now := self._clock()) - stamp > MAX_LAG:
            stamp = now
        self._send(stamp)

    def _send(self, stamp: int) -> None:
        self._stamp, self._quiet = stamp, 0.0
        self._publish(stamp, self._reading)
