"""Compare the gravity that someone's equations imply with the gravity that their file states."""

import math
from typing import NamedTuple

from polestep.lab.check.judging.own_constants.fitting import Fit
from polestep.lab.check.reading.arguments import EARTH, names_gravity
from polestep.lab.check.reading.usage import Usage

# Relative differences.
_SAME = 5e-3  # passes 9.8 for 9.81, and constants with three digits
_LIKE_THE_EARTH = 0.02  # passes 10
_SURELY_THE_EARTH = 0.002  # a number this near to 9.81 is g, whatever its name


class FoundGravity(NamedTuple):
    """The gravity under which the equations are taken to hold."""

    g: float  # m/s²
    lies_flat: bool = False  # whether the machine lies flat, so that gravity does not act
    proviso: str = ""  # for the headline, if g is not the Earth's and the file states none
    contradiction: str = ""  # for the report, if g is not the one that the file states
    correction: float = 1.0  # the factor that would then make it the file's


def find_gravity(fit: Fit, usage: Usage) -> FoundGravity:
    """Return the gravity of a fitted machine."""
    stated = _stated_gravities(usage)
    usual = stated[0] if stated else EARTH
    reading = fit.reading
    implied = reading.family.gravities(fit.constants, usage.used)
    if implied == [0]:
        if stated and reading.sampled.signature.candidate.proviso:
            # What was left out as feedback may have been gravity, with a name such as tau_g.
            return FoundGravity(usual, contradiction="Gravity does not act.")
        return FoundGravity(usual, lies_flat=True)

    # A linear model settles g only if it has an effort, and no length has to be guessed.
    is_open = reading.sampled.is_linear and (not reading.drives or len(implied) > 1)
    if is_open or not implied or implied[0] <= 0:
        return FoundGravity(usual)
    is_certain = len(implied) == 1
    for g in implied:
        if any(math.isclose(g, each, rel_tol=_SAME) for each in stated):
            return FoundGravity(g if is_certain else usual)

    g = implied[0]
    only_under = f"only under a gravity of {g:.4g} m/s²"
    if stated:
        contradiction = f"The equations hold {only_under}, but the file has g = {usual:g}."
        return FoundGravity(usual, contradiction=contradiction, correction=usual / g)
    if any(math.isclose(each, EARTH, rel_tol=_LIKE_THE_EARTH) for each in implied):
        return FoundGravity(g if is_certain else EARTH)
    return FoundGravity(g, proviso=f"but {only_under}, where the Earth has {EARTH}")


def _stated_gravities(usage: Usage) -> list[float]:
    """Return each number that is named g, or is the Earth's. Those that are used come first."""
    found = []
    for name, value in usage.in_file:
        is_the_earths = math.isclose(abs(value), EARTH, rel_tol=_SURELY_THE_EARTH)
        if value != 0 and (names_gravity(name) or is_the_earths):
            found.append(abs(value))
    return found
