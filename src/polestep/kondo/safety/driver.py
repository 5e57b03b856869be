"""Drive the servos through the states in `states.py`: enable, move, stop, and handle faults."""

import contextlib
import math
import threading
from collections.abc import Mapping
from concurrent.futures import Future
from typing import NamedTuple

from polestep.kondo.safety.bus_group import BusGroup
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
    """Turns commands and requests into frames on the wire, under all the safety rules.

    One thread calls `cycle`, which does all the serial work. Any thread may call `command`,
    `enable`, `disable` and `stop`, which never wait for the wire.

    Args:
        buses: A Bus for each of the settings' ports. They share one state, so a fault on one bus
            stops the joints on all of them.
        settings: The joints as they are calibrated, and the limits of speed and time.
        emulated: Whether the driver enables itself, until the first `stop` or `disable`.
        refusal: If it is not empty, every `enable` fails with this message.
        fingerprints: By joint, the fingerprint that its servo must have to be enabled.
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
        self.state = DriverState.DISCONNECTED
        self.problem = f"Opening {settings.port}."  # why it is disconnected, or in a fault
        self.bus_group = BusGroup(buses, settings, fingerprints or {})
        self.clock = self.bus_group.clock
        self.enables = 0  # how often the servos have been enabled
        self.stops = 0  # how often they have been stopped
        self.enabled_at = 0.0  # s on `clock`, of the last enable
        self.stretches = {name: joint.stretch for name, joint in settings.joints.items()}
        self.limiters: dict[str, Limiter] = {}  # empty unless the servos are holding our targets
        self.emulated = emulated
        self.refusal = refusal
        self._settings = settings
        self._enables_itself = emulated
        self._lock = threading.RLock()
        self._enabling: Future[Outcome] | None = None  # a request that awaits its answer
        self._disabling: Future[Outcome] | None = None
        self._retry_at = -math.inf
        self._busy_ports: list[str] = []

    @property
    def torque(self) -> Torque:
        """Whether the servos hold or are limp, as far as that is known."""
        if self.limiters:
            return Torque.HOLDING
        if all(servo.is_limp for servo in self.bus_group.servos.values()):
            return Torque.LIMP
        return Torque.UNKNOWN

    @property
    def pacing_bus(self) -> Bus:
        """The bus whose `clock` and `pause` pace a loop of cycles, also in emulated time."""
        return self.bus_group.chains[0].bus

    def command(self, angles: Mapping[str, float]) -> list[str]:
        """Take angles in rad, for any of the joints. Return the joints that were cut to a limit.

        If one name or angle is bad, it raises UserError and takes none of them.
        """
        for name, angle in angles.items():
            if name not in self.bus_group.servos:
                raise UserError(f"{name!r} is not a joint; {suggest(name, self.bus_group.servos)}")
            if not math.isfinite(angle):
                raise UserError(f"the angle of {name} is {angle}; send a finite number")
        with self._lock:
            if self.state is not DriverState.ENABLED:
                return []
            now = self.clock()
            limited = []
            for name, angle in angles.items():
                is_within_limits = self.limiters[name].command(angle, now)
                if not is_within_limits:
                    limited.append(name)
            return limited

    def enable(self) -> Future[Outcome]:
        """Have the next cycle take hold of the measured pose, and then follow new commands."""
        with self._lock:
            if self._enabling is None:
                self._enabling = Future()
            return self._enabling

    def disable(self) -> Future[Outcome]:
        """Stop, and have the next cycle make every servo limp."""
        with self._lock:
            self.stop()
            if self._disabling is None:
                self._disabling = Future()
            return self._disabling

    def stop(self) -> Outcome:
        """End every command until `enable`. This also cancels an enable that is under way."""
        with self._lock:
            self._enables_itself = False
            self.stops += 1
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
        bus = self.pacing_bus
        deadline = bus.clock() + _LONGEST_SETTLING * max(1.0, 50 / self._settings.rate)
        while bus.clock() < deadline:
            if all(limiter.is_at_rest for limiter in self.limiters.values()):
                return
            due = bus.clock() + 1 / self._settings.rate
            self.cycle()
            with contextlib.suppress(PortError):  # the next cycle handles it
                bus.pause(max(0.0, due - bus.clock()))

    def cycle(self) -> dict[str, float]:
        """Talk to each servo once, and return the angles that were measured, in rad by joint."""
        try:
            return self._serve_requests_and_servos()
        except ServoFault as fault:
            self._ease_blocked_joints()
            self._stop_sending(DriverEvent.SERVO_FAILED, str(fault))
        except PortError as error:
            self._busy_ports = self.bus_group.busy_ports
            self._ease_blocked_joints()
            self._stop_sending(DriverEvent.PORT_LOST, str(error))
            if self._disabling:  # the buses that are left still go limp
                with contextlib.suppress(PortError):
                    self.bus_group.free()
            with self._lock:
                self._answer_enable(False, str(error))
                self._answer_disable(False, str(error))
        return {}

    def _serve_requests_and_servos(self) -> dict[str, float]:
        """Do a cycle's steps in order: connect, disable, enable, and then move or only read."""
        if self.state is DriverState.DISCONNECTED:
            if not self._reconnect():
                return {}
            if not self._has_a_request():  # so that the first angles come soon
                return self.bus_group.observe()
        if self._disabling:
            self._disable()
        with self._lock:
            wants_to_enable = self._enables_itself and self.state is not DriverState.ENABLED
            if wants_to_enable and self._may_retry():
                self.enable()
            request = None if self._disabling else self._enabling
        if request:
            self._enable(request)
        if self.limiters:
            return self._move()
        return self.bus_group.observe()

    def _has_a_request(self) -> bool:
        return self._enabling is not None or self._disabling is not None

    def _may_retry(self) -> bool:
        """Return true at most once in each RETRY_PERIOD."""
        is_due = self.clock() >= self._retry_at
        if is_due:
            self._retry_at = self.clock() + RETRY_PERIOD
        return is_due

    def _reconnect(self) -> bool:
        """Open the ports, or raise PortError. Return false if it is too soon to try again."""
        if not (self._may_retry() or self._has_a_request()):
            return False
        self.bus_group.open()
        self._retry_at = -math.inf
        self._stop_sending(DriverEvent.PORT_OPENED)
        return True

    def _transition(self, event: DriverEvent) -> None:
        """Go to the next state. The caller must hold the lock."""
        self.state = next_state(self.state, event)

    def _ease_blocked_joints(self) -> None:
        """After a fault a servo keeps its last target, which must not lie inside an obstacle."""
        for name, limiter in self.limiters.items():
            servo = self.bus_group.servos[name]
            target = limiter.eased_target()
            is_held_where_it_fell = abs(servo.target - limiter.target) > SLACK
            if target is not None and not is_held_where_it_fell:
                with contextlib.suppress(BadReply, ServoFault, PortError):
                    servo.move(target)

    def _stop_sending(self, event: DriverEvent, problem: str = "") -> None:
        """Send no more targets. A servo keeps its last one, and one that restarts stays limp."""
        with self._lock:
            self._transition(event)
            self.problem = problem
            self.limiters = {}
        self.bus_group.forget()

    def _disable(self) -> None:
        self._stop_sending(DriverEvent.DISABLE)
        problem = self.bus_group.free()
        with self._lock:
            if problem:
                self._answer_disable(False, problem)
            else:
                self._answer_disable(True, "Disabled. The servos are limp.")

    def _enable(self, request: Future[Outcome]) -> None:
        if self.refusal or self.state is DriverState.ENABLED:
            with self._lock:
                if request.done():  # a stop has cancelled it
                    return
                if self.refusal:
                    self._answer_enable(False, self.refusal)
                else:
                    self._answer_enable(True, "Already enabled.")
            return
        # Servos that hold keep their targets. A loaded joint rests below its target, so it would
        # sag a little more each time that its position became its new target.
        limiters = self.limiters
        try:
            if not limiters:
                limiters = self._grip(request)
        except ServoFault as fault:
            with self._lock:
                self._stop_sending(DriverEvent.SERVO_FAILED, str(fault))
                if not request.done():
                    self._answer_enable(False, str(fault))
            return
        with self._lock:
            if request.done():  # a stop has cancelled it
                return
            if self.enables:
                for limiter in limiters.values():
                    limiter.resume(self.clock())
            self.problem = ""
            self.limiters = limiters
            self.enables += 1
            self.enabled_at = self.clock()
            self._transition(DriverEvent.TOOK_HOLD)
            self._answer_enable(True, f"Enabled. {self.bus_group.travel_note()}".strip())

    def _grip(self, request: Future[Outcome]) -> dict[str, Limiter]:
        """Hold every joint where it is, and return a Limiter for each that starts from there."""
        pose = self.bus_group.grip(cancelled=request.done)
        now = self.clock()
        limiters = {}
        for name, angle in pose.items():
            joint = self.bus_group.servos[name].usable_joint()
            limiters[name] = Limiter(joint, self._settings, angle, now)
        return limiters

    def _move(self) -> dict[str, float]:
        """Advance and send each joint's target, and return the measured angles."""
        with self._lock:
            longest = longest_ramps(self.limiters, self.clock())

        def move(chain: Chain) -> dict[str, float]:
            angles = {}
            for name, servo in chain.servos.items():
                limiter = self.limiters[name]
                with self._lock:
                    if not self.bus_group.has_failed:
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

        return self.bus_group.angles_from(move)

    def _answer_enable(self, success: bool, message: str) -> None:
        request = self._enabling
        self._enabling = None
        if request:
            request.set_result(Outcome(success, message))

    def _answer_disable(self, success: bool, message: str) -> None:
        request = self._disabling
        self._disabling = None
        if request:
            request.set_result(Outcome(success, message))
