"""When a simulator steps, and with which stamp: running, paused, waiting or in lock-step.

A stamp is simulated time in nanoseconds, and gains one period with each step. While the plant is
held it gains 1 ns a message, so it repeats only while lock-step waits, and never goes back.
"""

from collections.abc import Callable, Mapping

from polestep.numerics.arrays import SECOND
from polestep.settings.errors import UserError
from polestep.simulation.sensor import Reading, Sensor
from polestep.simulation.settings import SimSettings
from polestep.simulation.simulator import Diverged, Simulator
from polestep.simulation.timeline_states import MODES, TURNS, Mode, TimelineEvent, Turn

MAX_LAG = SECOND // 2  # how far the stamps may trail the clock before they jump to it
REPEAT = 0.05  # s between the messages of a plant that is not stepping
_HELD = (Mode.HELD, Mode.HELD_AND_PAUSED)


class Timeline:
    """Call `tick` every `period` seconds of wall time. States go out through `publish`.

    With `wait_for_recorder`, `recorder_is_ready` is asked before each state until it says yes.
    """

    def __init__(
        self,
        simulator: Simulator,
        clock: Callable[[], int],
        publish: Callable[[int, Reading], None],
        recorder_is_ready: Callable[[], bool] = lambda: True,
    ) -> None:
        settings = simulator.settings
        self._simulator, self._clock, self._publish = simulator, clock, publish
        self._recorder_is_ready, self._lockstep = recorder_is_ready, settings.lockstep
        self._step = round(SECOND / settings.rate)
        self.configure(settings)

        self.mode = Mode.HELD if settings.wait_for_recorder else Mode.RUNNING
        needs_command = settings.lockstep or settings.wait_for_controller
        self.turn = Turn.WAITING if needs_command else Turn.READY
        self.steps = 0
        self.diverged = ""  # why a step has failed, since the last reset
        self.kept_push: dict[str, float] = {}  # sent during this pause, for the next `step`
        self._quiet = 0.0  # s since the last message
        # Lock-step starts at a fixed time, so that two runs agree in their stamps too.
        self._stamp = SECOND if settings.lockstep else max(clock(), 1)
        self._restart_sensor()

    def configure(self, settings: SimSettings) -> None:
        """Take a new `real_time_factor`. It changes `period`, and never the motion."""
        self.settings, speed = settings, settings.real_time_factor
        self.period = 1 / (settings.rate * speed) if speed else REPEAT
        self._follows_clock = speed == 1 and not (settings.lockstep or settings.publish_clock)

    @property
    def paused(self) -> bool:
        """Whether the user has paused the plant."""
        return self.mode in (Mode.PAUSED, Mode.HELD_AND_PAUSED)

    def tick(self) -> None:
        """Step if nothing holds the plant back, and otherwise repeat the state now and then."""
        if self.mode is Mode.RUNNING and self.turn is Turn.READY:
            self._advance()
            return
        self._transition(TimelineEvent.TICK)
        self._quiet += self.period
        if self._quiet > REPEAT:
            self._send(self._stamp if self._lockstep else self._stamp + 1)

    def command(self, efforts: Mapping[str, float], stamp: int) -> None:
        """Take a command. Lock-step takes only the first with the waiting state's stamp."""
        if self._lockstep and not stamp:
            raise UserError("in lock-step a command needs the stamp of the state that it answers")
        if self._lockstep and (self.turn is Turn.READY or stamp != self._stamp):
            return
        self._simulator.command(efforts)
        if self.turn is not Turn.READY:
            step_is_due = self.turn is Turn.OVERDUE or not self.settings.real_time_factor
            self._transition(TimelineEvent.COMMAND)
            if self._lockstep and step_is_due and self.mode is Mode.RUNNING:
                self._advance()

    def disturb(self, efforts: Mapping[str, float]) -> None:
        """Push on the joints. During a pause, a push acts only if `step` comes before the end."""
        if self.paused:
            self.kept_push.update(efforts)
        else:
            self._simulator.disturb(efforts)

    def pause(self, paused: bool) -> str:
        """Pause or resume, and return a few words for the result."""
        self._transition(TimelineEvent.PAUSE if paused else TimelineEvent.RESUME)
        if paused:
            return "paused"
        if self.kept_push:
            self.kept_push = {}
            return "running, without the push that came during the pause"
        return "running"

    def step(self) -> None:
        """Take one step while paused."""
        if not self.paused:
            raise UserError("the plant is running; pause it first")
        if self._lockstep and self.turn is not Turn.READY:
            raise UserError("lock-step has no command for this state yet; start a controller")
        push = self.kept_push
        self.kept_push = {}
        if push:
            self._simulator.disturb(push)
        self._advance()

    def reset(self) -> None:
        """Restore the initial state and the noise's seed. The time is not reset."""
        self._simulator.reset()
        self._restart_sensor()
        self.diverged = ""
        self.kept_push = {}
        if self._lockstep:
            self._transition(TimelineEvent.COMMAND_USED)
        self._send(self._stamp + 1)

    def _transition(self, event: TimelineEvent) -> None:
        self.mode = MODES.get((self.mode, event), self.mode)
        self.turn = TURNS.get((self.turn, event), self.turn)

    def _restart_sensor(self) -> None:
        self._sensor = Sensor(self._simulator.plant, self.settings.sensor)
        self._reading = self._sensor.read(self._simulator.state)

    def _advance(self) -> None:
        try:
            self._simulator.advance()
        except Diverged as error:
            self.diverged = f"{error}, or call reset"
            self._send(self._stamp + 1)
            return
        self.steps += 1
        if self._lockstep:
            self._transition(TimelineEvent.COMMAND_USED)
        self._reading = self._sensor.read(self._simulator.state)
        stamp = self._stamp + self._step
        if self._follows_clock and (now := self._clock()) - stamp > MAX_LAG:
            stamp = now
        self._send(stamp)

    def _send(self, stamp: int) -> None:
        if self.mode in _HELD and self._recorder_is_ready():
            self._transition(TimelineEvent.RECORDER_READY)
        self._stamp, self._quiet = stamp, 0.0
        self._publish(stamp, self._reading)
