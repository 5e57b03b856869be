"""Moved."""
# ruff: noqa
# mypy: ignore-errors
from polestep.lab.check.judging.known_plant.rig_judge import *
