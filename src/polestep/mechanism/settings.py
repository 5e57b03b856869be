"""The parameters of `mechanism_sim` and `mechanism_lqr`. Most follow from the URDF."""

from dataclasses import dataclass, field

import numpy as np

from polestep.control.settings import FeedbackSettings
from polestep.mechanism.goal_checks import TYPING_ERROR
from polestep.mechanism.model import Mechanism, bodies
from polestep.mechanism.regulator import natural_weights
from polestep.mechanism.scaled_system import ScaledSystem, scaled_system
from polestep.numerics.arrays import Pair, State, Vector
from polestep.settings.conversion import SettingError
from polestep.settings.fields import WithDerived, setting
from polestep.simulation.settings import LoopSettings, SimSettings
from polestep.simulation.urdf.files import xacro_arguments


@dataclass(frozen=True, kw_only=True)
class MechanismLoop(WithDerived, LoopSettings):
    """What the plant and the controller both know."""

    model: Mechanism = field(init=False)
    urdf: str = setting("acrobot", "A URDF or xacro file, or a shipped one's name", is_file=True)
    xacro_args: str = setting("", "Arguments of the xacro, as NAME:=VALUE NAME:=VALUE")
    gravity: float = setting(9.81, "Acceleration of gravity", "m/s²", low=0, high=100)
    motors: tuple[str, ...] = setting(None, "The driven joints")
    effort_limits: tuple[float, ...] = setting(
        None, "Largest effort of each motor, from the root outwards", "N or N·m", above=0, high=1e9
    )

    @property
    def travel_limits(self) -> tuple[Pair, ...]:
        """Each joint's lowest and highest position, in rad or m."""
        return tuple(body.travel for body in bodies(self.model))

    def _derive(self) -> None:
        arguments = xacro_arguments(self.xacro_args)
        vars(self)["model"] = Mechanism.from_urdf(
            self.urdf, self.motors, gravity=self.gravity, xacro_args=arguments
        )
        super()._derive()

    def _derived_values(self) -> dict[str, object]:
        return {"motors": self.model.motors, "effort_limits": self._limits()}

    def _limits(self) -> tuple[float, ...]:
        """Return the limits that were given, or else the URDF's."""
        motors = self.model.motors
        if self.effort_limits is not None:
            _check_count("effort_limits", self.effort_limits, motors)
            return self.effort_limits
        limits = {body.joint: body.effort_limit for body in bodies(self.model)}
        for motor in motors:
            if limits[motor] == 0:
                raise SettingError(
                    "effort_limits",
                    f"is needed, since the URDF gives the motor of {motor} no <limit effort>. "
                    f"List one for each of: {', '.join(motors)}",
                )
        return tuple(limits[motor] for motor in motors)

    def _whole_state(self, key: str, given: tuple[float, ...]) -> State:
        """Check the value of the parameter `key`, and return it as a state.

        It lists the positions, and may then list the velocities.
        """
        joints = self.model.joints
        if len(given) not in (len(joints), 2 * len(joints)):
            raise SettingError(
                key,
                f"has {len(given)} numbers, but needs the position of each of {', '.join(joints)}, "
                "and may then have each velocity",
            )
        for joint, position, (low, high) in zip(joints, given, self.travel_limits, strict=False):
            if not low - TYPING_ERROR <= position <= high + TYPING_ERROR:
                raise SettingError(
                    key, f"has {joint} at {position:g}; keep it within {low:g} to {high:g}"
                )
        positions = self._within_limits(given[: len(joints)])
        if len(given) == len(joints):
            return positions + (0.0,) * len(joints)
        return positions + tuple(given[len(joints) :])

    def _within_limits(self, pose: Vector) -> tuple[float, ...]:
        low, high = np.transpose(self.travel_limits)
        return tuple(np.clip(pose, low, high).tolist())


@dataclass(frozen=True, kw_only=True)
class MechanismSimSettings(MechanismLoop, SimSettings):
    """The simulated mechanism."""

    initial_state: State = setting(
        None, "Positions, and perhaps then velocities, at the start", low=-1e3, high=1e3
    )
    start: str = setting(
        "hanging", "Where to start with no initial_state", choices=("hanging", "upright")
    )
    start_error: float = setting(
        0.0, "What to add there to each angle", "rad", low=-3.15, high=3.15
    )
    motor_gain: float = setting(1.0, "The effort that a motor gives for 1 asked", low=0, high=10)

    def _derived_values(self) -> dict[str, object]:
        model = self.model
        joints = model.joints
        equilibrium = model.hanging if self.start == "hanging" else model.upright
        errors = [0.0 if joint in model.sliding_joints else self.start_error for joint in joints]
        positions = self._within_limits(np.add(equilibrium[: len(joints)], errors))
        velocities = (0.0,) * len(joints)
        return super()._derived_values() | {"initial_state": positions + velocities}

    def _check(self) -> None:
        state = self._whole_state("initial_state", self.initial_state)
        if state != self.initial_state:
            vars(self)["initial_state"] = state
        super()._check()


@dataclass(frozen=True, kw_only=True)
class MechanismLqrSettings(MechanismLoop, FeedbackSettings):
    """The mechanism's controller. Its URDF is its model of the plant, and may differ from it."""

    goal: State = setting(None, "The positions to balance at", low=-1e3, high=1e3, live=True)
    q: tuple[float, ...] = setting(
        None, "Cost of each position, then each velocity, squared", low=0, live=True
    )
    r: tuple[float, ...] = setting(None, "Cost of each effort squared", above=0, live=True)
    lockstep: bool = setting(False, "The plant waits for each command, and so for a plan")

    @property
    def system(self) -> ScaledSystem:
        """The model with its effort limits and its rate."""
        return scaled_system(self.model, self._limits(), self.rate)

    @property
    def first_target(self) -> tuple[float, ...]:
        """The positions in `goal`."""
        return self._whole_state("goal", self.goal)[: len(self.model.joints)]

    def _derived_values(self) -> dict[str, object]:
        weights = natural_weights(self.system)
        derived = {"goal": self.model.upright, "q": weights.q, "r": weights.r}
        return super()._derived_values() | derived

    def _check(self) -> None:
        joints = self.model.joints
        velocities = self._whole_state("goal", self.goal)[len(joints) :]
        if any(velocities):
            raise SettingError("goal", "has a velocity, but must be at rest; list the positions")
        velocity_names = tuple(f"the velocity of {joint}" for joint in joints)
        _check_count("q", self.q, joints + velocity_names)
        _check_count("r", self.r, self.model.motors)


def _check_count(key: str, values: tuple[float, ...], names: tuple[str, ...]) -> None:
    if len(values) != len(names):
        raise SettingError(key, f"must have one number for each of: {', '.join(names)}")
