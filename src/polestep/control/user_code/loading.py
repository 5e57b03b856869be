"""Execute a user's file as a module."""

import sys
from pathlib import Path
from types import ModuleType

from polestep.control.user_code.imports import OwnImports

MODULE_PREFIX = "_user_"


def new_module(path: Path) -> ModuleType:
    """Return an empty module for a file.

    Its name is not `__main__`, so a block under `if __name__ == "__main__":` does not run.
    """
    module = ModuleType(MODULE_PREFIX + path.stem)
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # where dataclasses look it up
    return module


def run_file(
    path: Path, module: ModuleType | None = None, source: str | bytes | None = None
) -> ModuleType:
    """Execute a file, and return its module. Raises whatever the file raises.

    The file can import the modules beside it, by name or with a dot, and they stay imported.

    Args:
        path: The user's file.
        module: The module to execute it in. The default is a new one.
        source: The code to execute. The default is what the file holds now.
    """
    imports = OwnImports(path)
    imports.put_in_place()
    if module is None:
        module = new_module(path)
    if source is None:
        source = path.read_bytes()
    module.__package__ = imports.package
    _execute(source, path, module)
    return module


def run_file_with(path: Path, imports: OwnImports) -> ModuleType:
    """Execute a file as `run_file` does, but keep its modules imported only within `with imports`.

    Where it can, the module takes the file's own name. A process that the file starts can then
    find its functions, also on Windows and macOS, where a new process imports them again.
    """
    if path.suffix == ".py" and imports.can_be_named(path.stem):
        name = path.stem
    else:
        name = MODULE_PREFIX + path.stem.replace(".", "_")
    module = ModuleType(name)
    module.__file__ = str(path)
    module.__package__ = imports.package
    imports.add(module)
    with imports:
        _execute(path.read_bytes(), path, module)
    return module


def _execute(source: str | bytes, path: Path, module: ModuleType) -> None:
    code = compile(source, str(path), "exec", dont_inherit=True)
    exec(code, vars(module))
