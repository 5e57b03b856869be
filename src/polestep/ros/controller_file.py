"""A user's controller file, in the place of a node's own control law."""

import contextlib
import math
import signal
import time
import traceback
from collections.abc import Iterator, Sequence
from operator import attrgetter
from pathlib import Path
from types import FrameType
from typing import Any

from polestep.control.target import Target
from polestep.control.user_code.controller import ControllerError, UserController
from polestep.control.user_code.failures import last_place, with_line
from polestep.numerics.arrays import Efforts, State
from polestep.ros.call_times import CallTimes
from polestep.ros.diagnostics import ERROR, OK, WARN, Status
from polestep.ros.node import RigNode
from polestep.ros.process import named_controller, stop_signals
from polestep.settings.errors import UserError, one_line

_LOOK_PERIOD = 0.2  # s between looks at the file
_STUCK = 3.0  # s in the user's code, after which the node says where it is
_FAILURE_SHOWN = 1.0  # s, so that a file that fails now and then does not look well in between


class _Interrupted(BaseException):
    """Ends a call that is stuck. `except Exception` in the user's code does not catch it."""


class ControllerFile:
    """Gives zero effort while the file fails. Loads it anew when it is saved, and on a reset.

    `law_keys` are the live parameters that only the node's own law reads. `target_inputs` are the
    parameters and topics that move the target, and so act only on a file that asks for `target`.
    """

    def __init__(
        self,
        node: RigNode[Any],
        path: Path,
        target: Target,
        law_keys: Sequence[str],
        target_inputs: Sequence[str],
    ) -> None:
        self._node = node
        self._path = path
        self._name = one_line(path.name)
        self._target = target
        self._law_keys = law_keys
        self._target_inputs = target_inputs
        self._no_effort = (0.0,) * len(node.settings.model.motors)
        self._controller: UserController | None = None
        self._imports = contextlib.ExitStack()  # keeps its own modules imported between calls
        self._reads_target = True  # as of the last version that could be loaded
        self._is_unused = False  # whether it is loaded, and has had no state yet
        self._is_in_user_code = False
        self._problem = ""  # the newest failure since it was loaded
        self._problem_ends = math.inf  # s; it stands until the file has worked again
        self._call_times = CallTimes(node.settings.rate)
        signal.signal(signal.SIGALRM, self._on_stuck)
        self._seen = self._version()
        self._loaded: tuple[int, int] | None = None  # the first look or the first state loads it
        node.every(_LOOK_PERIOD, self._reload_if_saved)

    @classmethod
    def if_named(
        cls,
        node: RigNode[Any],
        target: Target,
        law_keys: Sequence[str],
        target_inputs: Sequence[str] = (),
    ) -> "ControllerFile | None":
        """Return the file that the command line names, if there is one."""
        path = named_controller()
        return cls(node, path, target, law_keys, target_inputs) if path else None

    def control(self, state: State, t: float) -> Efforts:
        """Return the user's efforts."""
        if t == 0 and not self._is_unused:
            self._load()
        self._is_unused = False
        self._target.advance(state, t)
        if not self._controller:
            return self._no_effort
        efforts = self._no_effort
        start = time.monotonic()
        with self._running_user_code():
            efforts = self._controller.control(state, t)
            end = time.monotonic()
            self._call_times.add(t, end - start)
            self._problem_ends = min(self._problem_ends, end + _FAILURE_SHOWN)
        return efforts

    def status(self, values: dict[str, object]) -> Status:
        """Name the file and what does not act on it, and say what is wrong with it."""
        ignored = [*self._law_keys, *([] if self._reads_target else self._target_inputs)]
        values = values | {"file": self._name, "ignores": " ".join(ignored)}
        if self._problem and time.monotonic() < self._problem_ends:
            return Status(ERROR, self._problem, values)
        if slowness := self._call_times.slowness():
            return Status(WARN, f"running {self._name}, which {slowness}", values)
        return Status(OK, f"running {self._name}", values)

    def refuse_changes(self, settings: Any) -> None:
        """Raise UserError for a live change to a parameter that only the node's own law reads."""
        for key in self._law_keys:
            if attrgetter(key)(settings) != attrgetter(key)(self._node.settings):
                raise UserError(f"{key} does not act on {self._name}; edit that file, and save it")

    def _load(self) -> None:
        self._imports.close()
        self._loaded = self._version()
        self._controller = None
        self._is_unused = True
        self._call_times.clear()
        with self._running_user_code():
            self._controller = UserController(self._path, self._node.settings, self._target)
            self._imports.enter_context(self._controller.imports)
            self._reads_target = self._controller.reads_target
            self._node.diagnostics.withdraw(self._problem)
            self._problem = ""

    def _reload_if_saved(self) -> None:
        """Wait until two looks agree, since an editor may first empty or remove the file."""
        version = self._version()
        is_stable = version == self._seen
        self._seen = version
        if is_stable and version != self._loaded:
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
        self._problem_ends = math.inf
        self._node.warn("controller", self._problem)
