"""Our reader of JointTrajectory's bytes, against rclpy's writer."""

import itertools

import numpy as np
import pytest

pytest.importorskip("rclpy")
from builtin_interfaces.msg import Duration, Time
from rclpy.serialization import serialize_message
from std_msgs.msg import Header
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from polestep.ros.trajectory_bytes import read_trajectory
from polestep.settings.errors import UserError

FIELDS = ("positions", "velocities", "accelerations", "effort")


def message(names, count, fields, frame=""):
    numbers = np.random.default_rng(count).normal(size=(count, len(FIELDS), len(names)))
    points = [
        JointTrajectoryPoint(
            time_from_start=Duration(sec=index, nanosec=250_000_000),
            **{field: numbers[index, FIELDS.index(field)].tolist() for field in fields},
        )
        for index in range(count)
    ]
    header = Header(stamp=Time(sec=7, nanosec=9), frame_id=frame)
    return JointTrajectory(header=header, joint_names=names, points=points)


def check(sent):
    stamp, read = read_trajectory(serialize_message(sent))
    assert (stamp, read.names) == (7_000_000_009, sent.joint_names)
    assert read.times.tolist() == [index + 0.25 for index in range(len(sent.points))]
    for field in FIELDS[:3]:
        assert getattr(read, field).tolist() == [list(getattr(p, field)) for p in sent.points]


@pytest.mark.parametrize("names", [["elbow"], ["shoulder", "elbow"]], ids=str)
@pytest.mark.parametrize("count", [0, 1, 2, 7])
def test_every_shape_and_padding_is_read_as_it_was_written(names, count):
    for given in itertools.product((True, False), repeat=3):
        for frame in ("", "base"):
            check(
                message(names, count, ["positions", *itertools.compress(FIELDS[1:], given)], frame)
            )


@pytest.mark.parametrize("odd", [0, 1, 5])
def test_a_point_of_another_shape_is_read_or_named(odd):
    sent = message(["shoulder", "elbow"], 6, FIELDS[:2])
    sent.points[odd].effort = [1.0, 2.0]
    check(sent)
    sent.points[odd].velocities = [1.0]
    with pytest.raises(UserError, match=f"point {odd} has 1 velocities for 2 joints"):
        read_trajectory(serialize_message(sent))
