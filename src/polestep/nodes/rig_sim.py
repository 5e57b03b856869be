"""The plant of a user's rig: `joint_commands` and `disturbance` in, `joint_states` out."""

from typing import Any

from polestep.rig.definition import Rig
from polestep.ros.diagnostics import Status
from polestep.ros.joint_channel import JointChannel
from polestep.ros.main_loop import MainLoop
from polestep.ros.node import RigNode
from polestep.ros.plant import Displays, PlantClock, PlantHealth
from polestep.ros.process import required_rig, run
from polestep.ros.recorder_wait import RecorderWait
from polestep.simulation.sensor import Reading
from polestep.simulation.timeline import Timeline


class RigSim(RigNode[Any]):
    """Takes its name, its parameters and its equations from the rig."""

    def __init__(self, rig: Rig) -> None:
        super().__init__(rig.plant, rig.nodes[rig.plant], rig)
        self._simulator = rig.make_simulator(self.settings)
        self._joints = JointChannel(self, publishes="joint_states")
        self._stamps = PlantClock(self)
        self._displays = Displays(self, self._simulator)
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

    def reconfigure(self, settings: Any) -> None:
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
        self._displays.update()


def main() -> None:
    """Run the node for the rig that the first argument names."""
    run(lambda: RigSim(required_rig()))


if __name__ == "__main__":
    main()
