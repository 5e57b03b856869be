"""Where the joints should be. A controller reads it, and a run is judged against it."""

from collections.abc import Mapping, Sequence

from polestep.control.settings import FeedbackSettings
from polestep.numerics.arrays import State


class Target:
    """Stays where it is last aimed. A rig may refuse some targets, or move by itself.

    `positions` has one for each joint.
    """

    def __init__(self, settings: FeedbackSettings) -> None:
        self._joints = settings.model.joints
        self.positions = settings.first_target

    def check(self, positions: Mapping[str, float]) -> None:
        """Raise UserError unless these joints can be sent there."""

    def aim(self, positions: Mapping[str, float]) -> None:
        """Send some joints to new positions. The others keep theirs."""
        self.positions = tuple(map(positions.get, self._joints, self.positions))

    def advance(self, state: State, t: float) -> None:
        """Bring `positions` up to date. Call it once for each state that a controller gets."""

    def as_message(self) -> tuple[str, Sequence[float]]:
        """Return the topic and the numbers by which a recording would hold this target."""
        return "target", self.positions
