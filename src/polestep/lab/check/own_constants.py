"""Moved."""
# ruff: noqa
# mypy: ignore-errors
from polestep.lab.check.judging.own_constants.referee import *
