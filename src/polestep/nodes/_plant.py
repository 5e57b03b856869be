"""The ROS side of a simulated plant, shared by the cart-pole and the arm."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from rclpy.serialization import deserialize_message
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from std_srvs.srv import SetBool, Trigger
from visualization_msgs.msg import Marker, MarkerArray

from polestep.errors import UserError
from polestep.nodes._base import ERROR, OK, RigNode, Status
from polestep.nodes._messages import read_command, to_nanoseconds, to_stamp
from polestep.nodes._recorder_wait import RecorderWait
from polestep.nodes._wire import loop_layouts
from polestep.numerics.sensor import Reading
from polestep.numerics.settings import SimSettings
from polestep.numerics.simulator import Energy, Simulator
from polestep.numerics.timeline import Timeline

S = TypeVar("S", bound=SimSettings)
_DISPLAY_PERIOD = 0.028  # s of wall time, at least, between energies and between markers


class PlantNode(RigNode[S]):
    """A subclass gives the simulator, and draws the markers."""

    def __init__(self, name: str, schema: type[S], simulate: Callable[[S], Simulator]) -> None:
        super().__init__(name, schema)
        settings = self.settings
        self.simulator = simulate(settings)
        self._joints = self.simulator.plant.joints
        self._on_sim_time = self.get_parameter("use_sim_time").value and not settings.publish_clock
        self._timeline = Timeline(self.simulator, self._now, self._publish)
        self._state, self._command = loop_layouts(self.simulator.plant, settings.sensor)
        self._steps, self._shown = 0, 0.0
        self._states = self.create_publisher(JointState, "joint_states", 10)
        self._recorder = RecorderWait(self, self._states)
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        self._energies = [self.create_publisher(Float64, f"energy/{e}", 10) for e in Energy._fields]
        self._clocks = settings.publish_clock and self.create_publisher(Clock, "/clock", 1)
        self.subscribe(JointState, "joint_commands", self._on_command, raw=True)
        self.subscribe_to_events(JointState, "disturbance", self._on_disturbance)
        self._serve("reset", self._timeline.reset)
        self._serve("step", self._timeline.step)
        self.create_service(SetBool, "pause", self._on_pause)
        self._due = time.monotonic()

    def between_events(self) -> float:
        """Tick when it is time. A timer would wake a second thread for each state."""
        if (now := time.monotonic()) >= self._due:
            period = self._timeline.period
            missed = (now - self._due) // period  # skipped, not made up
            self._due += period * (1 + missed)
            self._timeline.tick()
        return self._due - time.monotonic()

    def markers(self) -> list[Marker]:
        """Return what to draw beside the URDF."""
        return []

    def on_step(self, stamp: int) -> None:
        """See each new state."""

    def diagnose(self) -> Status:
        """Say what holds the plant back, if anything does."""
        timeline, settings = self._timeline, self.settings
        values: dict[str, object] = {"paused": timeline.paused, "steps": timeline.steps}
        stepped, self._steps = timeline.steps > self._steps, timeline.steps
        free = not (timeline.paused or timeline.held or settings.lockstep or timeline.waiting)
        self.expect_rate(settings.rate * settings.real_time_factor if free else 0.0)
        if timeline.diverged:
            return Status(ERROR, "too fast to simulate: lower physics_step, or call reset", values)
        if timeline.paused:
            return Status(OK, "paused", values)
        if timeline.held:
            return Status(OK, "waiting for the recorder", values)
        if timeline.waiting and not stepped:
            return Status(OK, "waiting for the controller", values)
        return Status(OK, "in lock-step" if settings.lockstep else "running", values)

    def _now(self) -> int:
        return int(self.get_clock().now().nanoseconds) if self._on_sim_time else time.time_ns()

    def _publish(self, stamp: int, reading: Reading) -> None:
        if self._timeline.held and self._recorder.is_over():
            self._timeline.held = False
        if self._clocks:
            self._clocks.publish(Clock(clock=to_stamp(stamp)))
        numbers = reading.position + (reading.velocity or ()) + self.simulator.effort
        self._states.publish(self._state.pack(stamp, numbers))
        self.count_cycle()
        self.on_step(stamp)
        # On the state's own wake-up, since waking costs more CPU than the work does.
        if (now := time.monotonic()) - self._shown > _DISPLAY_PERIOD:
            self._shown = now
            self._publish_displays()

    def _on_command(self, data: bytes) -> None:
        if usual := self._command.unpack(data):
            self._timeline.command(dict(zip(self._joints, usual[1], strict=False)), usual[0])
        else:
            message = deserialize_message(data, JointState)
            efforts = read_command(message, "effort", self._joints)
            self._timeline.command(efforts, to_nanoseconds(message.header.stamp))

    def _on_disturbance(self, message: JointState) -> None:
        self.simulator.disturb(read_command(message, "effort", self._joints))

    def _on_pause(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self._timeline.paused, response.success = request.data, True
        response.message = "paused" if request.data else "running"
        self.report()
        return response

    def _serve(self, service: str, action: Callable[[], None]) -> None:
        def answer(_: Any, response: Trigger.Response) -> Trigger.Response:
            try:
                action()
                response.success = True
            except UserError as error:
                response.message = str(error)
            return response

        self.create_service(Trigger, service, answer)

    def _publish_displays(self) -> None:
        for publisher, joules in zip(self._energies, self.simulator.energy(), strict=True):
            if publisher.get_subscription_count():
                publisher.publish(Float64(data=joules))
        if self._markers.get_subscription_count():
            self._markers.publish(MarkerArray(markers=self.markers()))
