"""The simulated 2-link arm: `joint_commands` and `disturbance` in, `joint_states` out."""

from collections import deque

from visualization_msgs.msg import Marker

from polestep.arm.rig import RIG
from polestep.arm.settings import ArmSimSettings
from polestep.numerics.arrays import Pair
from polestep.ros.diagnostics import Status
from polestep.ros.joint_channel import JointChannel
from polestep.ros.main_loop import MainLoop
from polestep.ros.markers import ORANGE, marker, to_point
from polestep.ros.node import RigNode
from polestep.ros.plant import Displays, PlantClock, PlantHealth
from polestep.ros.process import run
from polestep.ros.recorder_wait import RecorderWait
from polestep.simulation.sensor import Reading
from polestep.simulation.simulator import Simulator
from polestep.simulation.timeline import Timeline

TRAIL_POINTS, TRAIL_SPACING = 120, 15_000_000  # ns


class ArmDynamics(RigNode[ArmSimSettings]):
    """Each tick of the timeline simulates one period, and publishes the new state."""

    def __init__(self) -> None:
        super().__init__("arm_dynamics", ArmSimSettings, RIG)
        self._trail: deque[Pair] = deque(maxlen=TRAIL_POINTS)
        self._sampled = 0
        self._simulator = Simulator(self.settings)
        self._joints = JointChannel(self, publishes="joint_states")
        self._stamps = PlantClock(self)
        self._displays = Displays(self, self._simulator, self._draw_trail)
        recorder = RecorderWait(self, self._joints.publisher)
        timeline = Timeline(self._simulator, self._stamps.now, self._publish, recorder.is_over)
        self._timeline = timeline
        self._health = PlantHealth(self.diagnostics, timeline)

        self._joints.subscribe_to_commands("joint_commands", timeline.command)
        self._joints.subscribe_to_pushes("disturbance", timeline.disturb)
        self.serve_trigger("reset", timeline.reset)
        self.serve_trigger("step", timeline.step)
        self.serve_switch("pause", timeline.pause)
        self.main_loop = MainLoop(timeline.period, timeline.tick)

    def reconfigure(self, settings: ArmSimSettings) -> None:
        """Run at a new `real_time_factor`."""
        self._timeline.configure(settings)
        self.main_loop = MainLoop(self._timeline.period, self._timeline.tick)

    def diagnose(self) -> Status:
        """Say whether the plant runs, or what it waits for."""
        return self._health.status()

    def _publish(self, stamp: int, reading: Reading) -> None:
        self._stamps.publish(stamp)
        self._joints.publish_state(stamp, reading, self._simulator.effort)
        self.diagnostics.count_cycle()
        self._extend_trail(stamp)
        self._displays.update()

    def _extend_trail(self, stamp: int) -> None:
        if self._simulator.state is self.settings.initial_state:  # after a reset
            self._trail.clear()
        elif stamp - self._sampled >= TRAIL_SPACING:
            self._sampled = stamp
            self._trail.append(self.settings.model.tip(self._simulator.state))

    def _draw_trail(self) -> list[Marker]:
        points = [to_point((x, 0.0, z)) for x, z in self._trail] if len(self._trail) > 1 else []
        scale = (self.settings.model.l2 / 50, 0.0, 0.0)
        return [marker("trail", Marker.LINE_STRIP, self.frame("world"), ORANGE, scale, points)]


def main() -> None:
    """Run the node."""
    run(ArmDynamics)


if __name__ == "__main__":
    main()
