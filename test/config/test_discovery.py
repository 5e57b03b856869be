import os
from unittest import mock

import pytest

from polestep.config.discovery import keep_ros_local

OPEN = {
    "ROS_AUTOMATIC_DISCOVERY_RANGE": "SUBNET",
    "ROS_LOCALHOST_ONLY": "0",
    "ROS_STATIC_PEERS": "192.0.2.1",
    "ROS_DISCOVERY_SERVER": "192.0.2.1:11811",
}


@pytest.mark.parametrize(("distro", "switch"), [("humble", "1"), ("jazzy", None)])
def test_every_way_out_is_closed(distro, switch):
    with mock.patch.dict(os.environ, OPEN, ROS_DISTRO=distro):
        keep_ros_local()
        assert [os.environ.get(name) for name in OPEN] == ["LOCALHOST", switch, None, None]
