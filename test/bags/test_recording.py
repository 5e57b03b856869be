"""Our own recording: never over a bag, whole after Ctrl-C, and readable after a kill."""

import contextlib
import resource
import signal
import sqlite3
import subprocess
import sys
import time

import pytest

pytest.importorskip("rosbags")

from rosbags.interfaces import QosDurability
from rosbags.rosbag2 import Reader

from polestep.bags.gather import read_recording
from polestep.bags.reader import Bag
from polestep.bags.writer import BagWriter
from polestep.rig.config.loader import config_from_text
from polestep.settings.errors import UserError
from support import wait_for
from support.bags import TYPES, joints

KIND = "sensor_msgs/msg/JointState"
STATE = bytes(TYPES.serialize_cdr(joints(0, ["cart", "pole"], [0, 0]), KIND))


def count_states(path):
    with Bag(path) as bag:
        return sum(1 for _ in bag.raw(["joint_states"]))


def test_recording_again_makes_another_bag(tmp_path):
    (tmp_path / "run").mkdir()  # empty, so free to use
    for states in (1, 2, 3):
        bag = BagWriter(tmp_path / "run")
        for arrival in range(states):
            bag.write("/joint_states", KIND, 1 + arrival, STATE)
        bag.close()
    assert [count_states(tmp_path / name) for name in ("run", "run-2", "run-3")] == [1, 2, 3]


def test_a_place_that_cannot_hold_a_bag_is_refused(tmp_path):
    (tmp_path / "file").write_text("mine")
    for place in ("file/bag", "file#1"):
        with pytest.raises(UserError, match=r"Choose another|Rename"):
            BagWriter(tmp_path / place)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_kill_in_the_middle_of_a_write_loses_only_that_write(tmp_path):
    code = f"""if True:
        import os, pathlib
        from polestep.bags.writer import BagWriter
        bag = BagWriter(pathlib.Path("bag"))
        for i in range(60_000):  # more than sqlite's cache, so pages reach the disk uncommitted
            bag.write("/joint_states", {KIND!r}, 1 + i, {STATE!r})
            if i == 499:
                bag.flush()
        bag._database.set_trace_callback(lambda sql: sql == "COMMIT" and os.kill(os.getpid(), 9))
        bag.flush()"""
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path, timeout=120).returncode == -9
    assert (tmp_path / "bag" / "bag.db3-wal").stat().st_size > 1_000_000
    assert count_states(tmp_path / "bag") == 500


def test_a_full_disk_ends_the_recording_and_keeps_what_was_flushed(tmp_path):
    bag, flushed = BagWriter(tmp_path / "bag"), 0
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
    try:
        while not bag.failure:
            for arrival in range(100):
                bag.write("/joint_states", KIND, 1 + flushed + arrival, STATE)
            bag.flush()
            flushed += 0 if bag.failure else 100
        bag.write("/joint_states", KIND, 1, STATE)
        bag.flush()
        bag.close()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "Is the disk full?" in bag.failure
    assert count_states(tmp_path / "bag") == flushed > 500


@pytest.mark.slow
def test_a_demo_is_recorded_whole_from_its_start_and_a_killed_recorder_loses_little(ros, tmp_path):
    from rclpy.qos import qos_profile_sensor_data
    from std_msgs.msg import Float64

    options = "--headless", "--namespace", "lab", "--set", "model.pole_length=0.8"
    demo = ros.demo("cartpole", *options, "--record", tmp_path / "whole")
    directory = {"directory": str(tmp_path / "killed")}
    doomed = ros.start("bag_recorder", directory, "-r", "__ns:=/lab", "-r", "__node:=doomed")
    doomed.says("Recording joint_states")
    ros.status("lab/cartpole_lqr", "balancing")
    target = ros.node.create_publisher(Float64, "lab/cart_target", qos_profile_sensor_data)
    wait_for(target.get_subscription_count)  # only a recorder that has turned best effort matches
    for _ in range(2):
        ros.status("lab/bag_recorder", meanwhile=lambda: target.publish(Float64(data=0.25)))
    ros.status("lab/doomed")
    killed_at = time.time_ns()
    doomed.stop(signal.SIGKILL)
    assert demo.stop() == 0

    with Reader(tmp_path / "whole") as reader:  # which needs the metadata
        qos = {c.topic: c.ext.offered_qos_profiles[0].durability for c in reader.connections}
    assert qos["/lab/robot_description"] == qos["/lab/rig_config"] == QosDurability.TRANSIENT_LOCAL
    assert {"/diagnostics", "/lab/joint_commands", "/lab/markers"} < qos.keys()
    with Bag(tmp_path / "whole") as bag:
        assert "<robot" in bag.text("robot_description")
        config = config_from_text(bag.text("rig_config"))
        run = read_recording(bag, 1 / 200)
    assert config.parameters("cartpole_sim")["model.pole_length"] == 0.8
    assert list(run.position[0]) == config.parameters("cartpole_sim")["initial_state"][:2]
    assert run.held("cart_target")[-1] == 0.25
    assert not (tmp_path / "killed" / "metadata.yaml").exists()
    with Bag(tmp_path / "killed") as bag:
        assert killed_at - bag.end < 2e9
        assert len(read_recording(bag, 1 / 200).time) > 100


@pytest.mark.parametrize("hold", ["BEGIN; SELECT * FROM topics", "BEGIN IMMEDIATE"])
def test_a_program_that_holds_the_live_bag_open_costs_no_message(tmp_path, hold):
    bag = BagWriter(tmp_path / "bag")
    with contextlib.closing(sqlite3.connect(bag.path / "bag.db3")) as other:
        for arrival in range(300):
            bag.write("/joint_states", KIND, 1 + arrival, STATE)
            if arrival % 50 == 0:
                bag.flush()
            if arrival == 100:
                other.executescript(hold)
                assert count_states(bag.path) == 101
        bag.close()
        assert not bag.failure
        with Reader(bag.path) as reader:
            assert sum(1 for _ in reader.messages()) == 300
    assert sorted(path.name for path in bag.path.iterdir()) == ["bag.db3", "metadata.yaml"]
