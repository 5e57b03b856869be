import os
from unittest import mock

import pytest

from polestep.ros.startup.discovery import is_open_by_default, keep_ros_local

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


RANGE = "ROS_AUTOMATIC_DISCOVERY_RANGE"
JAZZY = {"ROS_DISTRO": "jazzy", RANGE: "SUBNET"}  # as sourcing each one leaves the environment
HUMBLE = {"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "0"}


@pytest.mark.parametrize(
    ("environment", "is_open"),
    [
        ({}, True),
        (JAZZY, True),
        (HUMBLE, True),
        (HUMBLE | {RANGE: "LOCALHOST"}, True),  # which Humble does not read
        (HUMBLE | {"ROS_LOCALHOST_ONLY": "1"}, False),
        ({RANGE: "SUBNET"}, False),
        (JAZZY | {RANGE: "LOCALHOST"}, False),
        (JAZZY | {RANGE: "SYSTEM_DEFAULT"}, False),
        (JAZZY | {"ROS_STATIC_PEERS": "192.0.2.1"}, False),
        (HUMBLE | {"ROS_DISCOVERY_SERVER": "192.0.2.1:11811"}, False),
    ],
)
def test_what_sourcing_ros_sets_is_no_choice_of_the_users(environment, is_open):
    with mock.patch.dict(os.environ, environment, clear=True):
        assert is_open_by_default() == is_open
