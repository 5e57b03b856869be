"""`polestep report` on bags as other people's publishers, clocks and recorders leave them.

The cart-pole's run is always the same 6 s at 100 Hz, with θ = 0.3 exp(-t) and x = 0.1 exp(-t).
"""

import csv
import math
import re
import shlex
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

pytest.importorskip("rosbags")
pytest.importorskip("matplotlib")

from polestep.arm import Arm
from support import adapter
from support.bags import EPOCH, header, joints, make, number, text, write_bag

CART, ARM = ["cart", "pole"], ["shoulder", "elbow"]
ZERO = -EPOCH / 1e9  # the time that gives a stamp of 0
TOPIC = "/joint_states"


def state(step, stamp=None, names=CART):
    decay = math.exp(-step / 100)
    values = [0.1 * decay, 0.3 * decay], [-0.1 * decay, -0.3 * decay], [4 * decay, 0]
    return joints(step / 100 if stamp is None else stamp, names, *values)


def run(stamp=lambda t: t, arrival=lambda t: t, topic=TOPIC, names=CART):
    return [(arrival(k / 100), topic, state(k, stamp(k / 100), names)) for k in range(601)]


def one_joint_each():
    for t, topic, whole in run():
        for j, name in enumerate(CART):
            fields = (field[j : j + 1] for field in (whole.position, whole.velocity, whole.effort))
            yield t + j * 2e-4, topic, joints(t, [name], *fields)


def with_rival(stamp=lambda t: t, every=10, fields=1):
    """Zeros from a second publisher, which started earlier."""
    times = np.arange(-100, 600, every) / 100 + 0.002
    return run() + [(t, TOPIC, joints(stamp(t), CART, *[[0, 0]] * fields)) for t in times]


def falling_behind():
    """A plant at half of real time, whose stamps jump to the clock whenever they trail it."""
    return run(lambda t: t + 0.5031 * math.floor(t / 0.5 + 1e-9), lambda t: 2 * t)


def floor_to(tick, start=0.0):
    return lambda t: math.floor((t + start) / tick + 1e-6) * tick


def set_at_2_s(jump):
    return lambda t: t + jump * (t > 1.995)


SHAPES = {
    "no stamps": lambda: run(lambda t: ZERO),
    "one stamp": lambda: run(lambda t: 5.0),
    "stamps from 0": lambda: run(lambda t: ZERO + t),
    "a 10 Hz clock": lambda: run(floor_to(0.1)),
    "a 10 Hz clock, in slow motion": lambda: run(floor_to(0.1, 0.03), lambda t: 3 * t),
    "whole seconds": lambda: run(floor_to(1.0, 0.4)),
    "the sender's clock set on": lambda: run(set_at_2_s(3600)),
    "the sender's clock set on a little": lambda: run(set_at_2_s(0.333)),
    "the sender's clock set back": lambda: run(set_at_2_s(-3600)),
    "the recorder's clock set on": lambda: run(arrival=set_at_2_s(3600)),
    "both clocks set on": lambda: run(set_at_2_s(3600.2), set_at_2_s(3600.2)),
    "no stamps, and the recorder's clock set": lambda: run(lambda t: ZERO, set_at_2_s(3600)),
    "a coarse clock that is set": lambda: run(lambda t: floor_to(0.1)(set_at_2_s(500)(t))),
    "recorded in bursts": lambda: run(arrival=lambda t: floor_to(0.25)(t) + t * 1e-4),
    "a plant that falls behind": falling_behind,
    "one joint in each message": one_joint_each,
    "another topic": lambda: run(topic="/pendulum_joint_states"),
    "no leading slash": lambda: run(topic="joint_states"),
    "a second publisher": with_rival,
    "a second publisher on another clock": lambda: with_rival(lambda t: ZERO + 2 + t, fields=3),
    "a second publisher of the same shape": lambda: with_rival(fields=3),
    "a second publisher that is faster": lambda: with_rival(every=0.5),
}


@pytest.fixture
def bag(tmp_path):
    def write(messages):
        return write_bag(tmp_path / "bag", sorted(messages, key=lambda row: row[0]))

    return write


def value(figure):
    return float(re.match(r"[-+\d.e]+", figure)[0])


def check(report, *arguments):
    figures = report(*arguments, "--csv", "run.csv")
    assert figures["Pole within 5° after"] == "1.24 s"
    assert figures["Settling time (5°, 2 cm)"] == "1.61 s"
    times = [float(row["time"]) for row in csv.DictReader(Path("run.csv").read_text().splitlines())]
    assert times == approx(np.arange(601) / 100, abs=1e-5)
    return figures


@pytest.mark.parametrize("shape", SHAPES)
def test_the_same_run_gives_the_same_figures(report, bag, shape):
    figures = check(report, bag(SHAPES[shape]()))
    if not re.search("slow|behind", shape):
        assert value(figures["Achieved rate"]) == approx(100, abs=0.5)


@pytest.mark.parametrize("extra", ["bag_1.db3", "bag_1.mcap", "._bag.db3", "._metadata.yaml"])
def test_an_empty_last_part_or_a_file_from_macos_is_passed_over(report, bag, extra):
    folder = bag(run())
    (folder / extra).write_bytes(b"\0\5\x16\7" * extra.startswith("._"))
    assert "damaged" not in check(report, folder)["out"]


def test_a_damaged_last_part_is_named(report, bag):
    folder = bag(run())
    (folder / "bag_1.mcap").write_bytes(b"\x89MCAP0\r\n")
    assert "bag_1.mcap, is damaged" in check(report, folder)["out"]


