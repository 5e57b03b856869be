"""Our Hermite curve, against SciPy's."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.interpolate import BPoly

from polestep.control.trajectories.curve import Curve


@pytest.mark.parametrize("given", [2, 3], ids=["cubic", "quintic"])
def test_a_curve_and_its_rates_are_scipys(given):
    random = np.random.default_rng(given)
    knot_times = np.cumsum(random.uniform(0.1, 2, 6))
    values = random.normal(size=(6, 3))
    values[:, given:] = math.nan
    curve = Curve(np.column_stack([knot_times, values]))
    scipys = BPoly.from_derivatives(knot_times, values[:, :given])

    times = np.linspace(knot_times[0], knot_times[-1], 50, endpoint=False)
    expected = np.transpose([scipys(times, order) for order in range(3)])
    assert np.array([curve.at(time) for time in times]) == approx(expected, abs=1e-9)
    assert curve.positions_at(times) == approx(expected[:, 0], abs=1e-9)

    sample_times = np.linspace(knot_times[:-1], knot_times[1:], 5).T
    positions, velocities = curve.sampled(5)
    assert positions == approx(scipys(sample_times), abs=1e-9)
    assert velocities == approx(scipys(sample_times, 1), abs=1e-9)


@pytest.mark.parametrize("knots", [[[1, 0.7, 2, 3]], [[0, 0, 0, 0], [1, 0.7, 2, 3]]], ids=len)
def test_a_curve_rests_at_its_last_knot(knots):
    curve = Curve(np.array(knots, dtype=float))
    assert curve.at(1.0) == curve.at(5.0) == (0.7, 0.0, 0.0)
    assert curve.positions_at(np.array([1.0, 5.0])) == approx(0.7)
