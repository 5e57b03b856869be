"""How ROS processes find each other: on this machine alone, and quickly."""

import os
from pathlib import Path

from polestep.share import shipped

_WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY")
# Fast DDS 2 reads the first of each pair, and Fast DDS 3 the second.
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_PROFILE_FILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")


def keep_ros_local() -> None:
    """Override the environment. A sourced ROS sets open values, so a default would not do."""
    for name in _WAYS_OUT:
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # later ones warn of this switch
        os.environ["ROS_LOCALHOST_ONLY"] = "1"


def quick_discovery() -> dict[str, str]:
    """Return the environment that gives Fast DDS our profile, or none if the user has their own."""
    has_variable = any(os.environ.get(name) for name in _PROFILE_VARIABLES)
    if has_variable or any(Path(name).exists() for name in _PROFILE_FILES):
        return {}
    return dict.fromkeys(_PROFILE_VARIABLES, str(shipped("config/fastdds.xml")))
