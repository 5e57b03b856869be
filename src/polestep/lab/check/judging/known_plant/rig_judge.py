"""Judge a function that reads its numbers from a model.

The right answers come from the rig's own model, which the tests hold against the derivation.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from polestep.lab.check.errors import CannotRun
from polestep.lab.check.judging import energy_runs as swing
from polestep.lab.check.judging.known_plant import trials
from polestep.lab.check.judging.known_plant.conventions import LINEAR, Interpretation
from polestep.lab.check.judging.known_plant.rig_diagnosis import Diagnosis
from polestep.lab.check.judging.known_plant.trials import Accel
from polestep.lab.check.machines.spec import CheckSpec
from polestep.lab.check.reporting.report import Example, Findings
from polestep.numerics.arrays import Array, Vector

# How much nearer each convention must bring wrong equations before they are read under it.
DOUBT = 0.05
_SWING_EFFORT = (2.0, 0.5)


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """What the checker found. For wrong equations, the conventions are the nearest ones."""

    conventions: list[str]  # by name
    zero: str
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


def judge(spec: CheckSpec, function: Accel, *, zero: str = "", swings: bool = False) -> Verdict:
    """Judge `function`, with its angles from `zero` if that is given.

    With `swings`, also simulate it beside the right equations.
    """

    def in_order(order: tuple[int, ...]) -> Accel:
        return lambda state, effort, model: function([state[k] for k in order], effort, model)

    orders = dict.fromkeys(interpretation.order for interpretation in spec.interpretations)
    tables = {order: trials.answers(spec, in_order(order)) for order in orders}
    interpretation = _nearest(spec, tables, zero, _is_linear(spec, function))
    accel = in_order(interpretation.order)
    found = Diagnosis(spec, interpretation, accel, tables[interpretation.order])
    names = [convention.name for convention in interpretation.conventions]
    compared = _swings(spec, interpretation, accel) if swings else []
    zero = spec.zero_of(interpretation)
    if not found.accelerations():
        return Verdict(conventions=names, zero=zero, swings=compared)
    call = found.example()
    return Verdict(
        conventions=names,
        zero=zero,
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


def with_the_fields_that_it_reads(spec: CheckSpec, function: Accel) -> CheckSpec:
    """Return a spec whose models also vary each optional field that the function depends on."""
    state, effort, model = trials.trials(spec)[trials.REPEATS][trials.WHOLE]
    usual = function(state, effort, model)
    read = {
        name: values
        for name, values in spec.optional.items()
        if not np.array_equal(function(state, effort, replace(model, **{name: values[0]})), usual)
    }
    models = [
        replace(model, **{name: values[k] for name, values in read.items()})
        for k, model in enumerate(spec.models)
    ]
    return replace(spec, models=tuple(models), also_varied=tuple(read)) if read else spec


def findings(spec: CheckSpec, verdict: Verdict, zero_is_stated: bool = False) -> Findings:
    """Put a verdict into words."""
    every = [LINEAR, *(convention for choice in spec.choices for convention in choice)]
    conventions = [c for c in every if c.name in verdict.conventions]
    is_linear = LINEAR in conventions
    rows = [] if is_linear else [("Energy", _energy(verdict))]
    if verdict.right:
        tried = f"{len(trials.trials(spec))} poses, over {len(spec.models)} sets of parameters"
        rows += [("Derivation", f"agrees at all {tried}")]
        for convention in conventions:
            unless = (
                f" (if you did not mean that, {convention.unless})" if convention.unless else ""
            )
            rows += [("Convention", convention.text + unless)]
        headline = "right, as a linearisation" if is_linear else "right"
        if any(convention is not LINEAR for convention in conventions):
            headline += ", under another convention"
        if not zero_is_stated:
            headline += f", {spec.zeros[verdict.zero].condition}"
        lead = spec.zero_sentence(verdict.zero, zero_is_stated)
        return Findings(headline, lead, rows, None, verdict.swings)
    stated = f" with --zero {verdict.zero}" if zero_is_stated else ""
    rows += [("Derivation", f"disagrees, under every convention tried{stated}")]
    rows += [("Read as if", convention.text) for convention in conventions]
    rows += [("Wrong", " and ".join(spec.accelerations[k] for k in verdict.accelerations))]
    rows += [("Part", ", ".join(verdict.parts))]
    rows += [("Hint", hint) for hint in verdict.hints]
    return Findings("wrong", "", rows, verdict.example, verdict.swings)


def _energy(verdict: Verdict) -> str:
    if not verdict.conserves_free:
        return "not conserved: it changes with no effort applied"
    if not verdict.conserves_driven:
        return "conserved with no effort, but under one its change is not the work put in"
    if not verdict.right:
        return "conserved, but only because the faulty terms do no work"
    return "conserved: it changes only by the work put in"


def _is_linear(spec: CheckSpec, function: Accel) -> bool:
    state, effort, model = trials.trials(spec)[trials.REPEATS][trials.WHOLE]
    near, middle, far = (
        function([share * x for x in state], [share * u for u in effort], model)
        for share in (0.5, 0.75, 1)
    )
    return np.allclose(near + far, 2 * middle) and not np.allclose(near, far)


def _swings(
    spec: CheckSpec, interpretation: Interpretation, accel: Accel
) -> list[swing.Comparison]:
    """Compare the two without friction."""
    model = replace(spec.models[0], **{name: 0.0 for name in spec.optional if "friction" in name})
    start = (*swing.START[:2], 0.0, 0.0)

    def energy_less_work(state: Vector, effort: Vector) -> float:
        moved = (interpretation.ours(state) - interpretation.ours(start))[: len(effort)]
        return interpretation.energy(state, model) - float(moved @ effort)

    return swing.compare(
        lambda state, effort: accel(state, effort, model),
        lambda state, effort: interpretation.accel(state, effort, model),
        energy_less_work,
        _SWING_EFFORT[: len(spec.efforts)],
    )


def _nearest(
    spec: CheckSpec, tables: dict[tuple[int, ...], Array], zero: str, is_linear: bool
) -> Interpretation:
    """Return the interpretation that gives all the same answers, or else the most alike."""
    among = spec.linear_interpretations if is_linear else spec.interpretations
    allowed = [each for each in among if zero in ("", spec.zero_of(each))]
    if not allowed:
        raise CannotRun(f"--zero {zero} is only for equations that keep their own constants")
    pairs = {r: (tables[r.order], trials.right_answers(spec, r)) for r in allowed}
    for interpretation, pair in pairs.items():
        if not trials.differs(*pair).any():
            return interpretation
    return min(pairs, key=lambda r: trials.distance(*pairs[r]) + DOUBT * len(r.conventions))
