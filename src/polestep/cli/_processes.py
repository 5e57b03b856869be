"""Start nodes as processes, pass on what they print, and leave none behind."""

import contextlib
import json
import os
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Container, Iterable, Mapping
from functools import partial
from pathlib import Path

from polestep.ros.startup.parent_watch import starter_environment
from polestep.settings.saving import save

_GRACE = 10.0  # s for a node to leave by itself
_RESTARTS = 3
_BAD_INPUT = 2  # the exit code of a node that another start would not help


class Processes:
    """Each node has its own process group, so Ctrl-C reaches the starter alone."""

    def __init__(
        self, namespace: str, arguments: Callable[[str], list[str]], show: Callable[[str], None]
    ) -> None:
        """`arguments` gives a node's command-line arguments, and `show` prints a line."""
        self._namespace = namespace
        self._arguments = arguments
        self._show = show
        self._running: dict[str, subprocess.Popen[bytes]] = {}
        self._restarts: dict[str, list[Callable[[], None]]] = {}  # those left for each viewer
        self._pipes: dict[int, bytes] = {}  # with what has come of the current line
        self._parameter_files = tempfile.TemporaryDirectory(prefix="polestep-")

    def start(self, executable: str, parameters: Mapping[str, object], name: str = "") -> None:
        """Start a node, which may have another name. On Linux it ends if this process is killed."""
        command = [sys.executable, "-um", "polestep.nodes", executable, *self._arguments(name)]
        command += ["--ros-args", "-r", f"__ns:=/{self._namespace}"]
        command += ["--params-file", str(self._parameter_file(name or executable, parameters))]
        environment = {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{name}: {message}", **os.environ}
        output, child_end = os.pipe()
        self._pipes[output] = b""
        self._running[name or executable] = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=child_end,
            stderr=child_end,
            env=environment | starter_environment(),
            start_new_session=True,
        )
        os.close(child_end)

    def relay(self, timeout: float) -> list[str]:
        """Wait a little for output, and show and return its whole lines."""
        lines = []
        for pipe in select.select(list(self._pipes), [], [], timeout)[0]:
            data = os.read(pipe, 65536)
            *whole, self._pipes[pipe] = (self._pipes[pipe] + data).split(b"\n")
            lines += [line.decode(errors="replace") for line in whole]
            if not data:
                del self._pipes[pipe]
                os.close(pipe)
        for line in lines:
            self._show(line)
        return lines

    def start_viewer(self, executable: str, parameters: Mapping[str, object]) -> None:
        """Start a node whose end is not the run's. After a crash it is started again."""
        self.start(executable, parameters)
        self._restarts[executable] = [partial(self.start, executable, parameters)] * _RESTARTS

    def death(self) -> str | None:
        """Say which node has ended, and how, if the run needs that node. Restart a viewer."""
        for name, process in list(self._running.items()):
            code = process.poll()
            if code is None:
                continue
            self.relay(0)
            how = f"exited with code {code}" if code >= 0 else f"was killed by signal {-code}"
            if name not in self._restarts:
                return f"{name} {how}"
            del self._running[name]
            if self._restarts[name] and code not in (0, _BAD_INPUT):
                self._show(f"{name} {how}, and is started again.")
                restart = self._restarts[name].pop()
                restart()
            else:
                self._show(f"{name} {how}. The rig goes on without it.")
        return None

    def failed(self, executable: str) -> bool:
        """Say whether a node was started, and has ended with an error."""
        return executable in self._running and bool(self._running[executable].poll())

    def stop(self, last: Container[str]) -> None:
        """End every node, and those named in `last` after the others."""
        self._end(process for name, process in self._running.items() if name not in last)
        self._end(self._running.values())
        self._parameter_files.cleanup()

    def _parameter_file(self, node: str, parameters: Mapping[str, object]) -> Path:
        """A file takes any joint's name in a key, which the command line does not. JSON is YAML."""
        path = Path(self._parameter_files.name, f"{node}.yaml")
        save(path, json.dumps({"/**": {"ros__parameters": dict(parameters)}}, ensure_ascii=False))
        return path

    def _end(self, processes: Iterable[subprocess.Popen[bytes]]) -> None:
        group = list(processes)
        deadline = time.monotonic() + _GRACE
        for process in group:
            process.send_signal(signal.SIGINT)
            process.send_signal(signal.SIGCONT)
        with contextlib.suppress(OSError):  # the terminal may be gone
            while any(process.poll() is None for process in group) and time.monotonic() < deadline:
                self.relay(0.02)
            self.relay(0)
        for process in group:
            try:
                process.wait(max(0.0, deadline - time.monotonic()))
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
