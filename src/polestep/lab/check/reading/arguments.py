"""Tell from its name what an argument of someone's equations is, and find a constant's value."""

import inspect
import math
import numbers
import re
from collections.abc import Callable, Mapping
from inspect import Parameter
from types import ModuleType
from typing import NamedTuple

from polestep.control.user_code.loading import MODULE_PREFIX

# The roles of an argument.
TIME = "time"
STEP = "step"
EFFORT = "effort"
STATE = "state"
CONSTANT = "constant"
UNKNOWN = "unknown"

# Where a function gets an effort from.
PASSED = "passed"  # an argument of its own
GLOBAL = "global"  # a variable of its module
APPENDED = "appended"  # the end of its state

# Values for arguments to which the file gives none.
EARTH = 9.81  # m/s²
USUAL_STEP = 0.01  # s
SHORT_STEP = 1e-8  # s, over which any integrator's step is an Euler step
_WIDE_LIMIT = 100.0

Function = Callable[..., object]
Values = Mapping[str, object]  # what a file defines, by name

# The usual names of each role, in lower case.
_PATTERNS = {
    TIME: r"|t|tt|time|t_?(k|now|span)",
    STEP: r"dt|ts|delta_?t|time_?step|step_?size",
    EFFORT: r"(u|f|τ)_?(\d|[xfktc]|in|ext|motor|fn|func)?|.*(force|tau|torque|action|effort).*"
    r"|act|ctrl|control(ler|s|_input)?|inputs?",
    STATE: r"d?_?(x|y|z|s|q|v|w|th|phi|θ|ω|φ)\d?_?(d|dot|p)?\d?|.*(state|theta|omega|angle).*"
    r"|pos.*|vel.*",
}
_A_FORCE = r"(f|τ)(_.*|.?)|.*(force|tau|torque|effort).*"
_A_GROUP_OF_CONSTANTS = r"p|par|pars|params?|parameters|args|consts?|constants|cfg|config|sys|model"


class Argument(NamedTuple):
    """One argument of someone's function, as the check takes it."""

    name: str
    role: str  # STATE or EFFORT; any other has a fixed `value`
    shape: tuple[int, ...] = ()  # () is a plain number
    value: object = 0.0
    is_assumed: bool = False  # whether it is a constant to which the file gives no value
    source: str = PASSED

    @property
    def size(self) -> int:
        """The count of its numbers."""
        return math.prod(self.shape)

    def as_python(self, values: Values) -> str:
        """Write a constant as the file's name for it, or else as its value."""
        if self.name in values:
            return self.name
        if not is_number(self.value):
            for name, value in values.items():
                if value is self.value:
                    return name
        return repr(self.value)


def kind_of(name: str) -> str:
    """Return the role that an argument of this name usually has."""
    plain = name.lower().strip("_")
    for kind, pattern in _PATTERNS.items():
        if re.fullmatch(pattern, plain):
            return kind
    return UNKNOWN


def names_a_force(name: str) -> bool:
    """Return whether an input is a force or a torque by its name, as `F` is and `u` need not be."""
    return bool(re.fullmatch(_A_FORCE, name.lower()))


def names_gravity(name: str) -> bool:
    """Return whether a name is that of g. A lone G may as well be a gain or a gear ratio."""
    return name == "g" or name.lower().strip("_") in ("grav", "gravity")


def needed_names(function: Function) -> list[str]:
    """Return the arguments that have no default, and the efforts even if they have one."""
    names = []
    for name, parameter in inspect.signature(function).parameters.items():
        if parameter.kind in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD):
            continue
        if parameter.default is Parameter.empty or kind_of(name) == EFFORT:
            names.append(name)
    return names


def constant_for(name: str, values: Values) -> Argument:
    """Return an argument that is a constant, with the file's value or else an assumed one."""
    if name in values:
        return Argument(name, CONSTANT, value=values[name])
    if re.fullmatch(_A_GROUP_OF_CONSTANTS, name.lower()):
        for value in values.values():
            is_own_object = type(value).__module__.startswith((MODULE_PREFIX, "types"))
            may_be_a_group = is_own_object or isinstance(value, dict | tuple)
            if may_be_a_group and numbers_in(value):
                return Argument(name, CONSTANT, value=value)
        return Argument(name, CONSTANT, value={}, is_assumed=True)
    if names_gravity(name):
        return Argument(name, CONSTANT, value=EARTH, is_assumed=True)
    if re.search("min|max|lim", name.lower()):
        limit = -_WIDE_LIMIT if "min" in name.lower() else _WIDE_LIMIT
        return Argument(name, CONSTANT, value=limit, is_assumed=True)
    # Make up a value from the name, so that different constants get different values.
    made_up = round(0.2 + sum(name.encode()) % 97 / 100, 2)
    return Argument(name, CONSTANT, value=made_up, is_assumed=True)


def is_number(value: object) -> bool:
    """Return whether a value is a plain real number."""
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def numbers_among(values: Values) -> dict[str, float]:
    """Return those of the values that are plain numbers."""
    found = {}
    for name, value in values.items():
        if isinstance(value, numbers.Real) and not isinstance(value, bool):
            found[str(name)] = float(value)
    return found


def numbers_in(value: object) -> dict[str, float]:
    """Return the numbers in a dictionary, a named tuple or an object of constants, by name."""
    if isinstance(value, dict):
        return numbers_among(value)
    if isinstance(value, tuple):
        return numbers_among(value._asdict()) if hasattr(value, "_asdict") else {}
    if isinstance(value, ModuleType | type) or not hasattr(value, "__dict__"):
        return {}
    attributes = {**vars(type(value)), **vars(value)}
    return {name: x for name, x in numbers_among(attributes).items() if not name.startswith("_")}
