"""The swing-up on other people's rigs. `time_to_upright` is infinite if the cart meets an end."""

import math

import pytest

from support import ROOT, adapter
from support.adapter import Loop
from support.loops import random_cartpole
from support.speed import slow_case

QUICK = {"physics_step": 0.01}


@pytest.mark.parametrize(
    ("name", "seconds"), [("pivot_friction", 3), ("heavy_cart", 14), ("hits_rail", 2)]
)
def test_published_rigs_come_up(name, seconds):
    file = ROOT / "test" / "data" / "rigs" / f"swingup_{name}.yaml"
    loop = Loop("cartpole", adapter.parameters("cartpole", file)["cartpole_sim"])
    assert loop.time_to_upright(seconds + 3) < seconds
    assert not loop.warning()


@pytest.mark.parametrize("seed", [1000, 1001, *map(slow_case, range(1002, 1020))])
def test_seeded_rigs_come_up(seed):
    assert Loop("cartpole", random_cartpole(seed) | QUICK).time_to_upright(12) < 10


@pytest.mark.parametrize("length", [0.1, 2.0])
def test_the_worst_corner_of_the_range_comes_up(length):
    omega = math.sqrt(1.5 * 9.81 / length)
    corner = {
        "model.pole_mass": 1.0,
        "model.pole_length": length,
        "model.cart_friction": 2.0,
        "model.pole_friction": 0.05 * 2 * omega * length**2 / 3,
        "force_limit": 12.0,
        "track_limit": length,
        "rate": 2 * omega,
    }
    assert Loop("cartpole", corner | QUICK).time_to_upright(28) < 25


@pytest.mark.parametrize("told", [True, False])
@pytest.mark.parametrize("friction", [0.01, 0.025])
def test_pivot_friction_is_overcome_whether_the_controller_is_told_or_not(friction, told):
    values = {"model.pole_friction": friction}
    loop = Loop("cartpole", QUICK | (values if told else {}), values)
    assert loop.time_to_upright(15) < 12


@pytest.mark.parametrize(
    ("values", "plant_only", "cause"),
    [
        ({"force_limit": 0.5, "model.pole_friction": 0.01}, {}, "the motor is too weak"),
        ({"track_limit": 0.05, "model.pole_friction": 0.03}, {}, "the rail is too short"),
        ({"rate": 2, "model.pole_length": 0.1}, {}, "raise rate to 25 Hz"),
        ({}, {"command_delay": 0.15}, "command_delay"),
    ],
)
def test_when_it_cannot_succeed_it_says_why(values, plant_only, cause):
    loop = Loop("cartpole", values | QUICK, plant_only)
    loop.run(25)
    assert loop.warning().startswith("cannot swing the pole up") and cause in loop.warning()
