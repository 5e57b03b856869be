"""Drive the servos through the states in `states.py`: enable, move, stop, and handle faults."""

import math
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from typing import NamedTuple

from polestep.errors import UserError, suggest
from polestep.kondo.bus import Bus
from polestep.kondo.chain import Chain, free_all
from polestep.kondo.limiter import Limiter, longest_ramp
from polestep.kondo.port import PortError
from polestep.kondo.servo import ServoFault
from polestep.kondo.settings import BridgeSettings
from polestep.kondo.states import DriverEvent, DriverState, next_state

RETRY_PERIOD = 0.5  # s between attempts to reconnect, or to enable emulated servos


class Outcome(NamedTuple):
    """The answer to `enable`, `disable` or `stop`."""

    success: bool
    message: str


class Driver:
    """One thread calls `cycle`, which does all the serial work. The other methods never wait.

    With `emulated` servos it enables itself, until the first `stop` or `disable`. A `refusal` is
    the reason why `enable` must fail.
    """

    def __init__(
        self, bus: Bus, settings: BridgeSettings, *, emulated: bool = False, refusal: str = ""
    ) -> None:
        self.state, self.problem = DriverState.DISCONNECTED, f"Opening {settings.port}."
        self.bus, self.chain = bus, Chain(bus, settings.joints, settings.port)
        self.limiters: dict[str, Limiter] = {}  # empty unless the servos are holding our targets
        self._settings, self.emulated, self.refusal = settings, emulated, refusal
        self._enables_itself = emulated
        self._lock = threading.RLock()
        self._enabling: Future[Outcome] | None = None
        self._disabling: Future[Outcome] | None = None
        self._retry_at = -math.inf
        self._port_is_busy = False

    def command(self, angles: Mapping[str, float]) -> list[str]:
        """Take joint angles, or raise UserError and take none. Return those cut to a limit."""
        for name, angle in angles.items():
            if name not in self.chain.servos:
                raise UserError(f"{name!r} is not a joint; {suggest(name, self.chain.servos)}")
            if not math.isfinite(angle):
                raise UserError(f"the angle of {name} is {angle}; send a finite number")
        with self._lock:
            if self.state is not DriverState.ENABLED:
                return []
            now = self.bus.clock()
            return [n for n, angle in angles.items() if not self.limiters[n].command(angle, now)]

    def enable(self) -> Future[Outcome]:
        """Have the next cycle take hold of the measured pose, and then follow new commands."""
        with self._lock:
            self._enabling = self._enabling or Future()
            return self._enabling

    def disable(self) -> Future[Outcome]:
        """Stop, and have the next cycle make every servo limp."""
        with self._lock:
            self.stop()
            self._disabling = self._disabling or Future()
            return self._disabling

    def stop(self) -> Outcome:
        """Freeze every target until `enable`. This also cancels an enable that is under way."""
        with self._lock:
            self._enables_itself = False
            self._transition(DriverEvent.STOP)
            self._answer_enable(False, "Cancelled by a stop or a disable.")
            if self.state is DriverState.DISCONNECTED and self._port_is_busy:
                return Outcome(
                    False,
                    f"Another program has {self._settings.port}, and may be moving the servos. "
                    "Stop that one, or cut the power.",
                )
            return Outcome(True, "Stopped. Call enable to go on.")

    def cycle(self) -> dict[str, float]:
        """Talk to each servo once, and return the angles that were measured."""
        try:
            if not self.bus.is_open:
                if not self._reconnect():
                    return {}
                if not (self._enabling or self._disabling):  # so that the first state comes soon
                    return self.chain.observe()
            if self._disabling:
                self._disable()
            with self._lock:
                if (
                    self._enables_itself
                    and self.state is not DriverState.ENABLED
                    and self._may_retry()
                ):
                    self.enable()
                request = None if self._disabling else self._enabling
            if request:
                self._enable(request)
            return self._move() if self.limiters else self.chain.observe()
        except ServoFault as fault:
            self._stop_sending(DriverEvent.SERVO_FAILED, str(fault))
        except PortError as error:
            self.bus.close()
            self._port_is_busy = error.busy
            self._stop_sending(DriverEvent.PORT_LOST, str(error))
            with self._lock:
                self._answer_enable(False, str(error))
                self._answer_disable(False, str(error))
        return {}

    def _may_retry(self) -> bool:
        if due := self.bus.clock() >= self._retry_at:
            self._retry_at = self.bus.clock() + RETRY_PERIOD
        return due

    def _reconnect(self) -> bool:
        if not (self._may_retry() or self._enabling or self._disabling):
            return False
        self.bus.open()
        self._retry_at = -math.inf
        self._stop_sending(DriverEvent.PORT_OPENED)
        return True

    def _transition(self, event: DriverEvent) -> None:
        """The caller holds the lock."""
        self.state = next_state(self.state, event)

    def _stop_sending(self, event: DriverEvent, problem: str = "") -> None:
        """Send no more targets. A servo keeps its last one, and one that restarts stays limp."""
        with self._lock:
            self._transition(event)
            self.problem, self.limiters = problem, {}
        self.chain.forget()
        self.bus.echo = None

    def _disable(self) -> None:
        self._stop_sending(DriverEvent.DISABLE)
        problem = free_all(self.bus, self.chain.servos.values(), self.chain.port)
        with self._lock:
            self._answer_disable(not problem, problem or "Disabled. The servos are limp.")

    def _enable(self, request: Future[Outcome]) -> None:
        if self.refusal or self.state is DriverState.ENABLED:
            with self._lock:
                if not request.done():
                    self._answer_enable(not self.refusal, self.refusal or "Already enabled.")
            return
        try:
            pose = self.chain.grip(holding=bool(self.limiters), cancelled=request.done)
        except ServoFault as fault:
            with self._lock:
                self._stop_sending(DriverEvent.SERVO_FAILED, str(fault))
                if not request.done():
                    self._answer_enable(False, str(fault))
            return
        with self._lock:
            now, servos = self.bus.clock(), self.chain.servos
            limiters = {
                n: Limiter(servos[n].usable_joint(), self._settings, pose[n], now) for n in pose
            }
            if request.done():  # a stop has cancelled it
                if self.limiters:  # servos that were holding go on holding, where they were gripped
                    self.limiters = self.limiters | limiters
                return
            self._transition(DriverEvent.TOOK_HOLD)
            self.problem, self.limiters = "", limiters
            self._answer_enable(True, f"Enabled. {self.chain.travel_note()}".strip())

    def _move(self) -> dict[str, float]:
        with self._lock:
            longest = longest_ramp(self.limiters.values(), self.bus.clock())
        angles = {}
        for name, limiter in self.limiters.items():
            with self._lock:
                if self.state is DriverState.ENABLED:
                    limiter.advance(self.bus.clock(), longest)
            angles[name] = self.chain.move(name, limiter.target, check_for_jumps=not self.emulated)
            limiter.sent(self.bus.sent_at, angles[name])
        return angles

    def _answer_enable(self, success: bool, message: str) -> None:
        request, self._enabling = self._enabling, None
        if request:
            request.set_result(Outcome(success, message))

    def _answer_disable(self, success: bool, message: str) -> None:
        request, self._disabling = self._disabling, None
        if request:
            request.set_result(Outcome(success, message))
