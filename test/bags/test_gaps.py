"""A report and a replay of runs in which the states, or a joint's commands, break off."""

import contextlib
import csv
import math
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

pytest.importorskip("rosbags")
pytest.importorskip("matplotlib")

from polestep.bags.playback import BagPlayback
from polestep.bags.reader import Bag
from polestep.bags.settings import PlayerSettings
from support import RIGS, wait_for
from support.bags import decaying_cartpole, header, joints, make, write_bag

JOINTS = RIGS["biped"].joints
COUNT = math.radians(270) / 8000  # of a servo


def save(folder, messages, storage="sqlite3"):
    folder.mkdir(exist_ok=True)
    return write_bag(folder / "bag", sorted(messages, key=lambda row: row[0]), storage)


def rows():
    return list(csv.DictReader(Path("run.csv").read_text().splitlines()))


def power_cut(seconds, jitter, sway):
    """5 s of states, a cut, and 5 s more from the same pose. The servos' readings flicker."""
    random = np.random.default_rng(3)
    for k in range(501):
        angle = sway * math.sin(min(k, 250) / 20) + COUNT * random.integers(0, 2, len(JOINTS))
        t = k / 50 + random.uniform(0, jitter) + seconds * (k > 250)
        yield t, "/joint_states", joints(t, JOINTS, angle)


def diagnostics(seconds, problem_from=math.inf):
    for t in np.arange(0.5, seconds):
        level, words = (2, "no reply") if t > problem_from else (0, "enabled")
        line = make("diagnostic_msgs/DiagnosticStatus", level, "krs3301_bridge", words, "", [])
        yield t, "/diagnostics", make("diagnostic_msgs/DiagnosticArray", header(t), [line])


@pytest.mark.parametrize("sway", [0, 0.2])
@pytest.mark.parametrize("jitter", [0, 0.002])
@pytest.mark.parametrize(("cut", "others_go_on"), [(18.007, True), (18.007, False), (300, True)])
def test_a_power_cut_keeps_its_time(report, tmp_path, cut, others_go_on, jitter, sway):
    others = diagnostics(cut + 10) if others_go_on else []
    figures = report(save(tmp_path, [*power_cut(cut, jitter, sway), *others]))
    assert figures["Duration"] == f"{cut + 10:.1f} s"
    assert f"At 5.0 s the states break off for {cut:.1f} s" in figures["out"]


def test_a_clock_that_is_set_while_the_servos_stand_is_still_left_out(report, tmp_path):
    figures = report(save(tmp_path, [*power_cut(3600, 0.002, 0), *diagnostics(5)]))
    assert figures["Duration"] == "10.0 s"


def test_what_is_said_in_a_gap_keeps_its_time_and_is_no_error_before_it(report, tmp_path):
    commands = [
        (t, "/joint_commands", joints(t, JOINTS, [0.5 * (10 < t < 22.9)] * 10))
        for t in np.arange(0.005, 28, 0.02)
        if not 22.9 < t < 23.2
    ]
    figures = report(save(tmp_path, [*power_cut(18, 0, 0), *commands, *diagnostics(28, 7)]))
    assert "Warning at 7.5 s, krs3301_bridge: no reply" in figures["out"]
    commands = [row for row in commands if row[0] < 20]
    figures = report(save(tmp_path / "2", [*power_cut(18, 0, 0), *commands]))
    assert figures["Tracking error, peak"].startswith("0.0338°")  # one count


def test_a_joint_has_an_error_only_while_it_is_commanded(report, tmp_path):
    messages = []
    for t in np.arange(200) / 50:
        by_hand = np.where(np.array(JOINTS) == "l_knee", max(t - 1.5, 0), 0.01)
        commanded = [name for name in JOINTS if t < 1 or name != "l_knee"]
        messages.append((t, "/joint_states", joints(t, JOINTS, by_hand)))
        messages.append((t + 1e-3, "/joint_commands", joints(t, commanded, [0] * len(commanded))))
    figures = report(save(tmp_path, messages), "--csv", "run.csv")
    assert figures["Tracking error, peak"].startswith("0.573°")
    assert [rows()[k]["l_knee_wanted"] for k in (49, 55, 65)] == ["0.0", "0.0", ""]
    assert rows()[-1]["r_knee_wanted"] == "0.0"


def test_a_joint_that_falls_silent_is_not_given_its_later_position(report, tmp_path):
    times = np.arange(600) / 100
    messages = [(t, "/joint_states", joints(t, ["cart"], [t])) for t in times]
    heard = (t for t in times if not 1 < t < 5)
    messages += [(t + 1e-3, "/joint_states", joints(t, ["pole"], [t])) for t in heard]
    report(save(tmp_path, messages), "--csv", "run.csv")
    assert [rows()[k]["pole_position"] for k in (50, 400, 550)] == ["0.5", "", "5.5"]


@pytest.mark.parametrize("storage", ["sqlite3", "mcap"])
def test_a_replay_inside_a_gap_shows_the_last_pose_before_it(tmp_path, storage):
    messages = [*decaying_cartpole(seconds=2), *decaying_cartpole(seconds=1, start=40)]
    with Bag(save(tmp_path, [*messages, *diagnostics(60)], storage)) as bag:
        playback = BagPlayback(bag, PlayerSettings())
        for position, age in [(40.5, 0.5), (30, 2), (2.1, 2), (39, 2), (55, 1), (1, 1)]:
            playback.seek(position)
            due = [data for topic, data in playback.play_to(position) if topic == "joint_states"]
            assert bag.decode("joint_states", due[-1]).position[1] == approx(0.5 * math.exp(-age))
            assert playback.time == position


def test_the_turns_by_sliding_that_odometry_needs_are_recorded(ros, tmp_path):
    from std_msgs.msg import Float64

    recorder = ros.start("bag_recorder", {"directory": str(tmp_path / "bag")})
    publisher = ros.publisher(Float64, "slide_angle")

    def recorded():
        with contextlib.suppress(sqlite3.Error):
            address = f"{(tmp_path / 'bag' / 'bag.db3').as_uri()}?mode=ro"
            with contextlib.closing(sqlite3.connect(address, uri=True)) as database:
                return ("/slide_angle",) in database.execute("SELECT name FROM topics").fetchall()

    wait_for(recorded, meanwhile=lambda: publisher.publish(Float64(data=0.25)))
    assert recorder.stop() == 0
