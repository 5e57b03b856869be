"""Write a fit as a parameter file, and tell such a file from a user's own."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import yaml

from polestep.lab.identify.identify import Identified
from polestep.rig.config.loader import Config
from polestep.rig.config.sections import SECTION
from polestep.settings.errors import UserError
from polestep.settings.keys import derived_keys, flatten
from polestep.settings.text_file import read_text

MARK = "Fitted by polestep identify."
LARGEST_FILE = 20_000_000  # bytes
_CHECKSUM = "# It replaces this file only while the rest has the checksum "
_EVERY_NODE = "/**"


def parameter_file(config: Config, result: Identified, comments: Sequence[str]) -> str:
    """Return the text of a file with the fitted model, and the user's other parameters.

    Args:
        config: What the user gave with `--params` and `--set`.
        result: The fit.
        comments: Lines to put at the top.
    """
    derived = derived_keys(result.model)
    model = {name: value for name, value in flatten(result.model).items() if name not in derived}
    sections: dict[str, dict[str, object]] = {_EVERY_NODE: {"model": model}}
    for item in config.users_items():
        if item.key.startswith("model."):
            continue
        address = f"{_EVERY_NODE}/{item.node}" if item.node else _EVERY_NODE
        value = _converted(config, item.node, item.key)
        sections.setdefault(address, {})[item.key] = item.value if value is None else value

    document = {address: {SECTION: values} for address, values in sections.items()}
    body = "".join(f"# {line}\n" for line in comments) + yaml.safe_dump(document, sort_keys=False)
    return f"# {MARK}\n{_checksum_line(body.splitlines())}\n{body}"


def check_replaceable_parameters(path: Path) -> bool:
    """Raise UserError if writing there would lose something that `identify` did not write.

    Returns whether the file holds an earlier fit.
    """
    if not path.is_file() or path.stat().st_size == 0:
        return False
    lines = read_text(path, LARGEST_FILE).splitlines()
    if not lines:
        return False
    if lines[0] != f"# {MARK}":
        raise UserError(f"{path}: that would replace your own file. Give another name.")
    has_checksum = len(lines) > 1 and lines[1].startswith(_CHECKSUM)  # polestep 0.1 wrote none
    if has_checksum and lines[1] != _checksum_line(lines[2:]):
        raise UserError(
            f"{path} was edited after it was fitted, and that would be lost. "
            "Give another name, or delete it."
        )
    return True


def _converted(config: Config, node: str, key: str) -> object:
    """Return a parameter with its proper type, or None. An empty `node` stands for any node."""
    for name in config.rig.nodes:
        if node in ("", name):
            value = config.parameters(name).get(key)
            if value is not None:
                return value
    return None


def _checksum_line(lines: Sequence[str]) -> str:
    checksum = zlib.crc32("\n".join(lines).encode())
    return f"{_CHECKSUM}{checksum:08x}."