def test_lost_messages_keep_their_time_and_are_noted(report, bag):
    figures = report(bag([row for row in run() if not 0.2 < row[0] < 1.1]))
    assert figures["Pole within 5° after"] == "1.24 s"
    assert "At 0.2 s the states break off for 0.9 s" in figures["out"]


@pytest.mark.parametrize(
    ("messages", "reason"),
    [
        (lambda: run(lambda t: ZERO, lambda t: 1.0), "Neither the stamps nor the recording times"),
        (lambda: run(set_at_2_s(-3600), set_at_2_s(-3600)), "A clock was set back"),
        (
            lambda: (
                run() + [(k / 10 + 0.002, TOPIC, state(-50 - k, k / 10 + 0.002)) for k in range(60)]
            ),
            "two publishers share the topic",
        ),
    ],
    ids=["no time at all", "both clocks set back", "two rigs on one topic"],
)
def test_where_there_is_no_true_figure_it_says_why(report, bag, messages, reason):
    assert reason in report(bag(messages()), code=2)


@pytest.mark.parametrize("names", [["slider_to_cart", "my pole; ls"], []], ids=str)
def test_other_joint_names_are_shown_with_options_that_map_them(report, bag, names):
    folder = bag(run(names=names))
    error = report(folder, code=2)
    assert all(name in error for name in names)
    check(report, folder, *shlex.split(re.search("--joint cart=.*", error)[0]))
    assert "did you mean cart?" in report(folder, "--joint", "crat=0", code=2)


def test_of_two_other_topics_one_can_be_named(report, bag):
    folder = bag(run(topic="/measured") + run(topic="/filtered")[:50])
    assert "Name one with --topic" in report(folder, code=2)
    check(report, folder, "--topic", "measured")


def test_the_cart_is_scored_against_the_target_that_the_controller_takes(report, bag):
    times = np.arange(900) / 100
    x = 1.1 * (1 - np.exp(-np.maximum(times - 1, 0)))  # 1.1 m is as far as the shipped one goes
    messages = [(t, TOPIC, joints(t, CART, [at, 0])) for t, at in zip(times, x, strict=True)]
    messages += [(t + 0.001, "/cart_target", number(5)) for t in np.arange(1, 9, 0.1)]
    recovery = value(report(bag(messages))["Slowest recovery"])
    assert recovery == approx(math.log(1.1 / 0.02), abs=0.02)


def arm_run(shoulder, answered_until=math.inf, fall=0.0):
    """The arm 1 mrad behind its reference. With no answers it then drops at `fall` rad/s."""
    yield 0, "/rig_config", text(adapter.rig_config("arm"))
    for t in np.arange(1000) / 200:
        late = max(t - answered_until, 0)
        yield t, TOPIC, joints(t, ARM, [shoulder(t) - 0.001 - fall * late, 0])
        if not late:
            yield t + 1e-4, "/joint_commands", joints(t, ARM, effort=[1, 1])
            yield t + 2e-4, "/joint_reference", joints(t, ARM, [shoulder(t), 0])


def test_a_new_target_for_the_arm_starts_a_recovery_that_ends_there(report, bag):
    x, z = Arm().tip((1 - 0.001, 0))
    target = make("geometry_msgs/PointStamped", header(0), make("geometry_msgs/Point", x, 0.0, z))
    messages = list(arm_run(lambda t: np.clip((t - 1) / 2, 0, 1)))
    messages += [(t, "/tip_target", target) for t in (1.001, 2.0, 4.0)]
    assert value(report(bag(messages))["Slowest recovery"]) == approx(2, abs=0.02)


def test_a_trajectory_starts_one_that_ends_with_it(report, bag):
    none, time = np.array([]), make("builtin_interfaces/Duration", 2, 0)
    point = make("trajectory_msgs/JointTrajectoryPoint", np.ones(2), none, none, none, time)
    messages = list(arm_run(lambda t: np.clip((t - 1) / 2, 0, 1)))
    path = make("trajectory_msgs/JointTrajectory", header(0), ARM, [point])
    figures = report(bag([*messages, (1.001, "/joint_trajectory", path)]))
    assert value(figures["Slowest recovery"]) == approx(2, abs=0.02)


@pytest.mark.parametrize("fall", [0.0, 0.5])
def test_an_arm_whose_controller_fell_silent_is_warned_of_and_scores_worse(report, tmp_path, fall):
    healthy = report(write_bag(tmp_path / "healthy", arm_run(lambda t: 0)))
    dead = report(write_bag(tmp_path / "dead", arm_run(lambda t: 0, 2.0, fall)))
    assert "stopped answering" not in healthy["out"]
    assert "Warning at 2.0 s, the controller stopped answering, until the end" in dead["out"]
    assert (healthy["Settling time (1 mm)"], dead["Settling time (1 mm)"]) == (
        "0.00 s",
        "not reached",
    )
    assert value(dead["Tracking error, RMS"]) >= value(healthy["Tracking error, RMS"]) + 100 * fall


def test_a_pole_that_stays_up_by_luck_has_not_settled(report, bag):
    commands = [(t + 1e-4, "/joint_commands", joints(t, ["cart"], effort=[0])) for t, _, _ in run()]
    figures = report(bag(run() + commands[:300]))
    assert (
        "stopped answering" in figures["out"] and figures["Pole within 5° after"] == "not reached"
    )
