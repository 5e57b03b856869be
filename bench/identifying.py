"""`polestep identify` on rough simulated benches, and on logs of a real double pendulum.

The real logs are not part of this project. Give their folder as `ARGS="identifying=FOLDER"`.
It holds fit-*.csv, check-*.csv and the start, guess.yaml.
"""

import contextlib
import io
import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from _common import row, table
from polestep.arm import Arm
from polestep.cli import main as polestep
from polestep.rig.config.loader import load_config
from support.rough_logs import rough_log, write_table

SEEDS = {"cartpole": range(30), "arm": range(30, 50)}
TARGET = 0.9  # of the logs, in which every stated value is within three deviations of the truth

# A prediction of the real machine starts EVERY so often WITHIN the first seconds of a log.
EVERY = 0.1  # s
WITHIN = 4.0  # s
HORIZON = 0.25  # s
STEP = 0.001  # s
# The lab gives each inertia about its joint.
PUBLISHED = {"m": (0.52346, 0.62557), "lg": (0.2, 0.25569), "about_joint": (0.031887, 0.050870)}


def identify(*arguments: object) -> tuple[str, float]:
    """Return what the command prints, which is nothing if it fails, and its CPU seconds."""
    began = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        code = polestep(["identify", *map(str, arguments)])
    return "" if code else printed.getvalue(), time.process_time() - began


def rough_benches(scratch: Path) -> bool:
    """Fit each log from the default model. A refusal, or a claim of other signs, is a miss."""
    errors = {}
    spreads = {}
    hits = []
    seconds = []
    for rig, seeds in SEEDS.items():
        for seed in seeds:
            machine, rows = rough_log(rig, seed)
            log = write_table(scratch / "log.csv", rig, rows)
            text, cpu = identify(rig, log, "-o", scratch / "rough.yaml")
            stated = re.findall(r"^  (\S.*?) +(\S+) ± (\S+)", text, re.MULTILINE)
            is_hit = bool(stated) and "do not have our signs" not in text
            for label, value, spread in stated:
                true = machine.truth[label]
                errors.setdefault((rig, label), []).append(abs(float(value) - true) / true)
                spreads.setdefault((rig, label), []).append(float(spread) / true)
                is_hit = is_hit and abs(float(value) - true) <= 3 * float(spread)
            hits.append(is_hit)
            seconds.append(cpu)
    table("Rig", "Value", "Stated in", "Within 3 deviations", "Median error", "Median deviation")
    for key in sorted(errors):
        error, spread = np.array(errors[key]), np.array(spreads[key])
        medians = (f"{100 * np.median(each):.1f} %" for each in (error, spread))
        row(*key, len(error), np.sum(error <= 3 * spread), *medians)
    print(f"\nEvery stated value is within three deviations in {sum(hits)} of {len(hits)} logs.")
    print(f"The median fit takes {np.median(seconds):.1f} s of CPU.")
    return bool(np.mean(hits) >= TARGET)


def published() -> Arm:
    (m1, m2), (lg1, lg2), (j1, j2) = PUBLISHED.values()
    masses = {"m1": m1, "m2": m2, "lg1": lg1, "lg2": lg2, "l1": 0.2, "l2": 0.3}
    frictions = {"friction1": 0.001, "friction2": 0.001, "coulomb1": 0.16, "coulomb2": 0.12}
    return Arm(**masses, **frictions, i1=j1 - m1 * lg1**2, i2=j2 - m2 * lg2**2)


def prediction_error(arm: Arm, log: Path) -> float:
    """Return the RMS error of both angles in degrees, with the log interpolated linearly."""
    time, *columns = np.loadtxt(log, delimiter=",", skiprows=1).T

    def measured(at: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(at, time, column) for column in columns], axis=-1)

    begins = np.arange(0, WITHIN, EVERY)
    torques = measured(begins[:, None] + np.arange(0, HORIZON, STEP))[..., 4:]
    ends = arm.rollout(measured(begins)[:, :4], torques, STEP)[:, -1]
    errors = (ends - measured(begins + HORIZON)[:, :4])[:, :2]
    return float(np.degrees(np.sqrt(np.mean(np.square(errors)))))


def real_machine(folder: Path, scratch: Path) -> None:
    start = folder / "guess.yaml"
    fitted = scratch / "real.yaml"
    logs = sorted(folder.glob("fit-*.csv"))
    checks = sorted(folder.glob("check-*.csv"))
    text, seconds = identify("arm", *logs, "--params", start, "-o", fitted)
    assert text, "the real logs were not fitted"
    models = {
        "The start": load_config("arm", start).plant_settings().model,
        "The lab's published parameters": published(),
        f"Fitted, in {seconds:.0f} s of CPU": load_config("arm", fitted).plant_settings().model,
    }
    table("Model", *(log.stem for log in checks))
    for name, arm in models.items():
        row(name, *(f"{prediction_error(arm, log):.1f}°" for log in checks))


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        if sys.argv[1:]:
            real_machine(Path(sys.argv[1]).expanduser(), Path(scratch))
        else:
            print("For the real machine, give the folder of its logs as identifying=FOLDER.")
        return 0 if rough_benches(Path(scratch)) else 1


if __name__ == "__main__":
    sys.exit(main())
