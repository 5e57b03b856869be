"""Fit a model to logs of a machine's motion."""
