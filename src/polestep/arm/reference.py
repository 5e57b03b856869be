"""Where the arm should be: on a trajectory, on its circle, or on the way to a target."""

import math

from polestep.arm.circle import Circle
from polestep.arm.kinematics import joint_angles
from polestep.arm.settings import ArmControllerSettings
from polestep.control.trajectories.reference import JointPath, Reference
from polestep.control.trajectories.spline import Spline, Waypoint
from polestep.numerics.arrays import Pair, State, wrap
from polestep.settings.errors import UserError

_OFF_PATH = 0.05  # rad; an arm found further from its path after a break is led back to it


class ArmReference(Reference):
    """When it has no other path, it draws the circle in the mode `circle`, or else holds still."""

    def __init__(self, settings: ArmControllerSettings) -> None:
        super().__init__(settings.model.joints)
        self.settings = settings

    @property
    def joint_speed(self) -> float:
        """The parameter of that name (rad/s)."""
        return self.settings.joint_speed

    @property
    def tip_target(self) -> Pair | None:
        """The (x, z) in metres where the path ends, or the circle's centre. None with no path."""
        if self._path is None:
            return None
        if isinstance(self._path, Spline):
            return self.settings.model.tip(self._path.goal)
        return self.settings.circle_centre

    @property
    def goal(self) -> tuple[float, ...] | None:
        """The angles (rad) that the path leads to. It is None for a circle or a trajectory."""
        if self._playing is None and isinstance(self._path, Spline):
            return tuple(self._path.goal)
        return None

    def go_to(self, tip: Pair) -> None:
        """Take the tip to (x, z) in metres, or raise UserError."""
        if tip != self._request:  # To start again on each repeat would overshoot.
            start = self._start()
            angles = joint_angles(self.settings.model, tip, near=start.position)
            self._set_path(self._move(start, angles), request=tip)
        self._drop_waiting()

    def restart(self, state: State) -> None:
        """Take the first state after a reset or a break. Lead the arm back if it left its path."""
        self._state = state
        angles = state[:2]
        if self.now is not None and math.dist(self._start().position, angles) < _OFF_PATH:
            return
        self.now = None
        if isinstance(self._path, Spline):
            ends = zip(self._path.goal, angles, strict=True)
            nearest_goal = [angle + wrap(goal - angle) for goal, angle in ends]
            self._set_path(self._move(self._start(), nearest_goal))
        elif self._path is not None:
            self._set_path(Circle(self.settings, self._start()))

    def let_go(self, state: State) -> None:
        """Note the state, and follow no path in this period."""
        self._state = state
        self.now = None

    def _idle_path(self) -> JointPath:
        if self.settings.mode == "circle":
            return Circle(self.settings, self._start())
        return super()._idle_path()

    def _start(self) -> Waypoint:
        if self._state is None:
            raise UserError("no joint_states have come yet; start the arm first")
        q1, q2, v1, v2 = self._state
        if self.now is None:
            return Waypoint(position=(q1, q2), velocity=(v1, v2), acceleration=(0.0, 0.0))

        # A plant may wrap its angles, so move the reference to the turn that the plant reports.
        r1, r2 = self.now.position
        r1 += math.tau * round((q1 - r1) / math.tau)
        r2 += math.tau * round((q2 - r2) / math.tau)
        return self.now._replace(position=(r1, r2))
