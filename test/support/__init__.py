"""Helpers for the tests and the benchmarks."""

import contextlib
import importlib.util
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from polestep.rig.registry import shipped_rigs

RIGS = {rig.name: rig for rig in shipped_rigs()}
ROOT = Path(__file__).resolve().parents[2]
NO_LAUNCH = "needs launch_ros and a colcon build of polestep; source ROS 2 and the workspace"
NO_PROGRAM = "needs a system program:"  # such a skip is fine under `make test`, but not in CI


def can_launch():
    """Whether `ros2 launch polestep` can work here."""
    prefixes = os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
    built = any(Path(prefix, "lib", "polestep").is_dir() for prefix in prefixes)
    return built and bool(importlib.util.find_spec("launch_ros"))


def reference(name):
    """Return the values in test/data/NAME.json."""
    return json.loads((ROOT / "test" / "data" / f"{name}.json").read_text())


def polestep(*arguments, timeout=120, **options):
    """Run the `polestep` command as a process, and return its CompletedProcess."""
    command = [sys.executable, "-m", "polestep", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def wait_for(condition, timeout=40.0, meanwhile=None):
    """Return the condition's first true value. `meanwhile` is called between the looks.

    A condition that reads a message which has not arrived yet, as `states[-1]` may, is false.
    """
    deadline = time.monotonic() + timeout
    while True:
        with contextlib.suppress(IndexError):
            if value := condition():
                return value
        assert time.monotonic() < deadline, f"still waiting after {timeout} s"
        if meanwhile:
            meanwhile()
        time.sleep(0.02)


def equation_files():
    """Return each file of equations by its name: the examples, and those that only tests use."""
    folders = ROOT / "examples" / "equations", ROOT / "test" / "data" / "equations"
    return {path.stem: path for folder in folders for path in sorted(folder.glob("*.py"))}
