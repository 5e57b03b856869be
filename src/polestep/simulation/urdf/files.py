"""Find and read a user's URDF or xacro, and find the meshes that it names."""

import contextlib
import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from xml.dom.minidom import Document
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from polestep.settings.errors import UserError, suggest
from polestep.settings.shipped_files import shipped
from polestep.settings.text_file import decode, read_text
from polestep.simulation.urdf.dialects import standardise
from polestep.simulation.urdf.spelling import check_spelling

File = str | os.PathLike[str]

MAX_BYTES = 2_000_000  # of a URDF, and of each file that a xacro includes
MAX_MESH_BYTES = 50_000_000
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


def expand_xacro(path: Path, arguments: Mapping[str, str]) -> tuple[Document, list[Path]]:
    """Return a xacro's document and the files that it is made of, or raise UserError."""
    import xacro

    from polestep.simulation.urdf.xacro_internals import expand

    try:
        return expand(path, arguments, MAX_BYTES)
    except (xacro.XacroException, ExpatError, RecursionError, UserError) as error:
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


def mesh_file(name: str, folder: Path | None = None) -> Path:
    """Return the file of a mesh that a URDF in this folder names, or raise UserError."""
    path = _find(name, folder or Path.cwd()) if name.lower().endswith(_MESH_SUFFIXES) else None
    if not path:
        raise UserError("Check the path, or source the workspace that has its package")
    if path.stat().st_size > MAX_MESH_BYTES:
        raise UserError(f"It is over the limit of {MAX_MESH_BYTES / 1e6:g} MB, so simplify it")
    return path


def find_mesh(name: str, folder: Path | None = None) -> Path | None:
    """Like `mesh_file`, with None for a mesh that is missing or too large."""
    with contextlib.suppress(UserError):
        return mesh_file(name, folder)
    return None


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
    robot = _parse(path, read_text(path, MAX_BYTES))
    if path.suffix == ".xacro" or any("xacro}" in element.tag for element in robot.iter()):
        document, files = expand_xacro(path, arguments)
        sources |= {file: _content(file) for file in files}
        _check_arguments(path, arguments, "".join(map(decode, sources.values())))
        robot = _parse(path, document.toxml())
    elif arguments:
        raise UserError(f"{path} is no xacro, so it takes no arguments. Leave them out.")
    try:
        standardise(robot)
        check_spelling(robot)
        return _Expansion(sources, ElementTree.tostring(robot, encoding="unicode"))
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    except RecursionError:
        raise UserError(f"{path}: its elements are nested too deeply to be a URDF.") from None


def _parse(path: Path, text: str) -> ElementTree.Element:
    try:
        robot = ElementTree.fromstring(text)
    except (ElementTree.ParseError, ValueError) as error:
        raise UserError(f"{path} is not well-formed XML: {error}. Mend that place.") from None
    if robot.tag != "robot":
        raise UserError(f"{path} starts with <{robot.tag[:60]}>, but a URDF starts with <robot>")
    return robot


def _check_arguments(path: Path, arguments: Mapping[str, str], source: str) -> None:
    """xacro itself passes over a misspelt argument in silence."""
    used = re.findall(r"\$\(arg\s+([\w.]+)", source)
    for name in arguments:
        if used and name not in used:
            raise UserError(f"{path} has no argument {name}; {suggest(name, used)}")
