"""What the checker knows of each rig: its names, its trial parameters and its conventions."""

import dataclasses
import itertools
from dataclasses import dataclass
from functools import cached_property

from polestep.arm import Arm
from polestep.cartpole import CartPole
from polestep.equations import conventions
from polestep.equations.conventions import Convention, Reading
from polestep.numerics.plant import Plant, Vector
from polestep.settings import specs


@dataclass(frozen=True, kw_only=True, eq=False)
class Rig:
    """A rig to check equations for."""

    name: str
    about: str
    state: tuple[str, ...]
    efforts: tuple[str, ...]
    accelerations: tuple[str, str]
    units: tuple[str, str]
    # No two values are alike and none is 1, so that no slip cancels. Friction is 0.
    models: tuple[Plant, ...]
    choices: tuple[tuple[Convention, ...], ...]  # a reading takes at most one from each

    @cached_property
    def readings(self) -> list[Reading]:
        """Every mix of conventions, beginning with none."""
        mixes = itertools.product(*((None, *choice) for choice in self.choices))
        return [Reading(tuple(filter(None, mix))) for mix in mixes]

    @cached_property
    def fields(self) -> list[str]:
        """The model's fields, without those of friction."""
        return [f.name for f in dataclasses.fields(self.models[0]) if "friction" not in f.name]

    def arguments(self, state: Vector, effort: Vector, model: Plant) -> list[str]:
        """Write a call's arguments as Python."""
        efforts = ", ".join(f"{value:g}" for value in effort)
        values = ", ".join(f"{name}={getattr(model, name):g}" for name in self.fields)
        return [
            f"state = ({', '.join(f'{value:g}' for value in state)})",
            f"effort = {efforts if len(effort) == 1 else f'({efforts})'}",
            f"model = {type(model).__name__}({values})",
        ]

    def template(self) -> str:
        """Return a file for the user to fill in."""
        known = specs(type(self.models[0]))
        lines = [
            f'"""My equations. Judge them with: polestep check {self.name} THIS_FILE',
            "",
            self.about,
            '"""',
            "",
            "from math import cos, sin",
            "",
            "",
            "def accel(state, effort, model):",
            '    """Return the two accelerations, in SI units and radians, with no friction."""',
            f"    {', '.join(self.state)} = state",
            f"    {', '.join(self.efforts)} = effort",
            *(f"    {name} = model.{name}  # {known[name].description}" for name in self.fields),
            "",
            *(f"    {name}_ddot = 0.0  # your equation here" for name in self.state[:2]),
            f"    return {', '.join(f'{name}_ddot' for name in self.state[:2])}",
        ]
        return "\n".join(lines) + "\n"


CARTPOLE = Rig(
    name="cartpole",
    about="theta is 0 upright, and positive when the pole leans to +x. The force acts along +x.",
    state=("x", "theta", "x_dot", "theta_dot"),
    efforts=("force",),
    accelerations=("ẍ", "θ̈"),
    units=("m/s²", "rad/s²"),
    models=(
        CartPole(cart_mass=1.3, pole_mass=0.4, pole_length=0.7, gravity=9.81),
        CartPole(cart_mass=0.9, pole_mass=1.7, pole_length=2.3, gravity=3.71),
        CartPole(cart_mass=4.1, pole_mass=0.23, pole_length=0.37, gravity=11.2),
    ),
    choices=(conventions.POLES, conventions.POLE_ANGLES, (conventions.INTERLEAVED,)),
)
ARM = Rig(
    name="arm",
    about="q1 is the upper link's angle above the horizontal, q2 the forearm's from that link.\n"
    "tau1 and tau2 are the torques of the motors in the shoulder and in the elbow.",
    state=("q1", "q2", "q1_dot", "q2_dot"),
    efforts=("tau1", "tau2"),
    accelerations=("q̈1", "q̈2"),
    units=("rad/s²", "rad/s²"),
    models=(  # each i exceeds m lg², so that it can also be read as taken about the joint
        Arm(m1=1.3, m2=0.7, l1=0.6, l2=0.45, lg1=0.23, lg2=0.17, i1=0.11, i2=0.04, gravity=9.81),
        Arm(m1=0.9, m2=2.1, l1=1.2, l2=1.7, lg1=0.41, lg2=0.73, i1=0.29, i2=1.9, gravity=3.71),
        Arm(m1=3.1, m2=1.4, l1=0.33, l2=0.5, lg1=0.19, lg2=0.28, i1=0.16, i2=0.13, gravity=11.2),
    ),
    choices=(
        conventions.LINKS,
        conventions.ARM_ZEROS,
        (conventions.ABSOLUTE,),
        (conventions.INTERLEAVED,),
    ),
)
RIGS = {rig.name: rig for rig in (CARTPOLE, ARM)}
