"""Keep ROS traffic on this machine, in this process and in those that it starts."""

import os

_WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_LOCALHOST_ONLY")


def keep_ros_local() -> None:
    """Override the environment. A sourced ROS sets open values, so a default would not do."""
    for name in _WAYS_OUT:
        os.environ.pop(name, None)
    os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if os.environ.get("ROS_DISTRO") == "humble":  # later ones warn of this switch
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
