"""The list of shipped rigs, and how to find a rig by its name or as `module:NAME`."""

import dataclasses
import importlib
import sys
from pathlib import Path
from types import ModuleType

from polestep.control.user_code.error_locator import describe_error
from polestep.control.user_code.loading import run_file
from polestep.rig.definition import Rig
from polestep.settings.errors import UserError, suggest

# Each shipped rig's name, and the module that defines its RIG.
SHIPPED = {
    "cartpole": "polestep.cartpole.rig",
    "arm": "polestep.arm.rig",
    "mechanism": "polestep.mechanism.rig",
    "biped": "polestep.biped.rig",
    "servos": "polestep.kondo.servos.rig",
}
# The Gymnasium environment of each rig that has one.
GYM_NAMES = {"cartpole": "CartPole-v0", "arm": "Arm-v0", "mechanism": "Mechanism-v0"}


def shipped_rigs() -> list[Rig]:
    """Return the rigs that come with polestep."""
    return [find_rig(name) for name in SHIPPED]


def known_rigs(own: Rig | None = None) -> list[Rig]:
    """Return the rig that the user has named, if any, and then the shipped ones."""
    return [own, *shipped_rigs()] if own else shipped_rigs()


def find_rig(address: str) -> Rig:
    """Return a shipped rig by name, or the user's own as `module:NAME` or `FILE.py:NAME`.

    This runs the user's module, so the address must come from them, and never from a bag or topic.
    """
    if address in SHIPPED:
        rig: Rig = importlib.import_module(SHIPPED[address]).RIG
        return rig
    source, _, name = address.rpartition(":")
    if address.endswith(".py"):
        raise UserError(f"say which Rig in that file to run, as in {address}:RIG")
    if not (source and name):
        raise UserError(
            f"there is no rig {address}; {suggest(address, SHIPPED)} "
            "(give a rig of your own as module:NAME)"
        )
    module = _import(source)
    found = {key: value for key, value in vars(module).items() if isinstance(value, Rig)}
    if name not in found:
        advice = suggest(name, found) if found else "it defines none at all"
        raise UserError(f"{source} has no Rig called {name}; {advice}")
    return dataclasses.replace(found[name], address=address)


def _import(source: str) -> ModuleType:
    """Import from the current folder first, as `python -m` does, or else from a file."""
    path = Path(source).expanduser().resolve()
    is_file = source.endswith(".py")
    if not is_file:
        sys.path.insert(0, str(Path.cwd()))
    try:
        return run_file(path) if is_file else importlib.import_module(source)
    except Exception as error:
        problem = describe_error(error)
        if isinstance(error, ModuleNotFoundError) and source.startswith(str(error.name)):
            problem += ". Run this in the module's folder, or give its file, as in path/mine.py:RIG"
        raise UserError(f"cannot import {source}: {problem}") from None
