"""Write a call of someone's function as Python, for an adapter, from the names of its arguments."""

import inspect
import re
from collections.abc import Sequence

from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import (
    EFFORT,
    SHORT_STEP,
    STATE,
    STEP,
    TIME,
    Values,
    constant_for,
    kind_of,
)
from polestep.lab.check.running.user_file import ADAPTER

# The two first lines that an adapter may have. Its u has a number for each joint.
STATE_HEADER = f"def {ADAPTER}(state, u):"
JOINTS_HEADER = f"def {ADAPTER}(q, dq, u):"

# Patterns of names, in lower case.
_AN_ACCELERATION = r"dd.*|.*(dd|ddot|dotdot)_?\d?|acc.*|a|alpha.*"
_A_VELOCITY = r"d_?(q|x|th|phi|θ).*|.*(dot|_d|qd|omega|vel).*|[vwω]_?\d?"


def function_text(header: str, *body: str) -> str:
    """Return the source of a function with this first line and these lines in its body."""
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
    if found:
        return found
    apart_from_the_time = [name for name in names if kind_of(name) != TIME]
    return apart_from_the_time[:1]


def parts_of_the_state(variables: Sequence[str], joints: int) -> list[str]:
    """Return the Python for the part of the adapter's `state` that each variable gets."""
    if len(variables) >= 2 * joints:
        return [f"state[{place}]" for place in range(2 * joints)]
    if len(variables) == 2:
        return [f"state[:{joints}]", f"state[{joints}:]"]
    return ["state"]


def number_named(variable: str) -> str:
    """Return the number that a name seems to stand for, as `dq[1]` for `theta2_dot`."""
    name = variable.lower()
    vector = "q"
    if re.fullmatch(_AN_ACCELERATION, name):
        vector = "ddq"
    elif re.fullmatch(_A_VELOCITY, name):
        vector = "dq"
    digit = re.search("[1-4]", name)
    if digit:
        return f"{vector}[{int(digit[0]) - 1}]"
    is_the_carts = "x" in name or name in ("v", "a")
    return f"{vector}[0]" if is_the_carts else f"{vector}[-1]"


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
    """Write the arguments of a call.

    Args:
        names: The function's arguments.
        values: What the file defines, for the arguments that are constants.
        texts: The Python for each argument that is a variable, in turn.
        effort: The Python for the effort, if there is just one argument for it.
        wrap: A format that each variable and effort is put into.
    """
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
