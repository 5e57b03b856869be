"""What the arm is asked to do: its mode, and the targets and trajectories that it is sent."""

import dataclasses
from collections.abc import Mapping

from polestep.arm.reference import ArmReference
from polestep.arm.settings import ArmControllerSettings
from polestep.control.target import Target
from polestep.control.trajectories.goal import TrajectoryProgress
from polestep.control.trajectories.trajectory import Trajectory
from polestep.numerics.arrays import Pair, State


class ArmTarget(Target):
    """A target or a trajectory sets the mode to `hold`.

    `positions` moves along a circle or a trajectory, and steps to a goal. `reference` has the
    smooth path to that goal. In the modes with no path, `positions` is where the arm is.
    """

    def __init__(self, settings: ArmControllerSettings) -> None:
        super().__init__(settings)
        self.settings, self.reference = settings, ArmReference(settings)
        self._time, self._aimed = 0.0, dict[str, float]()

    def configure(self, settings: ArmControllerSettings) -> None:
        """Take a new circle or a new mode."""
        if settings.mode != self.settings.mode or _circle(settings) != _circle(self.settings):
            self.reference.forget()
        self.settings = self.reference.settings = settings

    def aim(self, positions: Mapping[str, float]) -> None:
        """Take these joints to new angles from the next state on, and hold them there."""
        self._aimed |= positions
        self._hold()

    def go_to(self, tip: Pair) -> None:
        """Take the tip to (x, z) and hold it there, or raise UserError."""
        self.reference.go_to(tip)
        self._hold()

    def follow(self, trajectory: Trajectory, wait: float = 0.0) -> None:
        """Follow a trajectory from `wait` seconds on and hold its end, or raise UserError."""
        self.reference.follow(trajectory, wait)
        self._hold()

    def withdraw(self, trajectory: Trajectory) -> None:
        """Forget a trajectory that has not started yet."""
        self.reference.withdraw(trajectory)

    def progress(self, trajectory: Trajectory) -> TrajectoryProgress | None:
        """Return how far a trajectory has come, or None if something else has taken its place."""
        return self.reference.progress(trajectory)

    def advance(self, state: State, t: float) -> None:
        """Move along the path."""
        if t == 0:
            self.reference.restart(state)
            self._time, self.positions = 0.0, state[:2]
        elapsed, self._time = t - self._time, t
        if self._aimed:
            super().aim(self._aimed)
            self.reference.go_to_angles(self.positions)
            self._aimed = {}
        if self.settings.mode in ("off", "gravity"):
            self.reference.let_go(state)
            self.positions = state[:2]
        else:
            now = self.reference.advance(state, elapsed)
            self.positions = self.reference.goal or now.position

    def as_message(self) -> tuple[str, Pair]:
        """Return what `tip_target` would hold."""
        return "tip_target", self.settings.model.tip(self.positions)

    def _hold(self) -> None:
        self.settings = self.reference.settings = dataclasses.replace(self.settings, mode="hold")


def _circle(settings: ArmControllerSettings) -> object:
    shape = settings.circle_centre, settings.circle_radius, settings.circle_period
    return settings.mode == "circle" and shape
