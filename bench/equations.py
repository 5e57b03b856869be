"""How long `polestep derive` and `polestep check` take to answer, from start to exit."""

import statistics
import tempfile
import time
from pathlib import Path

from _common import row, table
from support import equation_files, polestep

TARGET = 5.0  # s
RUNS = 3
FILES = {path.name: path for path in equation_files().values()}
COMMANDS = {  # with the exit code that each must give
    "derive cartpole": 0,
    "derive arm": 0,
    "derive arm --absolute --latex": 0,
    "derive arm --friction --python": 0,
    "derive arm --full": 0,
    "check cartpole cartpole_right.py": 0,
    "check cartpole cartpole_gymnasium.py": 0,
    "check arm arm_wrong_centre.py": 1,
    "check arm arm_wrong_centre.py --plot": 1,
    "check cartpole cartpole_script.py": 0,
    "check cartpole cartpole_script.py --zero upright --plot": 1,
    "check arm endless_loop.py": 2,
}


def seconds(command: str, code: int, folder: str) -> float:
    words = [FILES.get(word, word) for word in command.split()]
    began = time.perf_counter()
    result = polestep(*words, cwd=folder)
    if result.returncode != code:
        raise SystemExit(f"{command} gave {result.returncode}, not {code}:\n{result.stderr}")
    return time.perf_counter() - began


def main() -> None:
    table("`polestep`", f"Median of {RUNS}", "Slowest", "Target")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "endless_loop.py").write_text("while True: pass\n")
        for command, code in COMMANDS.items():
            times = [seconds(command, code, folder) for _ in range(RUNS)]
            median, slowest = statistics.median(times), max(times)
            met = "met" if slowest <= TARGET else "missed"
            row(f"`{command}`", f"{median:.2f} s", f"{slowest:.2f} s", f"{TARGET:g} s, {met}")


if __name__ == "__main__":
    main()
