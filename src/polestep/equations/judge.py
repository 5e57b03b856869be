"""Judge a function that gives accelerations.

The right answers come from the rig's own model, which the tests hold against the derivation.
"""

from dataclasses import dataclass, field

from polestep.equations import swing, trials
from polestep.equations.conventions import Interpretation
from polestep.equations.diagnosis import Diagnosis
from polestep.equations.spec import CheckSpec
from polestep.equations.trials import Accel
from polestep.numerics.arrays import Array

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


def judge(spec: CheckSpec, function: Accel, *, swings: bool = False) -> Verdict:
    """Judge `function`. With `swings`, also simulate it beside the right equations."""

    def in_order(order: tuple[int, ...]) -> Accel:
        return lambda state, effort, model: function([state[k] for k in order], effort, model)

    orders = dict.fromkeys(interpretation.order for interpretation in spec.interpretations)
    tables = {order: trials.answers(spec, in_order(order)) for order in orders}
    interpretation = _nearest(spec, tables)
    accel = in_order(interpretation.order)
    found = Diagnosis(spec, interpretation, accel, tables[interpretation.order])
    names = [convention.name for convention in interpretation.conventions]
    compared = swing.compare(spec, interpretation, accel) if swings else []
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
            arguments=spec.arguments([call.state[k] for k in interpretation.order], *call[1:]),
            theirs=accel(*call).tolist(),
            right=interpretation.accel(*call).tolist(),
        ),
        hints=found.hints(),
        swings=compared,
    )


def _nearest(spec: CheckSpec, tables: dict[tuple[int, ...], Array]) -> Interpretation:
    """Return the interpretation that gives all the same answers, or else the most alike."""
    pairs = {r: (tables[r.order], trials.right_answers(spec, r)) for r in spec.interpretations}
    for interpretation, pair in pairs.items():
        if not trials.differs(*pair).any():
            return interpretation
    return min(pairs, key=lambda r: trials.distance(*pairs[r]) + DOUBT * len(r.conventions))
