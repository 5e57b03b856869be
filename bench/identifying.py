"""`polestep identify` on logs of a real double pendulum, against the lab's published parameters.

The logs are not part of this project. Give their folder as `make bench ARGS="identifying=FOLDER"`.
It holds fit-*.csv, check-*.csv and the start, guess.yaml.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from _common import row, table
from polestep.arm import Arm
from polestep.config.loader import load_config
from support import polestep

EVERY, WITHIN, HORIZON, STEP = 0.1, 4.0, 0.25, 0.001  # s
# The lab gives each inertia about its joint.
PUBLISHED = {"m": (0.52346, 0.62557), "lg": (0.2, 0.25569), "about_joint": (0.031887, 0.050870)}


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


def main(folder: Path) -> None:
    start, checks = folder / "guess.yaml", sorted(folder.glob("check-*.csv"))
    with tempfile.TemporaryDirectory() as scratch:
        fitted, began = Path(scratch, "fitted.yaml"), time.perf_counter()
        logs = sorted(folder.glob("fit-*.csv"))
        result = polestep("identify", "arm", *logs, "--params", start, "-o", fitted)
        seconds = time.perf_counter() - began
        assert result.returncode == 0, result.stderr
        models = {
            "The start": load_config("arm", start).plant_settings().model,
            "The lab's published parameters": published(),
            f"Fitted, in {seconds:.0f} s": load_config("arm", fitted).plant_settings().model,
        }
    table("Model", *(log.stem for log in checks))
    for name, arm in models.items():
        row(name, *(f"{prediction_error(arm, log):.1f}°" for log in checks))


if __name__ == "__main__":
    if sys.argv[1:]:
        main(Path(sys.argv[1]).expanduser())
    else:
        print("Skipped, for want of the logs. Give their folder as identifying=FOLDER.")
