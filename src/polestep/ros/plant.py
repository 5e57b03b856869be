"""What the nodes of all the simulated plants share."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from rosgraph_msgs.msg import Clock
from std_msgs.msg import Float64
from visualization_msgs.msg import Marker, MarkerArray

from polestep.rig.definition import Rig
from polestep.rig.topics import ENERGIES
from polestep.ros.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from polestep.ros.joint_channel import JointChannel
from polestep.ros.main_loop import MainLoop
from polestep.ros.messages import to_stamp
from polestep.ros.node import RigNode
from polestep.ros.recorder_wait import RecorderWait
from polestep.simulation.sensor import Reading
from polestep.simulation.settings import SimSettings
from polestep.simulation.simulator import Simulator
from polestep.simulation.timeline import Timeline
from polestep.simulation.timeline_states import Mode, Turn

_DISPLAY_PERIOD = 0.028  # s of wall time, at least, between energies and between markers

S = TypeVar("S", bound=SimSettings)


class PlantNode(RigNode[S]):
    """The node of a rig's simulated plant. The rig gives its name, parameters and simulator.

    This class publishes the states, `energy/*`, `markers` and /clock, and offers the services
    `reset`, `step` and `pause`. A subclass subscribes to its inputs and starts the main loop, as
    `nodes/cartpole_sim.py` shows.

    Attributes:
        simulator: The plant, with its true state.
        timeline: Decides when the simulator steps. It calls `publish_state` with each reading.
        joints: Converts between JointState messages and plain numbers.
    """

    def __init__(self, rig: Rig, publishes: str) -> None:
        """`publishes` names the topic of the states."""
        super().__init__(rig.plant, rig.nodes[rig.plant], rig)
        self.simulator: Simulator = rig.make_simulator(self.settings)
        self.joints = JointChannel(self, publishes)
        self._plant_clock = PlantClock(self)
        self._displays = Displays(self, self.simulator, self.draw_markers)
        recorder = RecorderWait(self, self.joints.publisher)
        self.timeline = Timeline(
            self.simulator, self._plant_clock.now, self.publish_state, recorder.is_over
        )
        self._health = PlantHealth(self.diagnostics, self.timeline)

        self.serve_trigger("reset", self.timeline.reset)
        self.serve_trigger("step", self.timeline.step)
        self.serve_switch("pause", self.timeline.pause)

    def publish_state(self, stamp: int, reading: Reading) -> None:
        """Publish the sensor's reading under its stamp (ns), and then the displays."""
        self._plant_clock.publish(stamp)
        self.joints.publish_state(stamp, reading, self.simulator.effort)
        self.diagnostics.count_cycle()
        self._displays.update()

    def draw_markers(self) -> list[Marker]:
        """Return what RViz shows besides the URDF. The default is nothing."""
        return []

    def reconfigure(self, settings: S) -> None:
        """Run at a new `real_time_factor`."""
        self.timeline.configure(settings)
        self.main_loop = MainLoop(self.timeline.period, self.timeline.tick)

    def diagnose(self) -> Status:
        """Say whether the plant runs, or what it waits for."""
        return self._health.status()


class PlantClock:
    """The clock that a plant's stamps follow. With `publish_clock` they drive /clock instead."""

    def __init__(self, node: RigNode[Any]) -> None:
        drives_clock = node.settings.publish_clock
        follows_ros_time = node.get_parameter("use_sim_time").value and not drives_clock
        self.now: Callable[[], int] = node.now if follows_ros_time else time.time_ns
        self._publisher = node.create_publisher(Clock, "/clock", 1) if drives_clock else None

    def publish(self, stamp: int) -> None:
        """Publish a state's stamp on /clock, if the plant drives that."""
        if self._publisher:
            self._publisher.publish(Clock(clock=to_stamp(stamp)))


class Displays:
    """Publishes `energy/*` and `markers`, while they have subscribers. `draw` gives the markers."""

    def __init__(
        self, node: RigNode[Any], simulator: Simulator, draw: Callable[[], list[Marker]] = list
    ) -> None:
        self._simulator, self._draw, self._shown = simulator, draw, 0.0
        self._markers = node.create_publisher(MarkerArray, "markers", 1)
        self._energies = [node.create_publisher(Float64, topic, 10) for topic in ENERGIES]

    def update(self) -> None:
        """Call this with each state. A timer of its own would cost more CPU than the work does."""
        if (now := time.monotonic()) - self._shown <= _DISPLAY_PERIOD:
            return
        self._shown = now
        for index, publisher in enumerate(self._energies):
            if publisher.get_subscription_count():
                publisher.publish(Float64(data=float(self._simulator.energy()[index])))
        if self._markers.get_subscription_count():
            self._markers.publish(MarkerArray(markers=self._draw()))


class PlantHealth:
    """Says what holds a plant back, if anything does."""

    def __init__(self, diagnostics: Diagnostics, timeline: Timeline) -> None:
        self._diagnostics, self._timeline, self._steps = diagnostics, timeline, 0

    def status(self) -> Status:
        """Return the plant's line, and tell the diagnostics what rate to expect."""
        timeline, settings = self._timeline, self._timeline.settings
        values: dict[str, object] = {"paused": timeline.paused, "steps": timeline.steps}
        has_stepped, self._steps = timeline.steps > self._steps, timeline.steps
        waiting = timeline.turn is not Turn.READY
        free = timeline.mode is Mode.RUNNING and not (waiting or settings.lockstep)
        self._diagnostics.expect_rate(settings.rate * settings.real_time_factor if free else 0.0)
        if timeline.diverged:
            return Status(ERROR, timeline.diverged, values)
        if timeline.kept_push:
            return Status(WARN, "paused, so a push acts only if you call step", values)
        if timeline.paused:
            return Status(OK, "paused", values)
        if timeline.mode is Mode.HELD:
            return Status(OK, "waiting for the recorder", values)
        if waiting and not has_stepped:
            return Status(OK, "waiting for the controller", values)
        return Status(OK, "in lock-step" if settings.lockstep else "running", values)
