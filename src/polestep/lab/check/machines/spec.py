"""What the checker needs to know of a rig: its names, its trial parameters and its conventions."""

import dataclasses
import itertools
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from polestep.lab.base_parameters.terms import Family
from polestep.lab.check.judging.known_plant.conventions import LINEAR, Convention, Interpretation
from polestep.numerics.arrays import Vector
from polestep.settings.fields import specs
from polestep.simulation.plant import Plant


class Size(NamedTuple):
    """Of the machine whose equations are looked for."""

    joints: int
    driven: tuple[int, ...]  # the joints that have a motor

    @property
    def motors(self) -> int:
        """The count of the motors."""
        return len(self.driven)


class Zero(NamedTuple):
    """A pose at which an author's angles may be 0."""

    condition: str  # for a verdict's first line
    fact: str  # what the machine does there
    slip: str = ""  # which gives exactly the equations of this zero


@dataclass(frozen=True, kw_only=True, eq=False)
class CheckSpec:
    """A rig to check equations for."""

    name: str
    address: str  # as module:NAME, by which the checker's own process imports this object
    about: str
    state: tuple[str, ...]
    efforts: tuple[str, ...]
    accelerations: tuple[str, str]
    units: tuple[str, str]
    # No two values are alike and none is 1, so that no slip cancels. Friction is 0.
    models: tuple[Plant, ...]
    choices: tuple[tuple[Convention, ...], ...]  # an interpretation takes at most one from each
    # Fields that a function need not read. If it does, each of the models gets one of these values.
    optional: Mapping[str, tuple[float, ...]]
    also_varied: tuple[str, ...] = ()
    family: Family  # for equations that keep their own constants
    zeros: Mapping[str, Zero]  # by the names that `--zero` takes, ours first

    @property
    def size(self) -> Size:
        """The rig's joints and motors."""
        return Size(2, driven=self.family.drives[0])

    @cached_property
    def interpretations(self) -> list[Interpretation]:
        """Every mix of conventions, beginning with none."""
        mixes = itertools.product(*((None, *choice) for choice in self.choices))
        return [Interpretation(tuple(filter(None, mix))) for mix in mixes]

    @cached_property
    def linear_interpretations(self) -> list[Interpretation]:
        """The same, each linearised."""
        return [Interpretation((LINEAR, *each.conventions)) for each in self.interpretations]

    @cached_property
    def fields(self) -> list[str]:
        """The fields that the check varies."""
        names = (field.name for field in dataclasses.fields(self.models[0]))
        # Static friction acts only at rest, so nobody's equations need it.
        needed = [name for name in names if name not in self.optional and "stiction" not in name]
        return [*needed, *self.also_varied]

    def zero_of(self, interpretation: Interpretation) -> str:
        """Return the name of the pose from which an interpretation measures its angles."""
        named = (convention.zero_name for convention in interpretation.conventions)
        return next(filter(None, named), next(iter(self.zeros)))

    def zero_sentence(self, zero: str, is_stated: bool) -> str:
        """Say what the machine does at the angle 0, since reversed gravity only moves that."""
        _, fact, slip = self.zeros[zero]
        return fact if is_stated else f"{fact} {slip}".strip()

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
