"""The simulated 2-link arm."""

from collections import deque

from visualization_msgs.msg import Marker

from polestep.arm.settings import ArmSimSettings
from polestep.nodes._markers import ORANGE, marker, point
from polestep.nodes._plant import PlantNode
from polestep.nodes._process import run
from polestep.numerics.plant import Pair
from polestep.numerics.simulator import Simulator

TRAIL_POINTS, TRAIL_SPACING = 120, 15_000_000  # ns


class ArmDynamics(PlantNode[ArmSimSettings]):
    """Draws a trail behind the tip."""

    def __init__(self) -> None:
        super().__init__(
            "arm_dynamics",
            ArmSimSettings,
            lambda s: Simulator(s.model, s, s.initial_state, s.torque_limit),
        )
        self._trail: deque[Pair] = deque(maxlen=TRAIL_POINTS)
        self._sampled = 0

    def on_step(self, stamp: int) -> None:
        """Extend the trail, or wipe it after a reset."""
        if self.simulator.state is self.settings.initial_state:
            self._trail.clear()
        elif stamp - self._sampled >= TRAIL_SPACING:
            self._sampled = stamp
            self._trail.append(self.settings.model.tip(self.simulator.state))

    def markers(self) -> list[Marker]:
        """Return the trail."""
        points = [point((x, 0.0, z)) for x, z in self._trail] if len(self._trail) > 1 else []
        scale = (self.settings.model.l2 / 50, 0.0, 0.0)
        return [marker("trail", Marker.LINE_STRIP, self.frame("world"), ORANGE, scale, points)]


def main() -> None:
    """Run the node."""
    run(ArmDynamics)


if __name__ == "__main__":
    main()
