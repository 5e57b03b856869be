"""`simulate` against MuJoCo under the same function, and the time that marking takes."""

import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import mujoco
import numpy as np

from _common import race, row, table
from plants import in_mujoco
from polestep import simulate
from polestep.numerics.arrays import Array
from support import ROOT, polestep

RATE = 200  # Hz
SUBSTEPS = 5  # of the integrator, in a period
SECONDS = 10
START = [0.1, 0.15, 0.0, 0.0]
LQR_GAIN = np.array([-10.0, -78.1, -12.1, -18.7])
PD_GAIN = np.array([[60.0, 0.0, 8.0, 0.0], [0.0, 20.0, 0.0, 1.5]])


def compare(rig: str, control: Callable[[Array, float], Array], limits: list[float]) -> None:
    """MuJoCo takes a period's steps in one call, and its own `ctrlrange` limits the effort."""
    model = in_mujoco(rig, len(limits))
    model.actuator_ctrllimited[:] = True
    model.actuator_ctrlrange[:] = [(-limit, limit) for limit in limits]

    def peer() -> Array:
        data = mujoco.MjData(model)
        states = np.empty((RATE * SECONDS, 4))
        qpos, qvel, ctrl = data.qpos, data.qvel, data.ctrl
        qpos[:] = START[:2]
        qvel[:] = START[2:]
        for period in range(RATE * SECONDS):
            state = np.concatenate((qpos, qvel))
            states[period] = state
            ctrl[:] = control(state, period / RATE)
            mujoco.mj_step(model, data, SUBSTEPS)
        return states

    def ours() -> Array:
        return simulate(rig, control, seconds=SECONDS, settings={"initial_state": START}).state

    np.testing.assert_allclose(ours(), peer(), atol=1e-9)
    our_time, peer_time = race(ours, peer, rounds=21)
    times = f"{our_time * 1e3:.0f} ms", f"{peer_time * 1e3:.0f} ms"
    row(f"{SECONDS} s of the {rig}", *times, f"{peer_time / our_time:.2f}×")


def marking(rig: str, count: int) -> float:
    """Return the seconds to mark copies of the examples, taken in turn, on the standard set."""
    examples = sorted((ROOT / "examples" / "controllers").glob(f"{rig}_*.py"))
    with tempfile.TemporaryDirectory() as folder:
        for index in range(count):
            shutil.copy(examples[index % len(examples)], Path(folder, f"student{index}.py"))
        began = time.perf_counter()
        result = polestep("score", rig, folder, "--jobs", 2, timeout=900)
        assert result.stdout.count(" 5/6") == count, result.stdout + result.stderr
        return time.perf_counter() - began


if __name__ == "__main__":
    table("`simulate`", "polestep", "MuJoCo", "Ratio")
    compare("cartpole", lambda state, t: -LQR_GAIN @ state, [15.0])
    compare("arm", lambda state, t: -PD_GAIN @ state, [30.0, 15.0])
    table("Marking", "30 files", "90 files", "Cost grows")
    for name in ("cartpole", "arm"):
        few = marking(name, 30)
        many = marking(name, 90)
        row(name, f"{few:.1f} s", f"{many:.1f} s", f"{many / few:.1f}×")
