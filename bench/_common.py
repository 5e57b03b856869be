"""What the benchmarks share: timing, tables and a ROS domain."""

import contextlib
import io
import statistics
import tempfile
import timeit
from collections.abc import Callable, Iterator
from typing import Any


def race(*runners: Callable[[], object], rounds: int = 9) -> list[float]:
    """Return each runner's median seconds a call. They take turns, so they share any noise."""
    counts = [max(1, timeit.Timer(runner).autorange()[0] // 4) for runner in runners]
    times = [
        [timeit.timeit(runner, number=n) / n for runner, n in zip(runners, counts, strict=True)]
        for _ in range(rounds)
    ]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def held_memory(process: Any) -> float:
    """Return a psutil process's MB. In the resident size, evicted libraries could hide a leak."""
    held = process.memory_full_info()
    return float(held.rss - held.shared + held.swap) / 1e6


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def table(*headings: str) -> None:
    print()
    row(*headings)
    print("|---" * len(headings) + "|")


@contextlib.contextmanager
def domain(lifetime: int = 600) -> Iterator[Any]:
    """A private ROS domain, whose nodes' logs are shown only after a failure."""
    from support.ros import Ros

    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        yield stack.enter_context(Ros(folder, lifetime))
        with contextlib.redirect_stdout(io.StringIO()):
            stack.close()
