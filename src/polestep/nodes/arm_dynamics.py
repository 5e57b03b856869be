"""The simulated 2-link arm: `joint_commands` and `disturbance` in, `joint_states` out."""

from visualization_msgs.msg import Marker

from polestep.arm.rig import RIG
from polestep.arm.settings import ArmSimSettings
from polestep.arm.trail import TipTrail
from polestep.ros.main_loop import MainLoop
from polestep.ros.markers import ORANGE, marker, to_point
from polestep.ros.plant import PlantNode
from polestep.ros.process import run
from polestep.simulation.sensor import Reading


class ArmDynamics(PlantNode[ArmSimSettings]):
    """Simulates the arm at `rate`, under the newest command.

    `PlantNode` adds what every simulated plant has: the topics `energy/*` and `markers`, and the
    services `reset`, `step` and `pause`.
    """

    def __init__(self) -> None:
        super().__init__(RIG, publishes="joint_states")
        self._trail = TipTrail(self.settings.model)
        self.joints.subscribe_to_commands("joint_commands", self.timeline.command)
        self.joints.subscribe_to_pushes("disturbance", self.timeline.disturb)

        # Each tick simulates one period, reads the sensor, and publishes `joint_states`.
        self.main_loop = MainLoop(self.timeline.period, self.timeline.tick)

    def publish_state(self, stamp: int, reading: Reading) -> None:
        """Also extend the tip's trail, or clear it after a reset."""
        if self.simulator.state is self.settings.initial_state:
            self._trail.points.clear()
        else:
            self._trail.extend(stamp, self.simulator.state)
        super().publish_state(stamp, reading)

    def draw_markers(self) -> list[Marker]:
        """Draw the tip's trail as a line."""
        points = []
        if len(self._trail.points) > 1:
            points = [to_point((x, 0.0, z)) for x, z in self._trail.points]
        line_width = self.settings.model.l2 / 50
        scale = (line_width, 0.0, 0.0)
        return [marker("trail", Marker.LINE_STRIP, self.frame("world"), ORANGE, scale, points)]


def main() -> None:
    """Run the node."""
    run(ArmDynamics)
