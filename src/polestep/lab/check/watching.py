"""Moved."""
# ruff: noqa
# mypy: ignore-errors
from polestep.lab.check.reading.usage import *
