"""Execute a user's file as a module."""

import sys
from pathlib import Path
from types import ModuleType


def run_file(path: Path) -> ModuleType:
    """Return a new module each time, from the file as it is now. Raises whatever the file raises.

    The file can import its neighbours. They come last in the search, so that a student's
    `control.py` or `random.py` replaces no installed module.
    """
    if (folder := str(path.parent)) not in sys.path:
        sys.path.append(folder)
    # Not named __main__, so that such a block stays idle. Dataclasses look the module up.
    name = f"_user_{path.stem}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    exec(compile(path.read_bytes(), str(path), "exec", dont_inherit=True), vars(module))
    return module
