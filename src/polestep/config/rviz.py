"""Fit an RViz file to a namespace. Its topics are relative, so only frames need it."""

import re
from pathlib import Path


def rviz_text(path: Path, namespace: str) -> str:
    """Return the file's text, with the frames under the namespace."""
    text = path.read_text(encoding="utf-8")
    if not namespace:
        return text
    text = re.sub(r"((?:Fixed|Target|Reference) Frame: )(?=\w)", rf"\g<1>{namespace}/", text)
    return text.replace('TF Prefix: ""', f'TF Prefix: "{namespace}"')
