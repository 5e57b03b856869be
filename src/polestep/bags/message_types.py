"""The definitions of ROS's stock messages, with which rosbags reads and writes them."""

import functools

from rosbags.typesys import Stores, get_typestore
from rosbags.typesys.store import Typestore


@functools.cache
def stock_types() -> Typestore:
    """Return those of Jazzy. The messages that we read are the same from Humble on."""
    return get_typestore(Stores.ROS2_JAZZY)
