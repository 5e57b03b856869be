"""Helpers that keep `make test` short."""

import pytest


def slow_case(*values):
    """Return a case of a sweep that only `make test-all` runs."""
    return pytest.param(*values, marks=pytest.mark.slow)


def draw_coarse_maps(monkeypatch):
    """Make `polestep tune` try few starts for its maps, which take most of its time."""
    monkeypatch.setattr("polestep.lab.tune.recovery._STRIDES", (24,))
