"""The parameters of `mechanism_sim` and `mechanism_lqr`. Most follow from the URDF."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from polestep.control.settings import FeedbackSettings
from polestep.mechanism.model import Mechanism, bodies
from polestep.mechanism.regulator import natural_weights
from polestep.mechanism.scaled_system import ScaledSystem, scaled_system
from polestep.numerics.arrays import Pair, State
from polestep.settings.fields import SettingError, WithDerived, setting
from polestep.simulation.settings import LoopSettings, SimSettings
from polestep.simulation.urdf.files import xacro_arguments

_TYPED = 0.01  # rad or m by which a typed position may be past a limit, as π is past 3.14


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
        return tuple(body.travel for body in bodies(self.model))

    def _derive(self) -> None:
        arguments = xacro_arguments(self.xacro_args)
        vars(self)["model"] = Mechanism.from_urdf(
            self.urdf, self.motors, gravity=self.gravity, xacro_args=arguments
        )
        super()._derive()

    def _derived_values(self) -> dict[str, Any]:
        return {"motors": self.model.motors, "effort_limits": self._limits()}

    def _limits(self) -> tuple[float, ...]:
        """Return the limits that were given, or else the URDF's."""
        motors = self.model.motors
        if self.effort_limits is not None:
            _check_count("effort_limits", self.effort_limits, motors)
            return self.effort_limits
        limits = {body.joint: body.effort_limit for body in bodies(self.model)}
        if unlimited := [motor for motor in motors if not limits[motor]]:
            raise SettingError(
                "effort_limits",
                f"is needed, since the URDF gives the motor of {unlimited[0]} no <limit effort>. "
                f"List one for each of: {', '.join(motors)}",
            )
        return tuple(limits[motor] for motor in motors)

    def _whole_state(self, key: str) -> State:
        """Return a parameter that lists the positions, and may list the velocities."""
        joints, given = self.model.joints, getattr(self, key)
        if len(given) not in (len(joints), 2 * len(joints)):
            raise SettingError(
                key,
                f"has {len(given)} numbers, but needs the position of each of {', '.join(joints)}, "
                "and may then have each velocity",
            )
        for joint, position, (low, high) in zip(joints, given, self.travel_limits, strict=False):
            if not low - _TYPED <= position <= high + _TYPED:
                raise SettingError(
                    key, f"has {joint} at {position:g}; keep it within {low:g} to {high:g}"
                )
        pose = np.clip(given[: len(joints)], *np.transpose(self.travel_limits))
        return (*pose.tolist(), *(given[len(joints) :] or [0.0] * len(joints)))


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

    def _derived_values(self) -> dict[str, Any]:
        model, joints = self.model, self.model.joints
        pose = (model.hanging if self.start == "hanging" else model.upright)[: len(joints)]
        errors = [0.0 if joint in model.sliding_joints else self.start_error for joint in joints]
        pose = np.clip(np.add(pose, errors), *np.transpose(self.travel_limits)).tolist()
        return super()._derived_values() | {"initial_state": (*pose, *[0.0] * len(joints))}

    def _check(self) -> None:
        if (state := self._whole_state("initial_state")) != self.initial_state:
            vars(self)["initial_state"] = state
        super()._check()


@dataclass(frozen=True, kw_only=True)
class MechanismLqrSettings(MechanismLoop, FeedbackSettings):
    """The mechanism's controller. Its URDF is what it believes of the plant."""

    goal: State = setting(None, "The positions to balance at", low=-1e3, high=1e3, live=True)
    q: tuple[float, ...] = setting(
        None, "Cost of each position, then each velocity, squared", low=0, live=True
    )
    r: tuple[float, ...] = setting(None, "Cost of each effort squared", above=0, live=True)
    lockstep: bool = setting(False, "The plant waits for each command, and so for a plan")

    @property
    def system(self) -> ScaledSystem:
        """All that the designs depend on."""
        return scaled_system(self.model, self._limits(), self.rate)

    machine = system

    @property
    def first_target(self) -> tuple[float, ...]:
        """The positions in `goal`."""
        return self._whole_state("goal")[: len(self.model.joints)]

    def _derived_values(self) -> dict[str, Any]:
        weights = natural_weights(self.system)._asdict()
        return super()._derived_values() | {"goal": self.model.upright, **weights}

    def _check(self) -> None:
        joints = self.model.joints
        if any(self._whole_state("goal")[len(joints) :]):
            raise SettingError("goal", "has a velocity, but must be at rest; list the positions")
        _check_count("q", self.q, (*joints, *(f"the velocity of {joint}" for joint in joints)))
        _check_count("r", self.r, self.model.motors)


def _check_count(key: str, values: tuple[float, ...], names: tuple[str, ...]) -> None:
    if len(values) != len(names):
        raise SettingError(key, f"must have one number for each of: {', '.join(names)}")
