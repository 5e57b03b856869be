"""A user's controller file, in the place of a node's own control law."""

import contextlib
import signal
import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import FrameType
from typing import Any

from polestep.control.target import Target
from polestep.errors import UserError, one_line
from polestep.numerics.arrays import Efforts, State
from polestep.ros.diagnostics import ERROR, OK, Status
from polestep.ros.node import RigNode
from polestep.ros.process import named_controller, stop_signals
from polestep.usercode.controller import ControllerError, UserController
from polestep.usercode.failures import last_place, with_line

_LOOK_PERIOD = 0.2  # s between looks at the file
_STUCK = 3.0  # s in the user's code, after which the node says where it is


class _Interrupted(BaseException):
    """Ends a call that is stuck. `except Exception` in the user's code does not catch it."""


class ControllerFile:
    """Gives zero effort while the file fails. Loads it anew when it is saved, and on a reset."""

    def __init__(self, node: RigNode[Any], path: Path, target: Target) -> None:
        self._node, self._path, self._target = node, path, target
        self._name = one_line(path.name)
        self._no_effort = (0.0,) * len(node.settings.model.motors)
        self._controller: UserController | None = None
        self._problem, self._is_unused, self._is_in_user_code = "", False, False
        signal.signal(signal.SIGALRM, self._on_stuck)
        self._seen = self._version()
        self._loaded: tuple[int, int] | None = None  # the first look or the first state loads it
        node.every(_LOOK_PERIOD, self._reload_if_saved)

    @classmethod
    def if_named(cls, node: RigNode[Any], target: Target) -> "ControllerFile | None":
        """Return the file that the command line names, if there is one."""
        path = named_controller()
        return cls(node, path, target) if path else None

    def control(self, state: State, t: float) -> Efforts:
        """Return the user's efforts."""
        if t == 0 and not self._is_unused:
            self._load()
        self._is_unused = False
        self._target.advance(state, t)
        if not self._controller:
            return self._no_effort
        efforts = self._no_effort
        with self._running_user_code():
            efforts, self._problem = self._controller.control(state, t), ""
        return efforts

    def status(self, values: dict[str, object]) -> Status:
        """Name the file, or say what is wrong in it."""
        if self._problem:
            return Status(ERROR, self._problem, values)
        return Status(OK, f"running {self._name}", values)

    def refuse_changes(self, settings: Any, keys: Iterable[str]) -> None:
        """Raise UserError for a live change to a parameter that only the node's own law reads."""
        for key in keys:
            if getattr(settings, key) != getattr(self._node.settings, key):
                raise UserError(f"{key} does not act on {self._name}; edit that file, and save it")

    def _load(self) -> None:
        self._loaded = self._version()
        self._controller, self._is_unused = None, True
        with self._running_user_code():
            self._controller = UserController(self._path, self._node.settings, self._target)
            self._problem = ""

    def _reload_if_saved(self) -> None:
        """Wait until two looks agree, since an editor may first empty or remove the file."""
        earlier, self._seen = self._seen, self._version()
        if self._seen == earlier != self._loaded:
            self._node.get_logger().info(f"Loading {self._name}.")
            self._load()
            self._node.diagnostics.publish()

    def _version(self) -> tuple[int, int] | None:
        try:
            status = self._path.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_size

    @contextlib.contextmanager
    def _running_user_code(self) -> Iterator[None]:
        """Report a failure, and go on. Meanwhile an alarm watches for an endless loop."""
        signal.setitimer(signal.ITIMER_REAL, _STUCK, _LOOK_PERIOD)
        try:
            try:
                self._is_in_user_code = True
                yield
            finally:
                self._is_in_user_code = False
                signal.setitimer(signal.ITIMER_REAL, 0)
        except ControllerError as error:
            self._report(str(error))
        except _Interrupted:
            self._controller = None

    def _on_stuck(self, _: int, frame: FrameType | None) -> None:
        """Only warn, since it may be a breakpoint. Break in once the user saves or quits."""
        if not self._is_in_user_code:
            return
        if stop_signals or self._version() != self._loaded:
            raise _Interrupted
        stack = [(entry.filename, entry.lineno) for entry in traceback.extract_stack(frame)]
        problem = f"still running after {_STUCK:g} s. If it is stuck, mend the file and save it"
        self._report(with_line(*last_place(stack, self._path), problem))

    def _report(self, problem: str) -> None:
        self._problem = one_line(f"zero effort: {problem.splitlines()[0]}")
        self._node.warn("controller", self._problem)
