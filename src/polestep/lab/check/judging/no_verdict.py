"""Decide whether equations that do not fit are surely wrong, or may only have been misread."""

import math
import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from polestep.lab.check.reading.arguments import EFFORT, kind_of, names_gravity
from polestep.lab.check.reading.find_equations import has_usual_name
from polestep.lab.check.reading.sampled_function import Sampler
from polestep.lab.check.reading.usage import Usage
from polestep.lab.check.reporting.report import Findings
from polestep.settings.errors import listing

_OF_A_CONTROLLER = r"k_?[pdivx].*|.*(gain|ctrl|control|pid|lqr|policy|target|_ref|_des).*"
# Any positive values of such constants make a machine. Of a total mass or an inertia, they do not.
_INDEPENDENT = r"[mlbk]_?[cp\d]?|(?!.*(tot|sum|mass.*len)).*(mass|length).*"


@dataclass(frozen=True, kw_only=True)
class Misfit:
    """How a function differs from the right equations, if it has been read rightly."""

    findings: Findings
    sampler: Sampler  # of the reading that comes nearest
    is_near_miss: bool  # all fits but one term, one part or one row
    may_be_feedback: bool  # an effort on the driven joints could make up the difference
    doubt: str = ""  # a reason that only its referee knows


class Doubt(NamedTuple):
    """Why no verdict is given."""

    reason: str
    is_about_the_call: bool = True  # so that an adapter settles it


def find_doubt(misfit: Misfit, usage: Usage) -> Doubt | None:
    """Return the reason not to call the function wrong, if there is one."""
    sampler = misfit.sampler
    if sampler.samples.is_blank and has_usual_name(sampler.signature.name):
        return None
    doubt = None if sampler.signature.is_adapter else _about_the_call(misfit, usage)
    if misfit.doubt and not doubt:
        return Doubt(misfit.doubt, is_about_the_call=False)
    return doubt or _about_the_input(misfit, usage)


def _about_the_call(misfit: Misfit, usage: Usage) -> Doubt | None:
    """Is this the right function, called with the right numbers?"""
    signature, samples = misfit.sampler.signature, misfit.sampler.samples
    name = signature.name
    # Any linear function, such as a controller, is near to some linear machine.
    is_telling = signature.returns_rate or (samples.at_rest.any() and not samples.is_linear)
    if not (misfit.is_near_miss and is_telling):
        takes_an_effort = any(kind_of(each) == EFFORT for each in signature.effort_names)
        if not signature.returns_rate and not (has_usual_name(name) and takes_an_effort):
            return Doubt(f"Nothing shows that the numbers which {name} returns are accelerations.")
        if signature.euler_step:
            return Doubt(f"{name} takes a step that does not fit, but it may be no Euler step.")
        if usage.names & {"radians", "deg2rad"}:
            return Doubt(f"{name} does not fit in radians, and it may take degrees.")
    made_up = [each.name for each in signature.assumed if not _is_independent(each.name)]
    if made_up:
        return Doubt(f"The file gives no value to {listing(made_up)}, which {name} needs.")
    return None


def _about_the_input(misfit: Misfit, usage: Usage) -> Doubt | None:
    """Is the input a force or a torque, and is it the only one?"""
    sampler = misfit.sampler
    name, stepper = sampler.signature.name, sampler.samples.stepper
    if not np.array_equal(sampler.at_one_state(), sampler.at_one_state()):
        reason = f"{name} gives different answers to the same call. Take out its noise or memory."
        return Doubt(reason, is_about_the_call=False)
    if stepper and not sampler.has_a_stepper:
        if sampler.input_is_a_force and not math.isclose(stepper.gain, 1, rel_tol=1e-5):
            return None
        return Doubt(
            f"In {name}, the input alone sets one joint's acceleration. If it is a force, that is "
            "wrong, since the other joint pushes back. If it commands a stepper motor, an adapter "
            "says so."
        )
    is_freed = bool(sampler.signature.candidate.proviso)  # and more than feedback may be gone
    if is_freed or (misfit.may_be_feedback and _may_hold_a_controller(sampler, usage)):
        reason = (
            f"{name} does not fit, but the cause may be feedback or a spring inside it. Move "
            "that out, and give the function an argument for the effort."
        )
        return Doubt(reason, is_about_the_call=False)
    if not _follows_its_efforts(sampler):
        return Doubt(
            f"The answer of {name} is not in proportion to its input, so that is no plain force or "
            "torque. Give it an argument that is.",
            is_about_the_call=False,
        )
    return None


def _is_independent(name: str) -> bool:
    return names_gravity(name) or bool(re.fullmatch(_INDEPENDENT, name.lower()))


def _may_hold_a_controller(sampler: Sampler, usage: Usage) -> bool:
    """Look for a gain, an effort that varies, or an answer that is not the same a turn later."""
    if sampler.efforts:  # with which every function has such names
        return sampler.has_position_feedback
    constants = {number.name for number in usage.used}
    for name in usage.names:
        if name == "K" or re.fullmatch(_OF_A_CONTROLLER, name.lower()):
            return True
        if kind_of(name) == EFFORT and name not in constants:
            return True
    return not np.allclose(sampler.at_one_state(), sampler.at_one_state(turns=1), rtol=1e-4)


def _follows_its_efforts(sampler: Sampler) -> bool:
    idle = sampler.at_one_state()
    full = sampler.at_one_state(1.0) - idle
    for share in (0.2, -1.0):
        expected = share * full
        if (
            np.abs(sampler.at_one_state(share) - idle - expected).max()
            > 0.02 * np.abs(expected).max()
        ):
            return False
    return True
