"""What `polestep check` knows of the arm: its names, trial parameters and conventions."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

from polestep.arm.model import Arm
from polestep.lab.base_parameters.arm import BELT_HINT, FAMILY
from polestep.lab.check.judging.known_plant.conventions import INTERLEAVED, Convention
from polestep.lab.check.machines.spec import CheckSpec, Zero


def _links(**fields: Callable[[Any, Any, Any, Any], Any]) -> Callable[[Arm], Arm]:
    """An arm whose `lg` and `i` are functions of each link's m, l, lg and i."""

    def as_ours(model: Arm) -> Arm:
        changes = {
            f"{name}{link}": rule(*(getattr(model, f"{f}{link}") for f in ("m", "l", "lg", "i")))
            for name, rule in fields.items()
            for link in (1, 2)
        }
        return dataclasses.replace(model, **changes)

    return as_ours


LINKS = (
    Convention(
        "point masses",
        "each link is a point mass at its far end",
        body=_links(lg=lambda m, l, lg, i: l, i=lambda *_: 0.0),
    ),
    Convention(
        "point masses at the centres",
        "each link is a point mass at lg",
        "the links' own inertias, i1 and i2, are missing",
        _links(i=lambda *_: 0.0),
    ),
    Convention(
        "uniform rods",
        "each link is a uniform rod, whatever its lg and i",
        body=_links(lg=lambda *_: None, i=lambda *_: None),
    ),
    Convention(
        "inertia about the joints",
        "i1 and i2 are taken about the joints, not the centres of mass",
        "m1 lg1² and m2 lg2² are missing from the inertia",
        _links(i=lambda m, l, lg, i: i - m * lg**2),
    ),
)
ARM_ZEROS = tuple(
    Convention(
        name,
        f"angles are measured from {name}, not from the horizontal",
        f"gravity has {sine} where it needs cos",
        zero=(zero, 0),
        zero_name=name,
    )
    for name, sine, zero in (("hanging", "sin", -math.pi / 2), ("upright", "−sin", math.pi / 2))
)
ABSOLUTE = Convention(
    "absolute",
    "the angles are absolute: the second is not measured from the upper link",
    axes=((1, 0), (-1, 1)),
    belt_hint=BELT_HINT,
)


CHECKS = CheckSpec(
    name="arm",
    address=f"{__name__}:CHECKS",
    about="q1 is the upper link's angle above the horizontal, q2 the forearm's from that link.\n"
    "tau1 and tau2 are the torques of the motors in the shoulder and in the elbow.",
    state=("q1", "q2", "q1_dot", "q2_dot"),
    efforts=("tau1", "tau2"),
    accelerations=("q̈1", "q̈2"),
    units=("rad/s²", "rad/s²"),
    models=(  # each i exceeds m lg², so that it can also be read as taken about the joint
        Arm(m1=1.3, m2=0.7, l1=0.6, l2=0.45, lg1=0.23, lg2=0.17, i1=0.11, i2=0.04, gravity=9.81),
        Arm(m1=0.9, m2=2.1, l1=1.2, l2=1.7, lg1=0.41, lg2=0.73, i1=0.29, i2=1.9, gravity=3.71),
        Arm(m1=3.1, m2=1.4, l1=0.33, l2=0.5, lg1=0.19, lg2=0.28, i1=0.16, i2=0.13, gravity=11.2),
    ),
    choices=(
        LINKS,
        ARM_ZEROS,
        (ABSOLUTE,),
        (INTERLEAVED,),
    ),
    optional={
        "payload": (0.37, 0.61, 0.26),
        "friction1": (0.21, 0.34, 0.09),
        "friction2": (0.07, 0.15, 0.05),
        "coulomb1": (0.12, 0.045, 0.08),
        "coulomb2": (0.017, 0.029, 0.013),
    },
    family=FAMILY,
    zeros={
        "horizontal": Zero(
            "if the angle 0 is horizontal and positive is up",
            "At the angles 0 the arm is level, and falls the negative way.",
        ),
        "hanging": Zero(
            "if the angle 0 is hanging",
            "The arm swings about the angles 0, so that is hanging.",
            "If you meant upright, gravity is reversed; state your zero with --zero.",
        ),
        "upright": Zero(
            "if the angle 0 is upright",
            "The arm falls away from the angles 0, so that is upright.",
            "If you meant it to hang, gravity is reversed; state your zero with --zero.",
        ),
        "downward": Zero(
            "if the angle 0 is horizontal and positive is down",
            "At the angles 0 the arm is level, and falls the positive way.",
            "If positive is up, gravity is reversed; state that with --zero horizontal.",
        ),
    },
)
