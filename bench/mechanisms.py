"""Mechanisms from URDFs: deriving, stepping against MuJoCo, planning and swinging up."""

import itertools
import math
import tempfile
import time
from pathlib import Path

import mujoco
import numpy as np

from _common import race, row, table
from polestep import simulate
from polestep.mechanism import Mechanism
from polestep.mechanism.settings import MechanismLqrSettings
from polestep.mechanism.swing_planning import plan_swing
from support.mechanisms import (
    SIZES,
    disturbed_swing,
    in_mujoco,
    joint,
    link,
    random_urdf,
    robot,
    saved,
    varied,
)

DT = 0.001  # s
RUNS = 100
VARIATIONS = 40


def spatial_arm(joints: int) -> str:
    """A turntable, a shoulder, an elbow and a wrist that rolls."""
    names = ["base", *(f"link{k}" for k in range(joints))]
    axes = ("0 0 1", "0 1 0", "0 1 0", "0 0 1")
    parts = []
    for k, (parent, child) in enumerate(itertools.pairwise(names)):
        parts += [joint(f"joint{k}", parent, child, axis=axes[k], xyz="0 0 0.3", effort=50)]
        parts += [link(child, 2 - 0.4 * k, (0, 0, 0.14), (0.02, 0.018, 0.004))]
    return robot(*parts)


def skew_chain(joints: int) -> str:
    """The worst case: no axis lies along another, and no entry of an inertia tensor is 0."""
    return random_urdf(0, joints, chain=True)


def speed(label: str, urdf: str | Path) -> None:
    """The first mechanism's time includes importing SymPy and xacro."""
    began = time.perf_counter()
    plant = Mechanism.from_urdf(urdf)
    joints = len(plant.joints)
    effort = (0.05,) * len(plant.motors)
    state = tuple(np.linspace(0.2, 0.9, 2 * joints).tolist())
    plant.step(state, effort, DT)
    deriving = time.perf_counter() - began

    model = in_mujoco(urdf, plant.motors, DT)
    data = mujoco.MjData(model)
    qpos, qvel, ctrl = data.qpos, data.qvel, data.ctrl

    def mujoco_step() -> tuple[float, ...]:
        qpos[:], qvel[:], ctrl[:] = state[:joints], state[joints:], effort
        mujoco.mj_step(model, data)
        return (*qpos.tolist(), *qvel.tolist())

    np.testing.assert_allclose(plant.step(state, effort, DT), mujoco_step(), atol=1e-11)
    ours, peer = race(lambda: plant.step(state, effort, DT), mujoco_step, rounds=21)
    times = f"{deriving:.2f} s", f"{ours * 1e6:.1f} µs", f"{peer * 1e6:.1f} µs"
    row(label, joints, *times, f"{peer / ours:.2f}×")


def planning(name: str, xacro_args: str = "") -> float:
    settings = MechanismLqrSettings(urdf=name, xacro_args=xacro_args)
    start = settings.model.hanging[: len(settings.model.joints)]
    began = time.perf_counter()
    plan_swing(settings.system, start, settings.first_target)
    return time.perf_counter() - began


def swinging(name: str) -> None:
    """Times count from the start of a run, so they include calming down before the swing."""
    first = planning(name)
    runs = [disturbed_swing(name, seed).figures["settled_at"] for seed in range(RUNS)]
    times = np.nan_to_num(runs, nan=math.inf)
    held = 0
    plans = []
    for seed in range(VARIATIONS):
        settings = {"urdf": name, "xacro_args": varied(name, seed)}
        plans.append(planning(name, settings["xacro_args"]))
        held += simulate("mechanism", seconds=10, settings=settings).settled
    up = f"{(times < 4).sum()} of {RUNS}; the slowest {times.max():.2f} s"
    others = f"{held} of {VARIATIONS}", f"{np.median(plans):.1f} s; {max(plans):.1f} s"
    row(f"`{name}`", f"{first:.1f} s", up, *others)


if __name__ == "__main__":
    table("Mechanism", "Joints", "Derived in", "A step", "MuJoCo's", "Ratio")
    for shipped in SIZES:
        speed(f"`{shipped}`", shipped)
    with tempfile.TemporaryDirectory() as folder:
        for kind, make in (("A spatial arm", spatial_arm), ("A skew chain", skew_chain)):
            for count in (2, 3, 4):
                speed(kind, saved(Path(folder), make(count)))
    table(
        "Mechanism", "Planned in", "Up within 4 s", "Variations up", "Their plans: median; longest"
    )
    for shipped in SIZES:
        swinging(shipped)
