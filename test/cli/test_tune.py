from dataclasses import replace

import numpy as np
import pytest

from polestep.cartpole import CartPole
from polestep.cartpole.balance import Balance
from polestep.cartpole.settings import CartPoleSimSettings, LqrSettings
from polestep.cartpole.tuning import batch_law
from polestep.cli import main
from polestep.control.recovery import FALLS, HITS_END, RECOVERS, outcomes
from polestep.numerics import lqr
from support.loops import cartpole_loop, time_to_upright


def test_it_prints_the_gain_for_the_weights_and_config_and_draws(tmp_path, capsys):
    pytest.importorskip("matplotlib")
    picture = tmp_path / "a b.png"
    options = [
        "--q",
        "20,50,1,2",
        "--r",
        "1e-1",
        "--set",
        "model.pole_length=0.6",
        "-o",
        str(picture),
    ]
    assert main(["tune", "cartpole", *options]) == 0
    gain = lqr(*CartPole(pole_length=0.6).linearize(), [20, 50, 1, 2], 0.1, 0.005).gain[0]
    assert ", ".join(f"{k:.3f}" for k in gain) in capsys.readouterr().out
    assert picture.read_bytes().startswith(b"\x89PNG")
    assert main(["tune", "cartpole", "--r", "0"]) == 2
    assert "r is 0, but must be above 0" in capsys.readouterr().err


def test_the_batch_verdicts_are_those_of_the_simulator_with_its_rail():
    starts = np.random.default_rng(0).uniform(-1, 1, (16, 4)) * (1.1, 0.7, 0, 2.5)
    plant, law = CartPoleSimSettings(), batch_law(Balance(LqrSettings()), 200)
    verdicts = outcomes(plant, law, starts, 8)
    assert set(verdicts) == {RECOVERS, HITS_END, FALLS}
    loops = (cartpole_loop({"initial_state": start, "swing_up": False}) for start in starts)
    assert list(verdicts == RECOVERS) == [time_to_upright(loop, 5) < 5 for loop in loops]
    weak = outcomes(replace(plant, force_limit=3), law, starts, 8)
    assert (weak == RECOVERS).sum() < (verdicts == RECOVERS).sum()
