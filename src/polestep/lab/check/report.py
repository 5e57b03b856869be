"""Moved."""
# ruff: noqa
# mypy: ignore-errors
from polestep.lab.check.reporting.report import *
