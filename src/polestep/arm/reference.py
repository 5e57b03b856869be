"""Where the arm should be: on a trajectory, on its circle, or on the way to a target."""

import math

from polestep.arm.circle import Circle
from polestep.arm.kinematics import joint_angles
from polestep.arm.settings import ArmControllerSettings
from polestep.control.trajectories.reference import JointPath, Reference
from polestep.control.trajectories.spline import Spline, Waypoint
from polestep.numerics.arrays import Pair, State, wrap
from polestep.settings.errors import UserError

OFF_PATH = 0.05  # rad; an arm found further from its path after a break is led back to it


class ArmReference(Reference):
    """With no other path, it takes that of the mode."""

    def __init__(self, settings: ArmControllerSettings) -> None:
        super().__init__(settings.model.joints)
        self.settings = settings

    @property
    def joint_speed(self) -> float:
        """The parameter of that name."""
        return self.settings.joint_speed

    @property
    def tip_target(self) -> Pair | None:
        """Where the path takes the tip, or the centre of a circle; None if there is no path."""
        if isinstance(self._path, Spline):
            return self.settings.model.tip(self._path.goal)
        return self.settings.circle_centre if self._path else None

    @property
    def goal(self) -> tuple[float, ...] | None:
        """The angles that the path leads to; None for a circle or a trajectory."""
        if isinstance(self._path, Spline) and not self._followed:
            return tuple(self._path.goal)
        return None

    def go_to(self, tip: Pair) -> None:
        """Take the tip to (x, z), or raise UserError."""
        if tip != self._goal:  # starting again on each repeat would overshoot
            start = self._start()
            angles = joint_angles(self.settings.model, tip, start.position)
            self._take(self._move(start, angles), tip)
        self._waiting = []

    def restart(self, state: State) -> None:
        """Lead an arm that is found away from its path back to it."""
        self._state = state
        if self.now and math.dist(self._start().position, state[:2]) < OFF_PATH:
            return
        self.now = None
        if isinstance(self._path, Spline):
            nearest = [q + wrap(goal - q) for goal, q in zip(self._path.goal, state, strict=False)]
            self._take(self._move(self._start(), nearest))
        elif self._path:
            self._take(Circle(self.settings, self._start()))

    def let_go(self, state: State) -> None:
        """Follow no path for this period."""
        self._state, self.now = state, None

    def _first_path(self) -> JointPath:
        if self.settings.mode == "circle":
            return Circle(self.settings, self._start())
        return super()._first_path()

    def _start(self) -> Waypoint:
        if not self._state:
            raise UserError("no joint_states have come yet; start the arm first")
        q1, q2, v1, v2 = self._state
        if not self.now:
            return Waypoint((q1, q2), (v1, v2), (0.0, 0.0))
        r1, r2 = self.now.position  # on the turn that the plant reports, which may wrap its angles
        turns1, turns2 = round((q1 - r1) / math.tau), round((q2 - r2) / math.tau)
        return self.now._replace(position=(r1 + math.tau * turns1, r2 + math.tau * turns2))
