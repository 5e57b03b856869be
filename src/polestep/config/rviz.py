"""Give RViz a rig's layout. Its topics are relative, so only its frames need the namespace."""

import atexit
import logging
import re
import tempfile
from pathlib import Path

from polestep.config.share import shipped
from polestep.config.urdf import root_link
from polestep.errors import UserError, one_line
from polestep.rig import Rig


def rviz_file(rig: Rig, urdf: str, namespace: str, chosen: str = "") -> Path:
    """Return the file for RViz to open, or raise UserError.

    A `chosen` file is used as it is, or is made from the rig's layout if it does not exist yet.
    Without one, the file is a temporary one.
    """
    if chosen:
        path = Path(chosen).expanduser().absolute()
    else:
        folder = tempfile.TemporaryDirectory(prefix="polestep-")
        atexit.register(folder.cleanup)
        path = Path(folder.name, f"{rig.name}.rviz")
    if path.is_file():
        return path
    text = rviz_text(rig.rviz or shipped("config/any_rig.rviz"), namespace, root_link(urdf))
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise UserError(f"rviz_config is {path}: {error.strerror}. Check the path.") from None
    if chosen:
        note = f"Made {path}, where RViz's Save Config will write."
        logging.getLogger("polestep").info(one_line(note))
    return path


def rviz_text(path: Path, namespace: str, fixed_frame: str = "") -> str:
    """Return the file's text, with the frames under the namespace."""
    text = path.read_text(encoding="utf-8")
    if fixed_frame:
        text = re.sub(r"(?<=Fixed Frame: ).*", lambda _: fixed_frame, text)
    if not namespace:
        return text
    text = re.sub(r"((?:Fixed|Target|Reference) Frame: )(?=\w)", rf"\g<1>{namespace}/", text)
    return text.replace('TF Prefix: ""', f'TF Prefix: "{namespace}"')
