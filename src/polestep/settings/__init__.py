"""Declare parameters, read and write a user's files, and raise errors that a user can act on."""

from polestep.settings.fields import setting

__all__ = ["setting"]
