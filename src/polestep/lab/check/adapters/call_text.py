"""Write a call of someone's function as Python, for an adapter, from the names of its arguments."""

import inspect
import re
from collections.abc import Sequence

from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import (
    EFFORT,
    STATE,
    STEP,
    TIME,
    Values,
    constant_for,
    kind_of,
)
from polestep.lab.check.reading.probing import SHORT_STEP
from polestep.lab.check.userfile import ADAPTER

# An adapter's first line. Its u has a number for each joint.
OF_A_STATE = f"def {ADAPTER}(state, u):"
OF_JOINTS = f"def {ADAPTER}(q, dq, u):"

_AN_ACCELERATION = r"dd.*|.*(dd|ddot|dotdot)_?\d?|acc.*|a|alpha.*"
_A_VELOCITY = r"d_?(q|x|th|phi|θ).*|.*(dot|_d|qd|omega|vel).*|[vwω]_?\d?"


def function_text(header: str, *body: str) -> str:
    """Return a function with these lines."""
    return "\n    ".join([header, *body])


def imported(package: str, usual_name: str, values: Values) -> tuple[str, str]:
    """Return the file's name for a package, and the import that a line needs if it has none."""
    for name, value in values.items():
        if inspect.ismodule(value) and value.__name__ == package:
            return name, ""
    alias = "" if usual_name == package else f" as {usual_name}"
    return usual_name, f"import {package}{alias}; "


def variables_among(names: Sequence[str], values: Values) -> list[str]:
    """Return the arguments that seem to hold positions, velocities or accelerations."""
    found = []
    for name in names:
        is_a_rate = re.fullmatch(f"{_AN_ACCELERATION}|{_A_VELOCITY}", name.lower())
        if kind_of(name) == STATE or (is_a_rate and name not in values):
            found.append(name)
    return found or [name for name in names if kind_of(name) != TIME][:1]


def parts_of_the_state(variables: Sequence[str], joints: int) -> list[str]:
    """Split `state` over the variables."""
    if len(variables) >= 2 * joints:
        return [f"state[{place}]" for place in range(2 * joints)]
    if len(variables) == 2:
        return [f"state[:{joints}]", f"state[{joints}:]"]
    return ["state"]


def number_named(variable: str) -> str:
    """Return the number that a name seems to stand for, as `dq[1]` for `theta2_dot`."""
    name, vector = variable.lower(), "q"
    if re.fullmatch(_AN_ACCELERATION, name):
        vector = "ddq"
    elif re.fullmatch(_A_VELOCITY, name):
        vector = "dq"
    digit = re.search("[1-4]", name)
    if digit:
        return f"{vector}[{int(digit[0]) - 1}]"
    return f"{vector}[0]" if "x" in name or name in ("v", "a") else f"{vector}[-1]"


def motor_efforts(size: Size) -> list[str]:
    """Return the ways to take a function's effort out of `u`, the likeliest first."""
    if size.motors == 1:
        return [f"u[{size.driven[0]}]", f"u[[{size.driven[0]}]]", "u"]
    if size.motors in (0, size.joints):
        return ["u", "u[-1]"]
    return [f"u[{list(size.driven)}]", "u"]


def argument_texts(
    names: Sequence[str], values: Values, texts: Sequence[str], effort: str, wrap: str = "{}"
) -> str:
    """Write a call's arguments. The `texts` go in turn to its variables, each inside `wrap`."""
    given = dict(zip(variables_among(names, values), texts, strict=False))
    efforts = [name for name in names if kind_of(name) == EFFORT and name not in given]
    for joint, name in enumerate(efforts):
        given[name] = effort if len(efforts) == 1 else f"u[{joint}]"
    written = []
    for name in names:
        if name in given:
            written.append(wrap.format(given[name]))
        elif kind_of(name) == TIME:
            written.append("0.0")
        elif kind_of(name) == STEP:
            written.append(repr(SHORT_STEP))
        else:
            written.append(constant_for(name, values).as_python(values))
    return ", ".join(written)
