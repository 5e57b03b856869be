"""Guess from its name what an argument of someone's equations is, and find a constant's value."""

import ast
import contextlib
import numbers
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polestep.usercode.loading import MODULE_PREFIX

TIME, STEP, EFFORT, STATE, UNKNOWN = "time", "step", "effort", "state", "unknown"

_PATTERNS = {
    TIME: r"|t|tt|time|t_?(k|now|span)",
    STEP: r"dt|ts|delta_?t|time_?step|step_?size",
    EFFORT: r"(u|f|τ)_?(\d|[xfktc]|in|ext|motor|fn|func)?|.*(force|tau|torque|action|effort).*"
    r"|act|ctrl|control(ler|s|_input)?|inputs?",
    STATE: r"d?_?(x|y|z|s|q|v|w|th|phi|θ|ω|φ)\d?_?(d|dot|p)?\d?|.*(state|theta|omega|angle).*"
    r"|pos.*|vel.*",
}
_A_GROUP = r"p|par|pars|params?|parameters|args|consts?|constants|cfg|config|sys|model"


def kind_of(name: str) -> str:
    """Return what the name usually stands for."""
    plain = name.lower().strip("_")
    return next((k for k, pattern in _PATTERNS.items() if re.fullmatch(pattern, plain)), UNKNOWN)


def is_number(value: Any) -> bool:
    """Say whether a value is a plain real number."""
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def file_values(path: Path, names: Mapping[str, Any]) -> dict[str, Any]:
    """Return a module's values, with the literals that it sets only in its `__main__` block."""
    values: dict[str, Any] = {}
    blocks = (node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.If))
    for statement in (line for block in blocks for line in block.body):
        if isinstance(statement, ast.Assign):
            with contextlib.suppress(ValueError, TypeError):
                ast.literal_eval(statement.value)  # which refuses all but literals
                exec(compile(ast.Module([statement], []), str(path), "exec"), {}, values)
    return values | {name: value for name, value in names.items() if not name.startswith("__")}


def constant_for(name: str, values: Mapping[str, Any]) -> tuple[Any, bool]:
    """Return a value for an argument that is a constant, and whether the file gave it."""
    if name in values:
        return values[name], True
    if re.fullmatch(_A_GROUP, name.lower()):
        groups = [value for value in values.values() if members(value)]
        return (groups[0], True) if groups else ({}, False)
    if name.lower() in ("g", "grav", "gravity"):
        return 9.81, False
    return 0.2 + sum(name.encode()) % 97 / 100, False  # the names differ, and so do these


def members(value: Any) -> dict[str, float]:
    """Return the numbers in a dictionary, a named tuple or an object of constants, by name."""
    if isinstance(value, tuple):
        value = getattr(value, "_asdict", dict)()
    elif type(value).__module__.startswith((MODULE_PREFIX, "types")):
        value = {**vars(type(value)), **getattr(value, "__dict__", {})}
    items = value.items() if isinstance(value, dict) else ()
    return {str(name): float(item) for name, item in items if is_number(item)}
