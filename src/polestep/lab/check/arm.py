"""Moved."""
# ruff: noqa
# mypy: ignore-errors
from polestep.lab.check.machines.arm import *
