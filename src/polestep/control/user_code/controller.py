"""A user's controller, from a file, a function or a class, as a Controller like ours."""

import inspect
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from polestep.control.feedback import BadEffort, read_efforts
from polestep.control.settings import FeedbackSettings, Limits
from polestep.control.user_code.arguments import wanted_arguments
from polestep.control.user_code.failures import place_of, problem_of, return_line, with_line
from polestep.control.user_code.imports import OwnImports
from polestep.control.user_code.loading import run_file_with
from polestep.numerics.arrays import Efforts, Pair, State
from polestep.settings.errors import UserError, closest
from polestep.simulation.plant import Plant

Source = Any  # a path from `controller_file`, a function, a class, or an object with `control`


class ControllerError(UserError):
    """The user's controller has failed. The message gives the file and the line."""


def controller_file(name: str | os.PathLike[str]) -> Path:
    """Return the absolute path of a file that exists, or raise UserError."""
    path = Path(name).expanduser()
    if not path.is_file():
        raise UserError(f"there is no controller file {path} (the current folder is {Path.cwd()})")
    if path.suffix == ".ipynb":
        raise UserError(f"{path} is a notebook; save the controller's cell as a .py file")
    return path.absolute()


class Briefing(NamedTuple):
    """All that a controller is told before a run."""

    model: Plant
    rate: float  # Hz
    effort_limits: tuple[float, ...]
    travel_limits: tuple[Pair, ...]


class HasPositions(Protocol):
    """The part of a Target that a controller reads."""

    positions: tuple[float, ...]


class UserController:
    """Serves one run. A new one executes the file and its neighbours again, and makes its class.

    The caller advances the target. Making this, and `control`, raise ControllerError.
    `after_import` is called once the file has been executed. A caller that makes many calls saves
    time by making them within `with controller.imports`.
    """

    def __init__(
        self,
        source: Source,
        settings: FeedbackSettings | Briefing,
        target: HasPositions,
        after_import: Callable[[], None] = lambda: None,
    ) -> None:
        self._target = target
        self._motors = settings.model.motors
        self._path = source if isinstance(source, Path) else Path(_code_of(source)[0])
        limits = Limits(np.array(settings.effort_limits, float), np.array(settings.travel_limits))
        for array in limits:
            array.flags.writeable = False
        self._values = {"model": settings.model, "dt": 1 / settings.rate, "limits": limits}
        self._values["target"] = np.array(self._target.positions)
        self._last_complaint: tuple[str, int | None] = ("", None)

        self._own_imports = OwnImports(source) if isinstance(source, Path) else None
        self.imports: AbstractContextManager[None] = self._own_imports or nullcontext()
        if self._own_imports:
            module = self._guarded(run_file_with, self._path, self._own_imports)
            source = self._definition(vars(module))
            after_import()
        if isinstance(source, type):
            with self.imports:
                source = self._guarded(self._apply, source, *self._arguments(source, "model", "dt"))
        self._function: Any = getattr(source, "control", source)
        if not callable(self._function):
            problem = f"this {type(source).__name__} has no method control(self, state, t)"
            raise ControllerError(with_line(self._path, None, problem))
        self._in_order, self._by_name = self._arguments(self._function, "state", "t")
        self.reads_target = "target" in (*self._in_order, *self._by_name)
        self._is_usual = self._in_order == ["state", "t"] and not self._by_name

    def control(self, state: State, t: float) -> Efforts:
        """Return the user's efforts."""
        if self._own_imports and not self._own_imports.are_in_place:
            with self._own_imports:
                return self.control(state, t)
        try:  # `_guarded`, written out, since this runs in every period
            return read_efforts(self._call(state, t), self._motors)
        except BadEffort as error:
            line = self._line_that_returns(str(error), state, t)
            raise ControllerError(with_line(self._path, line, str(error))) from None
        except (Exception, SystemExit) as error:
            raise self._failure(error, _code_of(self._function)[1]) from error

    def _call(self, state: State, t: float) -> Any:
        """The arrays are new in each call, so the user may change them."""
        if self._is_usual:
            return self._function(np.array(state), t)
        values = self._values
        values["state"], values["t"] = np.array(state), t
        values["target"] = np.array(self._target.positions)
        return self._apply(self._function, self._in_order, self._by_name)

    def _apply(self, function: Any, in_order: list[str], by_name: list[str]) -> Any:
        value_of = self._values.__getitem__
        if not by_name:  # much the quicker
            return function(*map(value_of, in_order))
        return function(*map(value_of, in_order), **{name: value_of(name) for name in by_name})

    def _guarded(self, action: Callable[..., Any], *arguments: Any) -> Any:
        try:
            return action(*arguments)
        except (Exception, SystemExit) as error:
            raise self._failure(error) from error

    def _failure(self, error: BaseException, otherwise: int | None = None) -> ControllerError:
        """`otherwise` is the line to name if the error arose outside the user's files."""
        file, line = place_of(error, self._path)
        return ControllerError(with_line(file, line or otherwise, problem_of(error)))

    def _definition(self, names: dict[str, Any]) -> Any:
        """Pick a file's controller. After `import control` that name is a module, and not it."""
        function, cls = names.get("control"), names.get("Controller")
        if inspect.isfunction(function) and hasattr(cls, "control"):
            problem = "there is a function control and a class Controller; rename one of them"
        elif callable(function) or callable(cls):
            return function if callable(function) else cls
        else:
            problem = "define the function control(state, t), or the class Controller"
            if near := [n for n in names if callable(names[n]) and closest(n, ["controller"])]:
                problem += f", and not {near[0]}"
        raise ControllerError(with_line(self._path, None, problem))

    def _arguments(self, function: Any, *usual: str) -> tuple[list[str], list[str]]:
        try:
            return wanted_arguments(function, usual, ("target", "limits"))
        except UserError as error:
            raise ControllerError(
                with_line(self._path, _code_of(function)[1], str(error))
            ) from None

    def _line_that_returns(self, complaint: str, state: State, t: float) -> int | None:
        """Find it by calling again, once for each complaint. Failing that, give the `def`."""
        if complaint != self._last_complaint[0]:
            result, line = return_line(lambda: self._call(state, t), self._path)
            if _is_good(result, self._motors):
                line = None
            self._last_complaint = complaint, line or _code_of(self._function)[1]
        return self._last_complaint[1]


def _is_good(result: Any, motors: tuple[str, ...]) -> bool:
    try:
        return bool(read_efforts(result, motors))
    except Exception:
        return False


def _code_of(thing: Any) -> tuple[str, int | None]:
    """Return the file and the first line of a function, a partial, a class or an object."""
    methods = (getattr(thing, name, None) for name in ("func", "__init__", "control", "__call__"))
    for function in (thing, *methods):
        if code := getattr(inspect.unwrap(function), "__code__", None):  # type: ignore[arg-type]
            return code.co_filename, code.co_firstlineno
    return "the controller", None
