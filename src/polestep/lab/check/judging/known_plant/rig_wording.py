"""Put into words the verdict on a function accel(state, effort, model)."""

from polestep.lab.check.judging.known_plant.conventions import LINEAR, Convention
from polestep.lab.check.judging.known_plant.rig_judge import Verdict
from polestep.lab.check.judging.known_plant.rig_samples import trial_states
from polestep.lab.check.machines.spec import CheckSpec
from polestep.lab.check.reporting.report import Findings, Row


def rig_findings(spec: CheckSpec, verdict: Verdict, zero_is_stated: bool = False) -> Findings:
    """Return the report's contents. `zero_is_stated` says that the user gave `--zero`."""
    known = [LINEAR]
    for choice in spec.choices:
        known += choice
    conventions = [each for each in known if each.name in verdict.conventions]

    rows: list[Row] = []
    if LINEAR not in conventions:
        rows.append(("Energy", _energy(verdict)))
    if not verdict.right:
        rows += _faults(spec, verdict, conventions, zero_is_stated)
        return Findings("wrong", "", rows, verdict.example, verdict.swings)

    poses = sum(states.q.shape[1] for states in trial_states(spec))
    tried = f"{poses} poses, over {len(spec.models)} sets of parameters"
    rows.append(("Derivation", f"agrees at all {tried}"))
    for convention in conventions:
        text = convention.text
        if convention.slip:
            text += f" (if you did not mean that, {convention.slip})"
        rows.append(("Convention", text))

    headline = ["right"]
    if LINEAR in conventions:
        headline.append("as a linearisation")
    if any(convention is not LINEAR for convention in conventions):
        headline.append("under another convention")
    if not zero_is_stated:
        headline.append(spec.zeros[verdict.zero].condition)
    lead = spec.zero_sentence(verdict.zero, zero_is_stated)
    return Findings(", ".join(headline), lead, rows, None, verdict.swings)


def _faults(
    spec: CheckSpec, verdict: Verdict, conventions: list[Convention], zero_is_stated: bool
) -> list[Row]:
    disagrees = "disagrees, under every convention tried"
    if zero_is_stated:
        disagrees += f" with --zero {verdict.zero}"
    wrong = [spec.accelerations[joint] for joint in verdict.accelerations]
    rows = [("Derivation", disagrees)]
    rows += [("Read as if", convention.text) for convention in conventions]
    rows.append(("Wrong", " and ".join(wrong)))
    rows.append(("Part", ", ".join(verdict.parts)))
    rows += [("Hint", hint) for hint in verdict.hints]
    return rows


def _energy(verdict: Verdict) -> str:
    if not verdict.conserves_free:
        return "not conserved: it changes with no effort applied"
    if not verdict.conserves_driven:
        return "conserved with no effort, but under one its change is not the work put in"
    if not verdict.right:
        return "conserved, but only because the faulty terms do no work"
    return "conserved: it changes only by the work put in"
