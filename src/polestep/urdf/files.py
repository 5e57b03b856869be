"""Find and read a user's URDF or xacro, and find the meshes that it names."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from polestep.errors import UserError, suggest
from polestep.share import shipped

File = str | os.PathLike[str]

MAX_BYTES = 2_000_000
_SHIPPED_SUFFIX = ".urdf.xacro"
_MESH_SUFFIXES = (".stl", ".dae", ".obj", ".ply", ".glb", ".gltf")


class _Expansion(NamedTuple):
    sources: dict[Path, bytes]  # the file, and all that it includes
    urdf: str


_expansions: dict[object, _Expansion] = {}  # by the path and the arguments


def find_urdf(name: File) -> Path:
    """Return the file for a path, a package:// address or a shipped URDF's name."""
    text = os.fspath(name)
    names = sorted(p.name.removesuffix(_SHIPPED_SUFFIX) for p in shipped("urdf").glob("*.urdf.*"))
    if text in names:
        return shipped(f"urdf/{text}{_SHIPPED_SUFFIX}")
    if path := _find(text, Path.cwd()):
        return path
    if re.fullmatch(r"\w*", text) or text.partition(".")[0] in names:
        advice = suggest(text.partition(".")[0], names)
        raise UserError(f"there is no URDF {text[:100]!r}; give a file's path, or {advice}")
    raise UserError(f"there is no URDF file {text[:200]} (the current folder is {Path.cwd()})")


def read_urdf(path: Path, arguments: Mapping[str, object] | None = None) -> str:
    """Return a file's text as plain URDF, or raise UserError. Only a xacro is evaluated."""
    given = {name: str(value) for name, value in (arguments or {}).items()}
    key = path, frozenset(given.items())
    known = _expansions.get(key)
    if not known or any(_content(file) != data for file, data in known.sources.items()):
        known = _expansions[key] = _expand(path, given)
    return known.urdf


def expand_xacro(path: Path, arguments: Mapping[str, str]) -> Any:
    """Return a xacro's document, or raise UserError."""
    import xacro

    try:
        return xacro.process_file(str(path), mappings=dict(arguments))
    except (xacro.XacroException, ExpatError, RecursionError) as error:
        advice = ""
        if missing := re.search(r"substitution argument (\S+)", str(error)):
            advice = f"; {suggest(missing[1], arguments)}" if arguments else "; give it a value"
        raise UserError(f"{path}: {error}{advice}") from None


def xacro_arguments(text: str) -> dict[str, str]:
    """Read `NAME:=VALUE NAME:=VALUE`, as xacro's command line has them, or raise UserError."""
    pairs = [re.fullmatch(r"([\w.]+):?=(.*)", word) for word in text.split()]
    if not all(pairs):
        raise UserError(f"xacro_args is {text[:100]}; write it as NAME:=VALUE NAME:=VALUE")
    return {pair[1]: pair[2] for pair in pairs if pair}


def find_mesh(name: str, folder: Path | None = None) -> Path | None:
    """Return the file of a mesh that a URDF in this folder names, if there is one."""
    return _find(name, folder or Path.cwd()) if name.lower().endswith(_MESH_SUFFIXES) else None


def _find(name: str, folder: Path) -> Path | None:
    """A package that is not installed is looked for around the folder, as in a clone of it."""
    if name.startswith("package://"):
        package, _, inside = name.removeprefix("package://").partition("/")
        around = [folder, *folder.parents]
        homes = [*_installed(package), *(near / package for near in around), *around[:3]]
        candidates = [home / inside for home in homes]
    else:
        candidates = [folder / os.path.expanduser(name.removeprefix("file://"))]  # noqa: PTH111
    return next((path.resolve() for path in candidates if os.path.isfile(path)), None)  # noqa: PTH113


def _installed(package: str) -> list[Path]:
    prefixes = filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep))
    return [Path(prefix, "share", package) for prefix in prefixes]


def _content(path: Path) -> bytes:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(MAX_BYTES + 1)
    return b""


def _expand(path: Path, arguments: dict[str, str]) -> _Expansion:
    sources = {path: _content(path)}
    if len(sources[path]) > MAX_BYTES:
        raise UserError(f"{path}: over the limit of {MAX_BYTES:,} bytes. Is it the right file?")
    try:
        robot = ElementTree.fromstring(sources[path])
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise UserError(
            f"{path} is not well-formed XML: {error}. Mend that place, and save the file in UTF-8."
        ) from None
    if robot.tag != "robot":
        raise UserError(f"{path} starts with <{robot.tag[:60]}>, but a URDF starts with <robot>")
    if path.suffix == ".xacro" or any("xacro}" in element.tag for element in robot.iter()):
        import xacro

        xacro.all_includes.clear()
        document = expand_xacro(path, arguments)
        sources |= {Path(name): _content(Path(name)) for name in xacro.all_includes}
        _check_arguments(path, arguments, b"".join(sources.values()))
        robot = ElementTree.fromstring(document.documentElement.toxml())
    elif arguments:
        raise UserError(f"{path} is no xacro, so it takes no arguments. Leave them out.")
    return _Expansion(sources, ElementTree.tostring(robot, encoding="unicode"))


def _check_arguments(path: Path, arguments: Mapping[str, str], source: bytes) -> None:
    """xacro itself passes over a misspelt argument in silence."""
    used = [name.decode() for name in re.findall(rb"\$\(arg\s+([\w.]+)", source)]
    for name in arguments:
        if used and name not in used:
            raise UserError(f"{path} has no argument {name}; {suggest(name, used)}")
