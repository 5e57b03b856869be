"""Drive the servos through the states in `states.py`: enable, move, stop, and handle faults."""

import contextlib
import math
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from typing import NamedTuple

from polestep.kondo.safety.bus_group import Harness
from polestep.kondo.safety.chain import Chain
from polestep.kondo.safety.limiter import Limiter, longest_ramps
from polestep.kondo.safety.pull_back import SLACK
from polestep.kondo.safety.servo import ServoFault
from polestep.kondo.safety.states import DriverEvent, DriverState, Torque, next_state
from polestep.kondo.settings import BridgeSettings
from polestep.kondo.wire.bus import Bus
from polestep.kondo.wire.frames import BadReply
from polestep.kondo.wire.port import PortError
from polestep.settings.errors import UserError, suggest

RETRY_PERIOD = 0.5  # s between attempts to reconnect, or to enable emulated servos
_LONGEST_SETTLING = 2.0  # s, at 50 Hz or more


class Outcome(NamedTuple):
    """The answer to `enable`, `disable` or `stop`."""

    success: bool
    message: str


class Driver:
    """One thread calls `cycle`, which does all the serial work. The other methods never wait.

    `buses` has a Bus for each of the settings' ports. They share one state, so a fault on one holds
    all. With `emulated` servos it enables itself, until the first `stop` or `disable`.
    A `refusal` is the reason why `enable` must fail.
    """

    def __init__(
        self,
        buses: Mapping[str, Bus],
        settings: BridgeSettings,
        *,
        emulated: bool = False,
        refusal: str = "",
        fingerprints: Mapping[str, str] | None = None,
    ) -> None:
        self.state, self.problem = DriverState.DISCONNECTED, f"Opening {settings.port}."
        self.harness = Harness(buses, settings, fingerprints or {})
        self.clock = self.harness.clock
        self.holds = self.stops = 0  # how often the servos have been enabled, and stopped
        self.enabled_at = 0.0  # s on `clock`, of the last enable
        self.stretches = {name: joint.stretch for name, joint in settings.joints.items()}
        self.limiters: dict[str, Limiter] = {}  # empty unless the servos are holding our targets
        self._settings, self.emulated, self.refusal = settings, emulated, refusal
        self._enables_itself = emulated
        self._lock = threading.RLock()
        self._enabling: Future[Outcome] | None = None
        self._disabling: Future[Outcome] | None = None
        self._retry_at = -math.inf
        self._busy_ports: list[str] = []

    @property
    def torque(self) -> Torque:
        """Whether the servos hold or are limp, as far as that is known."""
        if self.limiters:
            return Torque.HOLDING
        if all(servo.is_limp for servo in self.harness.servos.values()):
            return Torque.LIMP
        return Torque.UNKNOWN

    def command(self, angles: Mapping[str, float]) -> list[str]:
        """Take joint angles, or raise UserError and take none. Return those cut to a limit."""
        for name, angle in angles.items():
            if name not in self.harness.servos:
                raise UserError(f"{name!r} is not a joint; {suggest(name, self.harness.servos)}")
            if not math.isfinite(angle):
                raise UserError(f"the angle of {name} is {angle}; send a finite number")
        with self._lock:
            if self.state is not DriverState.ENABLED:
                return []
            now = self.clock()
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
        """End every command until `enable`. This also cancels an enable that is under way."""
        with self._lock:
            self._enables_itself, self.stops = False, self.stops + 1
            self._transition(DriverEvent.STOP)
            for limiter in self.limiters.values():
                limiter.stop()
            self._answer_enable(False, "Cancelled by a stop or a disable.")
            if self.state is DriverState.DISCONNECTED and self._busy_ports:
                return Outcome(
                    False,
                    f"Another program has {self._busy_ports[0]}, and may be moving the servos. "
                    "Stop that one, or cut the power.",
                )
            return Outcome(True, "Stopped. Call enable to go on.")

    def stop_and_settle(self) -> None:
        """Stop, and cycle until no servo pushes against an obstacle. Call it before leaving."""
        self.stop()
        bus = self.harness.chains[0].bus  # whose clock paces the cycles
        deadline = bus.clock() + _LONGEST_SETTLING * max(1.0, 50 / self._settings.rate)
        while bus.clock() < deadline:
            if all(limiter.is_at_rest for limiter in self.limiters.values()):
                return
            due = bus.clock() + 1 / self._settings.rate
            self.cycle()
            with contextlib.suppress(PortError):  # which the cycle deals with
                bus.pause(max(0.0, due - bus.clock()))

    def cycle(self) -> dict[str, float]:
        """Talk to each servo once, and return the angles that were measured."""
        try:
            if self.state is DriverState.DISCONNECTED:
                if not self._reconnect():
                    return {}
                if not (self._enabling or self._disabling):  # so that the first state comes soon
                    return self.harness.observe()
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
            return self._move() if self.limiters else self.harness.observe()
        except ServoFault as fault:
            self._ease_blocked_joints()
            self._stop_sending(DriverEvent.SERVO_FAILED, str(fault))
        except PortError as error:
            self._busy_ports = self.harness.busy_ports
            self._ease_blocked_joints()
            self._stop_sending(DriverEvent.PORT_LOST, str(error))
            if self._disabling:  # the buses that are left still go limp
                with contextlib.suppress(PortError):
                    self.harness.free()
            with self._lock:
                self._answer_enable(False, str(error))
                self._answer_disable(False, str(error))
        return {}

    def _may_retry(self) -> bool:
        if due := self.clock() >= self._retry_at:
            self._retry_at = self.clock() + RETRY_PERIOD
        return due

    def _reconnect(self) -> bool:
        if not (self._may_retry() or self._enabling or self._disabling):
            return False
        self.harness.open()
        self._retry_at = -math.inf
        self._stop_sending(DriverEvent.PORT_OPENED)
        return True

    def _transition(self, event: DriverEvent) -> None:
        """The caller holds the lock."""
        self.state = next_state(self.state, event)

    def _ease_blocked_joints(self) -> None:
        """After a fault a servo keeps its last target, which must not lie inside an obstacle."""
        for name, limiter in self.limiters.items():
            servo = self.harness.servos[name]
            target = limiter.eased_target()
            has_leapt = abs(servo.target - limiter.target) > SLACK  # and is held where it fell
            if target is not None and not has_leapt:
                with contextlib.suppress(BadReply, ServoFault, PortError):
                    servo.move(target)

    def _stop_sending(self, event: DriverEvent, problem: str = "") -> None:
        """Send no more targets. A servo keeps its last one, and one that restarts stays limp."""
        with self._lock:
            self._transition(event)
            self.problem, self.limiters = problem, {}
        self.harness.forget()

    def _disable(self) -> None:
        self._stop_sending(DriverEvent.DISABLE)
        problem = self.harness.free()
        with self._lock:
            self._answer_disable(not problem, problem or "Disabled. The servos are limp.")

    def _enable(self, request: Future[Outcome]) -> None:
        if self.refusal or self.state is DriverState.ENABLED:
            with self._lock:
                if not request.done():
                    self._answer_enable(not self.refusal, self.refusal or "Already enabled.")
            return
        try:
            # Servos that hold keep their targets. Gripped anew, a loaded one would sag each time.
            limiters = self.limiters or self._grip(request)
        except ServoFault as fault:
            with self._lock:
                self._stop_sending(DriverEvent.SERVO_FAILED, str(fault))
                if not request.done():
                    self._answer_enable(False, str(fault))
            return
        with self._lock:
            if request.done():  # a stop has cancelled it
                return
            if self.holds:
                for limiter in limiters.values():
                    limiter.resume(self.clock())
            self.problem, self.limiters, self.holds = "", limiters, self.holds + 1
            self.enabled_at = self.clock()
            self._transition(DriverEvent.TOOK_HOLD)
            self._answer_enable(True, f"Enabled. {self.harness.travel_note()}".strip())

    def _grip(self, request: Future[Outcome]) -> dict[str, Limiter]:
        pose = self.harness.grip(cancelled=request.done)
        now = self.clock()
        return {
            name: Limiter(self.harness.servos[name].usable_joint(), self._settings, angle, now)
            for name, angle in pose.items()
        }

    def _move(self) -> dict[str, float]:
        with self._lock:
            longest = longest_ramps(self.limiters, self.clock())

        def move(chain: Chain) -> dict[str, float]:
            angles = {}
            for name, servo in chain.servos.items():
                limiter = self.limiters[name]
                with self._lock:
                    if not self.harness.has_failed:
                        limiter.advance(chain.bus.clock(), longest[name])
                slips = servo.slips
                angles[name] = chain.move(
                    name, limiter.target, self.stretches[name], check_for_jumps=not self.emulated
                )
                with self._lock:
                    if servo.slips > slips:
                        limiter.slipped(servo.target)
                    limiter.sent(chain.moved_at, angles[name])
            return angles

        return self.harness.angles_from(move)

    def _answer_enable(self, success: bool, message: str) -> None:
        request, self._enabling = self._enabling, None
        if request:
            request.set_result(Outcome(success, message))

    def _answer_disable(self, success: bool, message: str) -> None:
        request, self._disabling = self._disabling, None
        if request:
            request.set_result(Outcome(success, message))
