"""Look up the message class of a rig's topic."""

import importlib
from typing import Any

from polestep.view.topics import RECORDED


def message_class(topic: str) -> Any:
    """Return the class, given the topic's relative name."""
    module, _, name = RECORDED[topic].rpartition("/")
    return getattr(importlib.import_module(module.replace("/", ".")), name)
