"""Execute a user's file as a module."""

import sys
from pathlib import Path
from types import ModuleType

MODULE_PREFIX = "_user_"


def new_module(path: Path) -> ModuleType:
    """Return an empty module for a file. It is not named __main__, so such a block stays idle."""
    name = f"{MODULE_PREFIX}{path.stem}"
    module = sys.modules[name] = ModuleType(name)  # where dataclasses look it up
    module.__file__ = str(path)
    return module


def run_file(path: Path, module: ModuleType | None = None) -> ModuleType:
    """Execute the file as it is now, by default in a new module. Raises whatever the file raises.

    The file can import its neighbours. They come last in the search, so that a student's
    `control.py` or `random.py` replaces no installed module.
    """
    if (folder := str(path.parent)) not in sys.path:
        sys.path.append(folder)
    module = module or new_module(path)
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module
