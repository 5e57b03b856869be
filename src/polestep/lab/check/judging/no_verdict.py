"""Decide whether equations that do not fit are surely wrong, or may only have been misread."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polestep.lab.check.reading.arguments import EFFORT, kind_of, names_gravity
from polestep.lab.check.reading.candidates import has_usual_name
from polestep.lab.check.reading.sampled_function import SampledFunction
from polestep.lab.check.reading.usage import Usage
from polestep.lab.check.reporting.report import Findings
from polestep.settings.errors import listing

# Patterns of names.
_PART_OF_A_CONTROLLER = r"k_?[pdivx].*|.*(gain|ctrl|control|pid|lqr|policy|target|_ref|_des).*"
# Any positive value of such a constant makes a real machine. That is not so for a total mass or an
# inertia, which must suit the other constants.
_INDEPENDENT_CONSTANT = r"[mlbk]_?[cp\d]?|(?!.*(tot|sum|mass.*len)).*(mass|length).*"


@dataclass(frozen=True, kw_only=True)
class Misfit:
    """How a function differs from the right equations, if it has been read correctly."""

    findings: Findings
    sampled: SampledFunction  # under the reading that comes nearest
    is_near_miss: bool  # whether all fits but one term, one part or one row
    may_be_feedback: bool  # whether an effort on the driven joints could make up the difference
    doubt: str = ""  # a reason for no verdict that only its referee knows


class Doubt(NamedTuple):
    """Why no verdict is given."""

    reason: str
    needs_an_adapter: bool = False  # whether the doubt is about the call, which an adapter settles


def find_doubt(misfit: Misfit, usage: Usage) -> Doubt | None:
    """Return the reason not to call the function wrong, if there is one."""
    sampled = misfit.sampled
    if sampled.samples.is_blank and has_usual_name(sampled.signature.name):
        return None
    if not sampled.signature.is_adapter:
        reason = _doubt_about_the_call(misfit, usage)
        if reason:
            return Doubt(reason, needs_an_adapter=True)
    if misfit.doubt:
        return Doubt(misfit.doubt)
    return _doubt_about_the_input(misfit, usage)


def _doubt_about_the_call(misfit: Misfit, usage: Usage) -> str:
    """Return why this may be the wrong function, or be given the wrong numbers; or else ""."""
    sampled = misfit.sampled
    signature = sampled.signature
    name = signature.name
    # Any linear function, such as a controller, is near to some linear machine.
    has_nonlinear_gravity = sampled.samples.at_rest.any() and not sampled.is_linear
    is_surely_dynamics = misfit.is_near_miss and (signature.returns_rate or has_nonlinear_gravity)
    if not is_surely_dynamics:
        takes_an_effort = any(kind_of(each) == EFFORT for each in signature.effort_names)
        is_named_like_dynamics = has_usual_name(name) and takes_an_effort
        if not signature.returns_rate and not is_named_like_dynamics:
            return f"Nothing shows that the numbers which {name} returns are accelerations."
        if signature.euler_step:
            return f"{name} takes a step that does not fit, but it may be no Euler step."
        if usage.names & {"radians", "deg2rad"}:
            return f"{name} does not fit in radians, and it may take degrees."
    made_up = [each.name for each in signature.assumed if not _is_independent(each.name)]
    if made_up:
        return f"The file gives no value to {listing(made_up)}, which {name} needs."
    return ""


def _doubt_about_the_input(misfit: Misfit, usage: Usage) -> Doubt | None:
    """Return why the input may be no force or torque, or may not be the only one."""
    sampled = misfit.sampled
    name = sampled.signature.name
    if not np.array_equal(sampled.at_one_state(), sampled.at_one_state()):
        return Doubt(
            f"{name} gives different answers to the same call. Take out its noise or memory."
        )
    if sampled.stepper and not sampled.has_a_stepper:
        if sampled.input_is_a_force and not math.isclose(sampled.stepper.gain, 1, rel_tol=1e-5):
            return None
        return Doubt(
            f"In {name}, the input alone sets one joint's acceleration. If it is a force, that is "
            "wrong, since the other joint pushes back. If it commands a stepper motor, an adapter "
            "says so.",
            needs_an_adapter=True,
        )
    # If lines were taken out as feedback, more than feedback may have gone with them.
    has_lost_lines = bool(sampled.signature.candidate.proviso)
    if has_lost_lines or (misfit.may_be_feedback and _may_hold_a_controller(sampled, usage)):
        return Doubt(
            f"{name} does not fit, but the cause may be feedback or a spring inside it. Move "
            "that out, and give the function an argument for the effort."
        )
    if not _is_proportional_to_its_efforts(sampled):
        return Doubt(
            f"The answer of {name} is not in proportion to its input, so that is no plain force or "
            "torque. Give it an argument that is."
        )
    return None


def _is_independent(name: str) -> bool:
    return names_gravity(name) or bool(re.fullmatch(_INDEPENDENT_CONSTANT, name.lower()))


def _may_hold_a_controller(sampled: SampledFunction, usage: Usage) -> bool:
    """Look for a gain, an effort that varies, or an answer that is not the same a turn later."""
    if sampled.efforts:  # then its names prove nothing, since one of them is an effort's
        return sampled.has_position_feedback
    constants = {number.name for number in usage.used}
    for name in usage.names:
        if name == "K" or re.fullmatch(_PART_OF_A_CONTROLLER, name.lower()):
            return True
        if kind_of(name) == EFFORT and name not in constants:
            return True
    return not np.allclose(sampled.at_one_state(), sampled.at_one_state(turns=1), rtol=1e-4)


def _is_proportional_to_its_efforts(sampled: SampledFunction) -> bool:
    idle = sampled.at_one_state()
    added_by_full_effort = sampled.at_one_state(1.0) - idle
    for share in (0.2, -1.0):
        added = sampled.at_one_state(share) - idle
        expected = share * added_by_full_effort
        if np.abs(added - expected).max() > 0.02 * np.abs(expected).max():
            return False
    return True
