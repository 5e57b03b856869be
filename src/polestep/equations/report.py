"""Put a verdict into words."""

import textwrap

from polestep.equations import trials
from polestep.equations.judge import Verdict
from polestep.equations.spec import CheckSpec


def report(spec: CheckSpec, verdict: Verdict, name: str) -> str:
    """Return what `polestep check` prints about the file `name`."""
    conventions = [c for choice in spec.choices for c in choice if c.name in verdict.conventions]
    rows = [("Energy", _energy(verdict))]
    if verdict.right:
        headline = "right, under another convention" if conventions else "right"
        tried = f"{len(trials.trials(spec))} poses, over {len(spec.models)} sets of parameters"
        rows += [("Derivation", f"agrees at all {tried}")]
        for convention in conventions:
            unless = f" (if you did not mean that, {convention.unless})" * bool(convention.unless)
            rows += [("Convention", convention.text + unless)]
    else:
        headline = "wrong"
        rows += [("Derivation", "disagrees, under every convention tried")]
        rows += [("Read as if", convention.text) for convention in conventions]
        rows += [("Wrong", " and ".join(spec.accelerations[k] for k in verdict.accelerations))]
        rows += [("Part", ", ".join(verdict.parts))]
        rows += [("Hint", hint) for hint in verdict.hints]
    lines = [f"{name}: {headline}", ""]
    for label, text in rows:
        lines += textwrap.wrap(text, 96, initial_indent=f"{label:12}", subsequent_indent=" " * 12)
    if example := verdict.example:
        lines += ["", "For example, with", *(f"    {line}" for line in example.arguments)]
        lines += ["the accelerations are"]
        values = zip(spec.accelerations, example.theirs, example.right, spec.units, strict=True)
        for symbol, theirs, right, unit in values:
            lines += [f"    {symbol}  yours {_value(theirs)}  right {_value(right)}  {unit}"]
    return "\n".join(lines)


def _value(number: float) -> str:
    return f"{round(number, 9) + 0.0:<12.7g}"  # no -0, and no 1e-16


def _energy(verdict: Verdict) -> str:
    if not verdict.conserves_free:
        return "not conserved: it changes with no effort applied"
    if not verdict.conserves_driven:
        return "conserved with no effort, but under one its change is not the work put in"
    if not verdict.right:
        return "conserved, but only because the faulty terms do no work"
    return "conserved: it changes only by the work put in"
