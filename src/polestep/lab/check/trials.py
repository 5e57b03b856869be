"""Moved."""
# ruff: noqa
# mypy: ignore-errors
from polestep.lab.check.errors import CannotRun as CannotRun
