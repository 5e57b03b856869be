"""Call someone's function with a state and an effort, whatever its arguments are."""

import contextlib
import inspect
import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from inspect import Parameter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from polestep.lab.check.reading.arguments import (
    APPENDED,
    EFFORT,
    GLOBAL,
    STATE,
    Argument,
    Function,
    Values,
)
from polestep.lab.check.running.user_file import ADAPTER
from polestep.lab.check.running.user_function import call_for_numbers
from polestep.numerics.arrays import Array, Vector

Layout = tuple[int, ...]  # where the state holds each position, and then each velocity


class Candidate(NamedTuple):
    """A function that may be the equations of motion."""

    name: str
    function: Function
    expression: str = ""  # the Python that gives this function, if the file has it as it is
    arguments: tuple[Argument, ...] = ()  # if they are known without trial calls
    constants: tuple[Argument, ...] = ()  # for a method, those that its object was made with
    remark: str = ""  # for the report: how its arguments get into its object
    proviso: str = ""  # for the headline: what was left out of it, and so is not judged

    def is_named(self, name: str) -> bool:
        """Return whether a user may call it by this name. A method's class can be left out."""
        return name in (self.name, self.name.partition(".")[2])

    @contextlib.contextmanager
    def side_effects_undone(self) -> Iterator[None]:
        """Afterwards, undo what trial calls have set in the function's module or object.

        The candidate may be something like `set_mass`, which would spoil the real equations.
        """
        owner = getattr(self.function, "__self__", None)
        namespaces = [getattr(self.function, "__globals__", {}), getattr(owner, "__dict__", {})]
        saved = [(each, dict(each)) for each in namespaces if isinstance(each, dict)]
        try:
            yield
        finally:
            for namespace, before in saved:
                for name in namespace.keys() - before.keys():
                    del namespace[name]
                namespace.update(before)


class _CallableEffort(float):
    """A number that can also be called, since a function may use its effort as u or as u(t)."""

    def __call__(self, *_: object) -> float:
        return float(self)


@dataclass(frozen=True)
class Signature:
    """One way to call a function. States and results are in the author's order."""

    candidate: Candidate
    path: Path
    joints: int
    arguments: tuple[Argument, ...]
    layouts: tuple[Layout, ...] = ()  # those that are still possible
    returns_rate: bool = False  # whether it gives the whole state's rate, not only accelerations
    euler_step: float = 0.0  # s; above 0 if it returns the next state

    @property
    def name(self) -> str:
        """The function's name."""
        return self.candidate.name

    @property
    def is_adapter(self) -> bool:
        """Whether this is the user's adapter, which says how the file is to be read."""
        return self.name == ADAPTER and bool(self.candidate.arguments)

    @property
    def assumed(self) -> list[Argument]:
        """The constants to which the file gives no value."""
        return [each for each in (*self.candidate.constants, *self.arguments) if each.is_assumed]

    @property
    def effort_names(self) -> list[str]:
        """The names of the arguments that are efforts."""
        return [argument.name for argument in self.arguments if argument.role == EFFORT]

    def count(self, role: str) -> int:
        """Return how many numbers the state, or the effort, has."""
        return sum(argument.size for argument in self.arguments if argument.role == role)

    def values(self, state: Vector, effort: Vector) -> dict[str, object]:
        """Return the value of each argument, by its name."""
        sources = {STATE: iter(state), EFFORT: iter(effort)}
        values: dict[str, object] = {}
        for argument in self.arguments:
            if argument.role not in sources:
                values[argument.name] = argument.value
                continue
            numbers = [float(x) for x in itertools.islice(sources[argument.role], argument.size)]
            if argument.source == APPENDED:  # it has the name of the state
                values[argument.name] = np.array([*state, *numbers])
            elif argument.shape:
                values[argument.name] = np.array(numbers).reshape(argument.shape)
            elif argument.role == EFFORT:
                values[argument.name] = _CallableEffort(numbers[0])
            else:
                values[argument.name] = numbers[0]
        return values

    def result(self, state: Vector, effort: Vector) -> Array:
        """Return the function's numbers, or raise CannotRun."""
        return call_for_numbers(
            lambda: self._call(state, effort), self.name, self.path, self.joints, or_rate=True
        )

    def accelerations(self, state: Vector, effort: Vector, layout: Layout) -> Array:
        """Return the acceleration of each of the layout's positions, or raise CannotRun."""
        result = self.result(state, effort)
        if self.euler_step:
            result = (result - state) / self.euler_step
        return result[list(layout[self.joints :])] if self.returns_rate else result

    def _call(self, state: Vector, effort: Vector) -> object:
        function = self.candidate.function
        values = self.values(state, effort)
        positional = [values.pop(name) for name in self._positional_only if name in values]
        if self._global_names:
            with _globals_set(function, {name: values.pop(name) for name in self._global_names}):
                return function(*positional, **values)
        result = function(*positional, **values)
        if self.arguments[-1].source == APPENDED:
            return np.ravel(np.array(result))[: len(state)]  # without the effort's own rate
        return result

    @cached_property
    def _global_names(self) -> list[str]:
        return [argument.name for argument in self.arguments if argument.source == GLOBAL]

    @cached_property
    def _positional_only(self) -> list[str]:
        parameters = inspect.signature(self.candidate.function).parameters
        return [name for name in parameters if parameters[name].kind is Parameter.POSITIONAL_ONLY]


@contextlib.contextmanager
def _globals_set(function: Function, values: Values) -> Iterator[None]:
    """Set variables of a function's module, and put the file's own values back afterwards.

    What was guessed to be an effort may be a constant after all.
    """
    names: dict[str, object] = getattr(function, "__globals__", {})
    before = {name: names[name] for name in values}
    names.update(values)
    try:
        yield
    finally:
        names.update(before)
