"""Give each user's file its own copies of the modules beside it.

Python keeps one module of each name, in `sys.modules`, and finds new ones along `sys.path`. So
after `a/mine.py` has imported its `helper`, `b/mine.py` would get that same module. Here each file
has its own entries in both, which are in place only while the file runs.

A "neighbour" is a module beside the user's file. A "rival" is another module of the same name.
"""

import contextlib
import os
import sys
import threading
from importlib.machinery import PathFinder
from pathlib import Path
from types import ModuleType

_TOP_PACKAGE = "_user_package"  # stands for the root of the file system in a relative import
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
_NEVER_OWN = {"__main__", "polestep", *sys.stdlib_module_names}
_one_file_at_a_time = threading.RLock()


class OwnImports:
    """Within `with`, an import finds the file's own neighbours. It may be entered many times.

    An installed library goes before a neighbour, so a student's `control.py` or `random.py` does
    not replace a library. If the caller has already imported a neighbour, both share it.

    Attributes:
        package: The name that a relative import in the file starts from.
        are_in_place: Whether `sys.modules` and `sys.path` hold the file's entries now.
    """

    def __init__(self, path: Path) -> None:
        folder = path.parent.resolve()
        root = _package_root(folder)
        self.package = _package_name(folder)
        self.are_in_place = False
        self._depth = 0  # of nested `with` blocks
        self._folders = [str(path.parent)]  # the file's entries in sys.path
        if root != folder:
            self._folders.append(str(root))
        self._neighbours = _neighbours(self._folders)
        self._own: dict[str, ModuleType] = {}  # the file's entries in sys.modules
        for outer_folder in (root, *root.parents):
            self.add(_empty_package(outer_folder))
        self._hidden: dict[str, ModuleType] = {}  # the rivals, while they are out of sys.modules
        self._earlier_names: set[str] = set()
        self._earlier_path: list[str] = []
        self._rival_folders = [entry for entry in sys.path if self._is_rival_folder(entry)]

    def can_be_named(self, name: str) -> bool:
        """Return whether `import name` finds a neighbour, and not a library."""
        return name in self._neighbours

    def add(self, module: ModuleType) -> None:
        """Count a module as the file's own. Call this outside `with`."""
        self._own[module.__name__] = module

    def put_in_place(self) -> None:
        """Hide other modules of the same names, and bring in the file's own."""
        taken = {_top_level(name) for name in self._own}
        taken.update(name for name in self._neighbours if self._is_rival_module(name))
        self._hidden = {}
        if not taken.isdisjoint(sys.modules):
            for name in list(sys.modules):
                if _top_level(name) in taken:
                    self._hidden[name] = sys.modules.pop(name)
        self._earlier_names = set(sys.modules)
        sys.modules.update(self._own)

        self._earlier_path = list(sys.path)
        others = [entry for entry in sys.path if entry not in self._rival_folders]
        _set_search_path(others + self._folders + self._rival_folders)
        self.are_in_place = True

    def __enter__(self) -> None:
        _one_file_at_a_time.acquire()
        self._depth += 1
        if self._depth == 1:
            self.put_in_place()

    def __exit__(self, *_: object) -> None:
        try:
            self._depth -= 1
            if self._depth == 0:
                self._put_away()
        finally:
            _one_file_at_a_time.release()

    def _put_away(self) -> None:
        """Keep what the file has imported from its own folders, and restore the rest."""
        self.are_in_place = False
        for entry in sys.path:  # the file may have added some itself
            if entry not in self._earlier_path and entry not in self._folders:
                self._folders.append(entry)
        new_names = sys.modules.keys() - self._earlier_names
        own_names = {name for name in new_names if "." not in name and self._is_own(name)}
        for name in new_names:
            if _top_level(name) in own_names:
                module = sys.modules.pop(name)
                if name not in self._own:
                    _remove_bytecode(module)
                self._own[name] = module
        sys.modules.update(self._hidden)
        added_by_libraries = [entry for entry in self._folders if _is_library(entry)]
        _set_search_path(self._earlier_path + added_by_libraries)

    def _is_own(self, name: str) -> bool:
        if name in self._own:
            return True
        home = _home_of(sys.modules[name])
        return not _is_library(home) and self._is_own_folder(home)

    def _is_own_folder(self, real_path: str) -> bool:
        return any(real_path == os.path.realpath(folder) for folder in self._folders)

    def _is_rival_module(self, name: str) -> bool:
        """Return whether the caller has imported another module of a neighbour's name."""
        if name not in sys.modules:
            return False
        return _home_of(sys.modules[name]) != self._neighbours[name]

    def _is_rival_folder(self, entry: str) -> bool:
        """Return whether an entry of `sys.path` holds another module of a neighbour's name."""
        if _is_library(entry) or self._is_own_folder(os.path.realpath(entry)):
            return False
        return any(PathFinder.find_spec(name, [entry]) for name in self._neighbours)


def _top_level(name: str) -> str:
    """Return `a` for the module `a.b.c`."""
    return name.partition(".")[0]


def _set_search_path(entries: list[str]) -> None:
    without_repeats = dict.fromkeys(entries)
    sys.path[:] = without_repeats


def _package_root(folder: Path) -> Path:
    """Return the nearest folder, from this one upward, that is not a Python package."""
    while (folder / "__init__.py").is_file() and folder.name.isidentifier():
        folder = folder.parent
    return folder


def _package_name(folder: Path) -> str:
    """Name a folder after its whole path, so that each dot of a relative import goes up one."""
    parts = [part.replace(".", "_") for part in folder.parts[1:]]
    return ".".join([_TOP_PACKAGE, *parts])


def _empty_package(folder: Path) -> ModuleType:
    package = ModuleType(_package_name(folder))
    package.__path__ = [str(folder)]
    return package


def _neighbours(folders: list[str]) -> dict[str, str]:
    """Return the folder of each module in these folders, unless a library has its name."""
    libraries = [entry for entry in sys.path if _is_library(entry)]
    found: dict[str, str] = {}
    for folder in folders:
        for path in Path(folder).glob("*"):
            name = path.name.removesuffix(".py")
            if "." in name or name in _NEVER_OWN or name in found:
                continue
            holds_code = path.suffix == ".py" or any(path.glob("*.py"))
            if holds_code and not PathFinder.find_spec(name, libraries):
                found[name] = os.path.realpath(folder)
    return found


def _home_of(module: ModuleType) -> str:
    """Return the real path of the folder in which a top-level module was found, if there is one."""
    spec = getattr(module, "__spec__", None)
    if spec is None:
        return ""
    places = list(getattr(spec, "submodule_search_locations", None) or [])
    if spec.has_location and spec.origin:
        places.append(spec.origin)
    if not places:
        return ""
    return os.path.realpath(Path(places[0]).parent)


def _is_library(folder: str) -> bool:
    return not _LIBRARY_FOLDERS.isdisjoint(Path(folder).parts)


def _remove_bytecode(module: ModuleType) -> None:
    """Delete a module's .pyc file.

    Python would go on using it after an edit that keeps the file's size, within the same second.
    """
    cached = getattr(module, "__cached__", None)
    if cached and cached != getattr(module, "__file__", None):
        with contextlib.suppress(OSError):
            Path(cached).unlink()
