"""Moved."""
# ruff: noqa
# mypy: ignore-errors
from polestep.lab.check.judging.as_written import *
