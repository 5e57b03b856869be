"""`polestep demo --record`, beside other programs."""

import contextlib
import csv
import math
import re
import resource
import sqlite3

import psutil
import pytest

pytest.importorskip("rosbags")
pytest.importorskip("matplotlib")

from support import polestep


@pytest.mark.parametrize("controller", ["default", "none"])
def test_the_bag_has_the_first_state_though_a_controller_and_a_reader_are_there(ros, controller):
    ros.start("cartpole_lqr", {}, "-r", "__node:=early")
    ros.status("early")
    bag = ros.folder / "bag"
    demo = ros.demo("cartpole", "--headless", "--controller", controller, "--record", bag)
    demo.says("Recording joint_states")
    with contextlib.closing(sqlite3.connect(bag / "bag.db3")) as reader:
        reader.executescript("BEGIN; SELECT * FROM messages")
        ros.status("early", "balancing")
        for _ in range(2):
            ros.status("bag_recorder", "recording")
        assert demo.stop() == 0
    table = ros.folder / "run.csv"
    figures = polestep("report", bag, "--csv", table, "-o", ros.folder / "run.svg").stdout
    rows = list(csv.DictReader(table.read_text().splitlines()))
    assert (float(rows[0]["pole_position"]), float(rows[0]["cart_velocity"])) == (math.pi, 0)
    assert float(re.search(r"within 5° after +([\d.]+) s", figures)[1]) > 1.5


def test_a_recording_that_fails_gives_exit_code_1(ros):
    demo = ros.demo("arm", "--headless", "--record", ros.folder / "bag")
    demo.says("Recording joint_states")
    children = psutil.Process(demo.pid).children()
    recorder = next(child for child in children if "bag_recorder" in " ".join(child.cmdline()))
    recorder.rlimit(resource.RLIMIT_FSIZE, (1, 1))
    demo.says("Recording stopped")
    assert demo.stop() == 1 and "the recording is not complete" in demo.output
