"""The sampler, which tells the parts of equations apart, and the comparison with its tolerances."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from polestep.lab.base_parameters.terms import GRAVITY
from polestep.lab.check.judging.known_plant.comparison import Comparison
from polestep.lab.check.judging.known_plant.tolerances import PerPart, PerPose
from polestep.lab.check.judging.sampling import StateRanges, draw_states, sample

STATES = draw_states(np.random.default_rng(1), 2, 8, StateRanges(3.0, 0.2, 4.0, [5.0]))


def equations(q, v, u):
    return 30 * np.sin(q) + 0.7 * v**2 - 0.2 * np.sign(v) + 1.3 * u + 0.1 * u * v


def test_each_term_ends_up_in_its_own_part():
    q, v, u = STATES
    samples = sample(equations, STATES, separate_combination=True)
    assert samples.at_rest == approx(30 * np.sin(q))
    assert samples.by_velocity == approx(0.7 * v**2)
    assert samples.by_friction == approx(-0.2 * np.sign(v))
    assert samples.by_effort[0] == approx(np.vstack([1.3 * u, 1.3 * u]))
    assert samples.by_combination == approx(0.1 * u * v)


@pytest.mark.parametrize("separate", [False, True])
def test_the_parts_add_up_to_the_answer(separate):
    samples = sample(equations, STATES, creep=1e-7, separate_combination=separate)
    assert samples.total(list(samples.parts)) == approx(equations(*STATES))


def test_the_tolerance_decides_whether_a_rounded_constant_is_a_fault():
    right = sample(equations, STATES)
    rounded = replace(right, at_rest=right.at_rest * 9.8 / 9.81)
    assert Comparison(rounded, right, PerPose(1e-5)).faulty_parts == [GRAVITY]
    assert Comparison(rounded, right, PerPart(2e-3)).faulty_parts == []
