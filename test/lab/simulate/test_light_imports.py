"""Running a user's controller loads no more of polestep than it needs."""

import subprocess
import sys

import pytest

HEAVY = {"polestep.page", "polestep.ros", "polestep.biped", "matplotlib", "rclpy", "sympy"}


@pytest.mark.parametrize(
    ("needs", "module", "also_absent"),
    [
        ("numpy", "polestep.lab.score.student_process", {"polestep.rig"}),
        ("numpy", "polestep.lab.simulate.run", set()),
        ("gymnasium", "polestep.gym", {"polestep.bags", "polestep.cartpole", "polestep.mechanism"}),
    ],
    ids=["student", "simulate", "gym"],
)
def test_an_import_stays_light(needs, module, also_absent):
    pytest.importorskip(needs)
    code = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not (HEAVY | also_absent) & set(loaded)
