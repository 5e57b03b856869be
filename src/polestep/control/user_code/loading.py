"""Execute a user's file as a module."""

import sys
from pathlib import Path
from types import ModuleType

from polestep.control.user_code.imports import OwnImports

MODULE_PREFIX = "_user_"


def new_module(path: Path) -> ModuleType:
    """Return an empty module for a file. It is not named __main__, so such a block stays idle."""
    name = f"{MODULE_PREFIX}{path.stem}"
    module = sys.modules[name] = ModuleType(name)  # where dataclasses look it up
    module.__file__ = str(path)
    return module


def run_file(
    path: Path, module: ModuleType | None = None, source: str | bytes | None = None
) -> ModuleType:
    """Execute the file as it is now, by default in a new module. Raises whatever the file raises.

    The file can import its neighbours, by name or with a dot, and they stay imported. A `source`
    is executed in the place of what the file holds.
    """
    imports = OwnImports(path)
    imports.put_in_place()
    module = module or new_module(path)
    module.__package__ = imports.package
    _execute(path.read_bytes() if source is None else source, path, module)
    return module


def run_file_with(path: Path, imports: OwnImports) -> ModuleType:
    """Like `run_file`, but the file and its neighbours are imported only within `with imports`.

    Where it can, the module takes the file's own name. A process that the file starts then finds
    its functions, also on Windows and macOS, where that process must import them anew.
    """
    is_importable = imports.can_be_named(path.stem) and path.suffix == ".py"
    module = ModuleType(path.stem if is_importable else MODULE_PREFIX + path.stem.replace(".", "_"))
    module.__file__ = str(path)
    module.__package__ = imports.package
    imports.add(module)
    with imports:
        _execute(path.read_bytes(), path, module)
    return module


def _execute(source: str | bytes, path: Path, module: ModuleType) -> None:
    exec(compile(source, str(path), "exec", dont_inherit=True), vars(module))
