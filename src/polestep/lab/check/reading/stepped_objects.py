"""Read equations from an object that keeps its state, as a Gymnasium environment does.

A few trial steps show which attributes are the state. The step then becomes a function, which sets
those attributes, steps once, and returns them.
"""

import contextlib
import copy
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.arguments import (
    EFFORT,
    SHORT_STEP,
    STATE,
    STEP,
    TIME,
    USUAL_STEP,
    Argument,
    Function,
    Values,
    kind_of,
    needed_names,
    numbers_in,
)
from polestep.lab.check.reading.probing import PROBES
from polestep.lab.check.reading.signature import Candidate
from polestep.numerics.arrays import Array
from polestep.settings.errors import listing

_A_STEP = r".*(step|updat|advanc|integrat|move|tick|act|apply|propagat|next|dyn|phys|simul).*"
_A_FORCE = r"f|u|f_?mag|.*(force|torque).*"
_MOST_NUMBERS = 8  # in an attribute that may be a part of the state
_SHIFT = 0.01  # by which an attribute is changed, to see whether the change outlasts a step


@dataclass(frozen=True)
class SteppedObject:
    """An object, the method that steps it, and one way to give that method an effort."""

    owner: object
    method: Function
    start: Values  # the attributes that each step starts from
    takes_an_array: bool = False  # whether the action is one array, and not plain numbers
    force_attribute: str = ""  # if there is one, it gets the effort, and the action is 1
    short_step: bool = False  # whether to replace the object's time step

    def restore(self) -> None:
        """Undo what steps have done, such as to count themselves, or to end an episode."""
        vars(self.owner).clear()
        for name, value in self.start.items():
            vars(self.owner)[name] = copy.copy(value) if _holds_numbers(value) else value

    def next_state(self, names: list[str], state: Array, effort: Array) -> Array:
        """Put a state into these attributes, step once, and return what they then hold."""
        self.restore()
        rest = np.array(state, dtype=float)
        for name in names:
            shape = np.array(self.start[name]).shape
            numbers, rest = np.split(rest, [math.prod(shape)])
            setattr(self.owner, name, numbers.reshape(shape) if shape else float(numbers[0]))
        self.step(effort)
        return np.concatenate([np.ravel(getattr(self.owner, name)) for name in names])

    def step(self, effort: Array) -> None:
        """Step once, from wherever the object is."""
        if self.force_attribute:
            setattr(self.owner, self.force_attribute, float(effort[0]))
        if self.short_step:
            for name in numbers_in(self.owner):
                if kind_of(name) == STEP or name == "tau":  # which is Gymnasium's name for it
                    setattr(self.owner, name, SHORT_STEP)
        actions = self._actions(effort)
        arguments: dict[str, object] = {}
        for name in needed_names(self.method):
            if kind_of(name) == TIME:
                arguments[name] = 0.0
            elif kind_of(name) == STEP:
                arguments[name] = SHORT_STEP if self.short_step else USUAL_STEP
            else:
                arguments[name] = actions.pop(0)
        self.method(**arguments)

    def _actions(self, effort: Array) -> list[object]:
        if self.force_attribute:
            return [1]
        if not self.takes_an_array:
            return list(effort.tolist())
        space = getattr(self.owner, "action_space", None)
        if space is None or not hasattr(space, "low"):
            return [effort]
        # An environment may refuse an action outside its Box.
        return [np.clip(effort[: space.low.size], space.low, space.high).astype(space.dtype)]


def is_named_like_a_step(name: str) -> bool:
    """Return whether people give such a name to a method that moves an object on in time."""
    return bool(re.fullmatch(_A_STEP, name.lower()))


def steps_as_functions(method: Candidate, size: Size) -> Iterator[Candidate]:
    """Yield a method as a function of a state and an effort, for each way in which that works."""
    owner = getattr(method.function, "__self__", None)
    if owner is None or isinstance(owner, type) or not hasattr(owner, "__dict__"):
        return
    if hasattr(owner, "reset"):  # many objects have no state until they are reset
        with contextlib.suppress(Exception):
            owner.reset()
    plain = SteppedObject(owner, method.function, dict(vars(owner)))
    ways = [plain, replace(plain, takes_an_array=True)]
    for name in numbers_in(owner):
        if re.fullmatch(_A_FORCE, name.lower()):
            ways.append(replace(plain, force_attribute=name))
    for way in ways:
        try:
            names = _state_attributes(way, size)
        except Exception:  # it does not take its effort in this way
            names = []
        way.restore()
        if names:
            yield _as_function(method, way, names, size)
            yield _as_function(method, replace(way, short_step=True), names, size)


def _as_function(method: Candidate, way: SteppedObject, names: list[str], size: Size) -> Candidate:
    remark = f"state stands for {listing(f'self.{name}' for name in names)}"
    if way.force_attribute:
        remark += f", and u for self.{way.force_attribute}"
        if needed_names(way.method):
            remark += ", with an action of 1"

    def next_state(state: Array, u: Array) -> Array:
        return way.next_state(names, state, u)

    return method._replace(
        function=next_state,
        expression="",
        arguments=(
            Argument("state", STATE, (2 * size.joints,)),
            Argument("u", EFFORT, (max(size.motors, 1),)),
        ),
        remark=remark,
    )


def _state_attributes(way: SteppedObject, size: Size) -> list[str]:
    """Return the attributes that hold the state, or none if they do not add up to a state."""
    effort = np.ones(max(size.motors, 1))
    changed = _changed_attributes(way, effort)
    if not changed:
        return []

    # The attribute that each number belongs to, when all of them stand in one array.
    attribute_of = np.repeat(changed, [np.array(way.start[name]).size for name in changed])
    first, second = (np.resize(probe, len(attribute_of)) / 10 for probe in PROBES)
    step = partial(way.next_state, changed, effort=effort)
    after_first = step(first)
    # A clock gains the same from every state.
    is_clock = np.isclose(after_first - first, step(second) - second, rtol=1e-9, atol=0)
    names = []
    for name in changed:
        is_own = attribute_of == name
        # A shift of the state outlasts the step, but an acceleration is worked out anew.
        after_shift = step(first + _SHIFT * is_own)
        share_that_lasts = (after_shift - after_first)[is_own] / _SHIFT
        if np.median(share_that_lasts) > 0.5 and not is_clock[is_own].all():
            names.append(name)
    is_a_whole_state = np.isin(attribute_of, names).sum() == 2 * size.joints
    return names if is_a_whole_state else []


def _changed_attributes(way: SteppedObject, effort: Array) -> list[str]:
    """Return the attributes whose numbers change in two steps, apart from counters."""
    way.restore()
    way.step(effort)
    way.step(effort)  # since from rest, the first step moves no position
    changed = []
    for name, before in way.start.items():
        after = getattr(way.owner, name, None)
        is_a_counter = isinstance(after, int)
        if is_a_counter or not _holds_numbers(before):
            continue
        if not np.array_equal(np.array(before), np.array(after)):
            changed.append(name)
    return changed


def _holds_numbers(value: object) -> bool:
    """Return whether a value is a number, or a few of them."""
    if isinstance(value, list | tuple):
        return 0 < len(value) <= _MOST_NUMBERS and all(map(_holds_numbers, value))
    if isinstance(value, np.ndarray | np.number):
        return 0 < value.size <= _MOST_NUMBERS and value.dtype.kind in "fi"
    return isinstance(value, int | float) and not isinstance(value, bool)
