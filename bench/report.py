"""Time and peak memory of `polestep report` on one hour of the arm, which records the most."""

import math
import os
import pty
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from rosbags.rosbag2 import Reader

from _common import row, table
from polestep.rig.topics import ENERGIES
from support import RIGS
from support.bags import STORAGES, TYPES, joints, number, write_bag

SECONDS = 3600
RATE = 200  # Hz
MEMORY_LIMIT = 500  # MB


def hour() -> Iterator[tuple[float, str, object]]:
    """Yield the arm's topics at their real rates. The markers are filler of a trail's size."""
    for step in range(SECONDS * RATE):
        t = step / RATE
        swing = [math.sin(t), math.cos(t)]
        state = joints(t, RIGS["arm"].joints, swing, swing, swing)
        data = bytes(TYPES.serialize_cdr(state, state.__msgtype__))
        for topic in ("/joint_states", "/joint_commands", "/joint_reference"):
            yield t, topic, data
        if step % 6 == 0:
            yield from ((t, f"/{topic}", number(swing[0])) for topic in ENERGIES)
            yield t, "/markers", bytes(3100)


def report(bag: Path) -> tuple[float, float, bool]:
    """Return seconds, peak MB, and whether a terminal saw a progress bar."""
    screen, terminal = pty.openpty()
    command = [sys.executable, "-m", "polestep", "report", bag.name, "--csv", "run.csv"]
    env = {**os.environ, "TERM": "xterm"}
    start = time.monotonic()
    shown = b""
    peak = 0.0
    process = subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=terminal, cwd=bag.parent, env=env
    )
    os.set_blocking(screen, False)
    while process.poll() is None:
        peak = max(peak, _high_water(process.pid))
        time.sleep(0.05)
        try:
            shown += os.read(screen, 65536)
        except BlockingIOError:
            continue
    os.close(screen)
    os.close(terminal)
    if process.returncode:
        sys.exit(shown.decode(errors="replace")[-2000:])
    return time.monotonic() - start, peak, b"Reading" in shown and b"%" in shown


def _high_water(pid: int) -> float:
    """Return the most memory that a process has held so far, in MB. Its rusage counts ours too."""
    for line in Path(f"/proc/{pid}/status").read_text().splitlines():
        if line.startswith("VmHWM"):
            return int(line.split()[1]) * 1024 / 1e6
    return 0.0


def bare_read(bag: Path) -> float:
    """Return the seconds that rosbags takes only to decode the topics that the report uses."""
    start = time.monotonic()
    with Reader(bag) as reader:
        used = [c for c in reader.connections if c.topic not in ("/markers", "/joint_commands")]
        for connection, _, data in reader.messages(used):
            TYPES.deserialize_cdr(data, connection.msgtype)
    return time.monotonic() - start


def main() -> None:
    """Print a row for each storage."""
    table("One-hour bag", "Size", "Report and CSV", "Bare decoding", "Peak memory", "Progress bar")
    for storage in STORAGES:
        with tempfile.TemporaryDirectory() as folder:
            bag = write_bag(Path(folder, "hour"), hour(), storage)
            size = sum(file.stat().st_size for file in bag.iterdir()) / 1e6
            seconds, peak, bar = report(bag)
            times = f"{seconds:.0f} s", f"{bare_read(bag):.0f} s"
            memory = f"{peak:.0f} MB (limit {MEMORY_LIMIT})"
            row(storage, f"{size:.0f} MB", *times, memory, "yes" if bar else "NO")


if __name__ == "__main__":
    main()
