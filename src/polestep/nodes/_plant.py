"""The ROS side of a simulated plant, shared by the cart-pole and the arm."""

import time
from array import array
from collections.abc import Callable
from typing import Any, TypeVar

from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64
from std_srvs.srv import SetBool, Trigger
from visualization_msgs.msg import Marker, MarkerArray

from polestep.errors import UserError
from polestep.nodes._base import ERROR, OK, RigNode, Status
from polestep.nodes._messages import read_command, to_nanoseconds
from polestep.numerics.sensor import Reading
from polestep.numerics.settings import SimSettings
from polestep.numerics.simulator import Energy, Simulator
from polestep.numerics.timeline import SECOND, Timeline

S = TypeVar("S", bound=SimSettings)


class PlantNode(RigNode[S]):
    """A subclass gives the simulator, and draws the markers."""

    def __init__(self, name: str, schema: type[S], simulate: Callable[[S], Simulator]) -> None:
        super().__init__(name, schema)
        settings = self.settings
        self.simulator = simulate(settings)
        self._joints = self.simulator.plant.joints
        self._timeline = Timeline(self.simulator, self._now, self._publish)
        self._state, self._steps = JointState(name=self._joints), 0
        self._states = self.create_publisher(JointState, "joint_states", 10)
        self._markers = self.create_publisher(MarkerArray, "markers", 1)
        self._energies = [self.create_publisher(Float64, f"energy/{e}", 10) for e in Energy._fields]
        self._clocks = settings.publish_clock and self.create_publisher(Clock, "/clock", 1)
        self.subscribe(JointState, "joint_commands", self._on_command)
        self.subscribe(JointState, "disturbance", self._on_disturbance)
        self._serve("reset", self._timeline.reset)
        self._serve("step", self._timeline.step)
        self.create_service(SetBool, "pause", self._on_pause)
        self.every(self._timeline.period, self._timeline.tick)
        self.every(1 / 40, self._publish_energy)
        self.every(1 / 25, self._publish_markers)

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
        free = not (timeline.paused or settings.lockstep or timeline.waiting)
        self.expect_rate(settings.rate * settings.real_time_factor if free else 0.0)
        if timeline.diverged:
            return Status(ERROR, "too fast to simulate: lower physics_step, or call reset", values)
        if timeline.paused:
            return Status(OK, "paused", values)
        if timeline.waiting and not stepped:
            return Status(OK, "waiting for the controller", values)
        return Status(OK, "in lock-step" if settings.lockstep else "running", values)

    def _now(self) -> int:
        return time.time_ns() if self.settings.publish_clock else self.get_clock().now().nanoseconds

    def _publish(self, stamp: int, reading: Reading) -> None:
        state = self._state
        state.header.stamp.sec, state.header.stamp.nanosec = divmod(stamp, SECOND)
        state.position = array("d", reading.position)
        state.velocity = array("d", reading.velocity or ())
        state.effort = array("d", self.simulator.effort)
        if self._clocks:
            self._clocks.publish(Clock(clock=state.header.stamp))
        self._states.publish(state)
        self.count_cycle()
        self.on_step(stamp)

    def _on_command(self, message: JointState) -> None:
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

    def _publish_energy(self) -> None:
        for publisher, joules in zip(self._energies, self.simulator.energy(), strict=True):
            if publisher.get_subscription_count():
                publisher.publish(Float64(data=joules))

    def _publish_markers(self) -> None:
        if self._markers.get_subscription_count():
            self._markers.publish(MarkerArray(markers=self.markers()))
