"""`polestep demo --record`, beside other programs."""

import contextlib
import math
import resource
import sqlite3

import psutil
import pytest

pytest.importorskip("rosbags")

from polestep.bags.gather import read_recording
from polestep.bags.reader import Bag
from support import wait_for


@pytest.mark.slow
def test_the_bag_has_the_first_state_though_a_controller_and_a_reader_are_there(ros):
    from sensor_msgs.msg import JointState

    states = ros.listen(JointState, "joint_states")
    ros.start("cartpole_lqr", {}, "-r", "__node:=early")
    ros.latest("early")
    path = ros.folder / "bag"
    demo = ros.demo("cartpole", "--headless", "--controller", "none", "--record", path)
    demo.says("Recording joint_states")
    with contextlib.closing(sqlite3.connect(path / "bag.db3")) as reader:
        reader.executescript("BEGIN; SELECT * FROM messages")
        wait_for(lambda: abs(states[-1].position[1] - math.pi) > 0.5)  # so the swing-up has begun
        ros.status("bag_recorder", "recording")
        assert demo.stop() == 0
    with Bag(path) as bag:
        run = read_recording(bag, 1 / 200)
    assert (run.position[0, 1], run.velocity[0, 0]) == (math.pi, 0)
    assert abs(run.position[:, 1] - math.pi).max() > 0.5


@pytest.mark.slow
def test_a_recording_that_fails_gives_exit_code_1(ros):
    demo = ros.demo("arm", "--headless", "--record", ros.folder / "bag")
    demo.says("Recording joint_states")
    children = psutil.Process(demo.pid).children()
    recorder = next(child for child in children if "bag_recorder" in " ".join(child.cmdline()))
    recorder.rlimit(resource.RLIMIT_FSIZE, (1, 1))
    demo.says("Recording stopped")
    assert demo.stop() == 1 and "the recording is not complete" in demo.output
