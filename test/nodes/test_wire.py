import itertools
import math

import pytest

pytest.importorskip("rclpy")
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from polestep.ros.joint_bytes import Layout
from polestep.ros.messages import to_stamp

STAMP = 1_700_000_000_123_456_789
NAMES = (["cart"], ["cart", "pole"], ["pole", "cart"], ["shoulder", "elbow"], ["a", "bcd"])
SHAPES = list(itertools.product(NAMES, itertools.product((0, 1, 2), repeat=3)))


def message(names, sizes, frame="", first=0.5):
    numbers = tuple(first - k for k in range(sum(sizes)))
    rest = iter(numbers)
    fields = zip(("position", "velocity", "effort"), sizes, strict=True)
    arrays = {field: list(itertools.islice(rest, size)) for field, size in fields}
    header = Header(stamp=to_stamp(STAMP), frame_id=frame)
    return JointState(header=header, name=names, **arrays), numbers


def test_each_layout_agrees_with_rclpy_and_takes_no_other_shape():
    layouts = [Layout(*shape) for shape in SHAPES]
    for shape, layout in zip(SHAPES, layouts, strict=True):
        expected, numbers = message(*shape)
        assert deserialize_message(layout.pack(STAMP, numbers), JointState) == expected
        data = serialize_message(expected)
        assert layout.unpack(data) == (STAMP, numbers)
        assert [other for other in layouts if other.unpack(data)] == [layout]


@pytest.mark.parametrize("odd", [{"frame": "a"}, {"first": math.nan}, {"first": math.inf}], ids=str)
def test_a_frame_or_a_bad_number_is_left_to_the_full_reader(odd):
    shape = ["cart"], (0, 0, 1)
    assert Layout(*shape).unpack(serialize_message(message(*shape, **odd)[0])) is None
