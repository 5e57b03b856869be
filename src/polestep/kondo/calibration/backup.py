"""Backups of a servo's EEPROM. None is ever overwritten."""

import time
import zlib
from pathlib import Path

from polestep.kondo.storage import config_folder, read_stored, write_stored
from polestep.kondo.wire.eeprom import Eeprom
from polestep.settings.errors import UserError


def save_backup(image: Eeprom, path: Path | None = None) -> Path:
    """Write a new file, by default in the config folder, and return its path."""
    if path is None:
        path = _unused_path(image["id"])
    elif path.exists():
        raise UserError(f"{path} exists, and a backup never replaces a file. Choose another name.")
    comment = f"The EEPROM of the Kondo servo with ID {image['id']}, for `polestep servo restore`."
    write_stored(path, comment, f'eeprom: "{image.hex()}"\ncrc32: "{_checksum(image)}"\n')
    return path


def load_backup(path: Path) -> Eeprom:
    """Return the image in a file, or raise UserError."""
    entries = read_stored(path, "backup")
    if not {"eeprom", "crc32"} <= entries.keys():
        raise UserError(f"{path}: lacks `eeprom` or `crc32`. Is it a whole backup file?")
    try:
        digits = "".join(str(entries["eeprom"].value).split())
        image = Eeprom.from_hex(digits)
        stored_checksum = int(str(entries["crc32"].value), 16)
        if stored_checksum == int(_checksum(image), 16):
            return image
    except ValueError:
        pass
    raise UserError(
        f"{path}:{entries['eeprom'].line}: the image does not match its checksum, so the file "
        "was edited or damaged. Use another backup."
    )


def _unused_path(servo_id: int) -> Path:
    """Return a path in the config folder, named after the servo's ID and the time."""
    folder = config_folder() / "backups"
    stem = f"id{servo_id}-{time.strftime('%Y%m%d-%H%M%S')}"
    path = folder / f"{stem}.yaml"
    number = 0
    while path.exists():
        number += 1
        path = folder / f"{stem}-{number}.yaml"
    return path


def _checksum(image: Eeprom) -> str:
    return f"{zlib.crc32(image.nibbles):08X}"
