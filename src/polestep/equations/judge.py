"""Judge a function that gives accelerations.

The right answers come from `CartPole` and `Arm`, which the tests hold against the derivation.
"""

from dataclasses import dataclass, field

from polestep.equations import swing, trials
from polestep.equations.conventions import Reading
from polestep.equations.diagnosis import Diagnosis
from polestep.equations.rigs import Rig
from polestep.equations.trials import Accel
from polestep.numerics.plant import Array

# How much nearer each convention must bring wrong equations before they are read under it.
DOUBT = 0.05


@dataclass(frozen=True, kw_only=True)
class Example:
    """One call, and what it gives."""

    arguments: list[str]
    theirs: list[float]
    right: list[float]


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What the checker found. For wrong equations, the conventions are the nearest ones."""

    conventions: list[str]  # by name
    conserves_free: bool = True
    conserves_driven: bool = True
    accelerations: list[int] = field(default_factory=list)  # the wrong ones
    parts: list[str] = field(default_factory=list)
    example: Example | None = None
    hints: list[str] = field(default_factory=list)
    swings: list[swing.Comparison] = field(default_factory=list)

    @property
    def right(self) -> bool:
        return not self.accelerations


def judge(rig: Rig, function: Accel, *, swings: bool = False) -> Verdict:
    """Judge `function`. With `swings`, also simulate it beside the right equations."""

    def in_order(order: tuple[int, ...]) -> Accel:
        return lambda state, effort, model: function([state[k] for k in order], effort, model)

    orders = dict.fromkeys(reading.order for reading in rig.readings)
    tables = {order: trials.answers(rig, in_order(order)) for order in orders}
    reading = _nearest(rig, tables)
    accel = in_order(reading.order)
    found = Diagnosis(rig, reading, accel, tables[reading.order])
    names = [convention.name for convention in reading.conventions]
    compared = swing.compare(rig, reading, accel) if swings else []
    if not found.accelerations():
        return Verdict(conventions=names, swings=compared)
    call = found.example()
    return Verdict(
        conventions=names,
        conserves_free=found.conserves_energy(driven=False),
        conserves_driven=found.conserves_energy(driven=True),
        accelerations=found.accelerations(),
        parts=found.parts(),
        example=Example(
            arguments=rig.arguments([call.state[k] for k in reading.order], *call[1:]),
            theirs=accel(*call).tolist(),
            right=reading.accel(*call).tolist(),
        ),
        hints=found.hints(),
        swings=compared,
    )


def _nearest(rig: Rig, tables: dict[tuple[int, ...], Array]) -> Reading:
    """Return the reading that gives all the same answers, or else the most alike."""
    pairs = {r: (tables[r.order], trials.right_answers(rig, r)) for r in rig.readings}
    for reading, pair in pairs.items():
        if not trials.differs(*pair).any():
            return reading
    return min(pairs, key=lambda r: trials.distance(*pairs[r]) + DOUBT * len(r.conventions))
