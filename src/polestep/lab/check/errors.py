"""The errors that end a check without a verdict. The command then exits with the code 2."""

from polestep.settings.errors import UserError


class CannotRun(UserError):
    """The user's file gives no answer."""


class NoVerdict(CannotRun):
    """The file has equations, but it is not certain how to read them."""
