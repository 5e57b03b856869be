"""The example controllers, on rigs that they were not tuned on."""

import runpy

import numpy as np
import pytest
from pytest import approx
from scipy.optimize import minimize

from polestep import simulate
from support import ROOT, loops

FOLDER = ROOT / "examples" / "controllers"


@pytest.mark.parametrize("cart", [(1, 0.1, 1), *loops.OTHER_CARTS[::2]])
@pytest.mark.parametrize("name", ["pid", "poles", "mpc"])
def test_they_balance_and_move_any_cart(name, cart):
    if name == "poles":
        pytest.importorskip("control")
    settings = loops.other_cart(*cart) | loops.UPRIGHT | {"physics_step": 0.005}
    file = FOLDER / f"cartpole_{name}.py"
    run = simulate("cartpole", file, seconds=9, settings=settings, targets=[(2, {"cart": 0.4})])
    assert run.settled and run.figures["cart_travel"] < 0.6


def test_mpc_keeps_to_a_short_rail_that_it_would_otherwise_overrun():
    def run(track):
        settings = {"initial_state": [0, 0.25, 0, 0], "track_limit": track}
        return simulate("cartpole", FOLDER / "cartpole_mpc.py", seconds=6, settings=settings)

    free, short = run(5), run(0.33)
    assert (
        short.settled and short.figures["cart_travel"] < 0.32 < 0.35 < free.figures["cart_travel"]
    )


def test_its_solver_agrees_with_slsqp():
    solve_qp = runpy.run_path(str(FOLDER / "cartpole_mpc.py"))["solve_qp"]
    random = np.random.default_rng(3)
    root, f, G = random.normal(size=(5, 5)), 3 * random.normal(size=5), random.normal(size=(9, 5))
    H, h = root @ root.T + np.eye(5), random.uniform(0.1, 0.5, 9)
    within = {"type": "ineq", "fun": lambda u: h - G @ u}
    best = minimize(lambda u: u @ H @ u + 2 * f @ u, np.zeros(5), constraints=within, tol=1e-12)
    assert solve_qp(H, f, G, h) == approx(best.x, abs=1e-5)
    assert (G @ best.x - h).max() == approx(0, abs=1e-8)


def test_the_arms_pid_carries_a_load_that_it_is_not_told_of():
    goal = [(0, {"shoulder": 0.8, "elbow": -1.1})]
    run = simulate("arm", FOLDER / "arm_pid.py", seconds=3, plant={"model.m2": 1.3}, targets=goal)
    assert run.state[-1] == approx([0.8, -1.1, 0, 0], abs=1e-4)
