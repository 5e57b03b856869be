"""Say what a fit found, in words."""

import math
from collections.abc import Sequence

import numpy as np

from polestep.lab.identify.estimate import SURE
from polestep.lab.identify.flaws import flaw_name
from polestep.lab.identify.identify import Identified
from polestep.lab.identify.logs import Log
from polestep.lab.identify.motion import STEP
from polestep.lab.identify.prediction import WINDOW, Prediction
from polestep.lab.identify.spec import FitSpec
from polestep.numerics.arrays import Array
from polestep.settings.errors import one_line
from polestep.settings.fields import derived_keys, specs
from polestep.simulation.plant import Plant

_SHARP = 0.005  # a standard deviation against its value, so that the value is good to 2 %
_LEAST_DELAY = 0.001  # s; smaller flaws are not worth a line
_LEAST_SHIFT = 0.005  # rad, or a share of the scale
_LEAST_EFFORT = 0.005  # of the largest
_LARGE_SHIFT = 0.1  # from this, the log has another zero or unit than ours


def format_fit(spec: FitSpec, start: Plant, logs: Sequence[Log], result: Identified) -> str:
    """Return how the logs were read, the values with their uncertainty, and the errors."""
    parts = [
        other_conventions(spec, logs, result),
        _values(spec, start, result),
        _flaws(spec, logs, result),
        _fields(spec, start, result),
        _errors(spec, logs, result),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def other_conventions(spec: FitSpec, logs: Sequence[Log], result: Identified) -> list[str]:
    """Return lines on the signs, zeros and units in which the logs differ from ours, if any."""
    found = result.convention.differences(result.model.joints)
    found += [text for size, text in _shifts(spec, logs, result) if size >= _LARGE_SHIFT]
    if not found:
        return []
    return [
        "The logs do not have our signs, zeros and units. They fit, and were read, like this:",
        *(f"  {text}" for text in found),
        "The model has ours, so convert your machine's signals before a controller gets them.",
    ]


def _values(spec: FitSpec, start: Plant, result: Identified) -> list[str]:
    values, spreads = result.estimate.values, result.estimate.spreads
    labels = dict(spec.unknowns)
    labels |= {name: (name, specs(type(start))[name].unit) for name in spec.frictions}
    sharp: list[str] = []
    rough: list[str] = []
    following, as_given = [], []
    for name, (label, unit) in labels.items():
        if name not in spreads:
            as_given.append(label)
        elif name in spec.unknowns and spreads[name] > 3 * values[name]:
            following.append(label)
        else:
            rows = sharp if spreads[name] <= _SHARP * values[name] else rough
            rows.append(f"  {label:<14}{values[name]:.5g} ± {spreads[name]:.2g} {unit}")
    lines = []
    if sharp:
        lines += ["Determined, with one standard deviation", *sharp]
    if rough:
        lines += ["Only roughly determined, with one standard deviation", *rough]
    if as_given:
        lines.append(f"Not determined by these logs, and left as given: {', '.join(as_given)}")
    if following:
        lines.append(f"Not determined either, but set to suit the rest: {', '.join(following)}")
    for j, joint in enumerate(start.joints):
        if j not in result.estimate.moving_joints:
            lines.append(f"The {joint} hardly moves in the logs.")
    if not any(motion.effort.any() for motion in result.motions):
        lines.append("No effort acts in the logs, so the masses are known only against each other.")
    return lines


def _sure_flaw(result: Identified, name: str, least: float) -> float:
    """Return a flaw if it is surely there and large enough to matter, and otherwise 0."""
    value, spread = result.estimate.values.get(name, 0.0), result.estimate.spreads.get(name, 0.0)
    return value if abs(value) > max(SURE * spread, least) else 0.0


def _in_log(logs: Sequence[Log], index: int) -> str:
    return f" in {one_line(logs[index].name)}" if len(logs) > 1 else ""


def _shifts(spec: FitSpec, logs: Sequence[Log], result: Identified) -> list[tuple[float, str]]:
    """Return the size of each error in a zero or a scale, with its words."""
    found = []
    for log in range(len(logs)):
        for j, joint in enumerate(result.model.joints):
            if shift := _sure_flaw(result, flaw_name("shift", log, j), _LEAST_SHIFT):
                if spec.sliding[j]:
                    text = f"must be multiplied by {math.exp(shift):.3g}"
                else:
                    text = f"has its zero off by {-math.degrees(shift):.2g}°"
                found.append((abs(shift), f"{joint}_position {text}{_in_log(logs, log)}"))
    return found


def _flaws(spec: FitSpec, logs: Sequence[Log], result: Identified) -> list[str]:
    found = [text for size, text in _shifts(spec, logs, result) if size < _LARGE_SHIFT]
    for log in range(len(logs)):
        if delay := _sure_flaw(result, flaw_name("delay", log), _LEAST_DELAY):
            when = f"{1000 * abs(delay):.0f} ms {'after' if delay > 0 else 'before'}"
            found.append(f"the efforts act {when} their rows{_in_log(logs, log)}")
    for j, joint in enumerate(result.model.joints):
        least = _LEAST_EFFORT * max(np.abs(motion.effort[j]).max() for motion in result.motions)
        unit = "N" if spec.sliding[j] else "N·m"
        for kind, words in (
            ("limit", "a limit"),
            ("dead zone", "a dead zone"),
            ("offset", "an offset"),
        ):
            if size := _sure_flaw(result, flaw_name(kind, j), least):
                found.append(f"{joint}_effort has {words} of {size:.2g} {unit}")
    heading = "Allowed for in the fit, but no part of the model"
    return [heading, *(f"  {text}" for text in found)] if found else []


def _fields(spec: FitSpec, start: Plant, result: Identified) -> list[str]:
    units = {name: field.unit for name, field in specs(type(start)).items()}
    fields = result.estimate.fields or {}
    lines = [spec.note] if fields else []
    for name, value in fields.items():
        lines.append(f"  {name:<14}{value:<12g}was {getattr(start, name):g} {units[name]}")
    kept = [name for name in units if name not in (*fields, *derived_keys(result.model))]
    return [*lines, f"Left as given: {', '.join(kept)}"]


def _errors(spec: FitSpec, logs: Sequence[Log], result: Identified) -> list[str]:
    count = sum(len(each.time) for each in result.predictions)
    lines = []
    if count:
        lines.append(f"RMS error of a prediction over {WINDOW:.2g} s, in {count} windows")
        before, after = _rms(result.predictions_at_first), _rms(result.predictions)
        for j, joint in enumerate(result.model.joints):
            scale, unit = (1000.0, " mm") if spec.sliding[j] else (180 / math.pi, "°")
            now, first = (f"{scale * errors[j]:.3g}{unit}" for errors in (after, before))
            lines.append(f"  {joint:<14}{now}, against {first} at the start")
    used = STEP * sum(len(motion.time) for motion in result.motions)
    logged = sum(len(log.time) * np.median(np.diff(log.time)) for log in logs)
    if used < 0.9 * logged:
        lines.append(
            f"Of {logged:.0f} s of rows, the fit used the liveliest unbroken {used:.0f} s."
        )
    if result.estimate.set_aside >= 0.005:
        share = f"{result.estimate.set_aside:.0%}"
        lines.append(f"Set aside for fitting badly, as after a push: {share} of the motion")
    if not result.estimate.fits_well:
        lines.append(
            f"Warning: the model leaves {result.estimate.misfit:.0%} of a joint's equation "
            "unexplained. The logs are noisy, or the machine has more to it."
        )
    return lines


def _rms(predictions: Sequence[Prediction]) -> Array:
    errors = np.vstack([each.errors for each in predictions])
    with np.errstate(over="ignore"):
        return np.asarray(np.sqrt(np.mean(errors**2, axis=0)))
