"""The colours of plotted lines, on the page and in a report."""

import math
from collections.abc import Sequence

LINES = ("#1c7ed6", "#f76707", "#2f9e44", "#ae3ec9", "#868e96")


def in_charts(title: str, joints: Sequence[str]) -> dict[str, Sequence[str]]:
    """Share joints out evenly among charts, so that no two lines in one have the same colour."""
    count = math.ceil(len(joints) / len(LINES))
    if count <= 1:
        return {title: joints}
    size = math.ceil(len(joints) / count)
    parts = (joints[first : first + size] for first in range(0, len(joints), size))
    return {f"{title}, {number}": part for number, part in enumerate(parts, 1)}
