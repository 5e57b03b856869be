"""Motions as people write them, and the laws of their curves."""

import math

import numpy as np
import pytest
from pytest import approx
from scipy.interpolate import CubicHermiteSpline

from polestep.biped.legs.joints import JOINTS
from polestep.biped.legs.robot import Robot
from polestep.biped.settings import RobotSettings
from polestep.control.trajectories.planning import plan_trajectory
from polestep.control.trajectories.spline import Waypoint
from polestep.kondo.default_robot import DEFAULT_JOINTS
from polestep.kondo.joints import Joint
from polestep.kondo.motions.library import MotionRequest, motions_for, path_to_save
from polestep.kondo.motions.motion import Motion
from polestep.kondo.motions.motion_file import most_keyframes, read_motion, write_motion
from polestep.kondo.motions.thinning import TOLERANCE, thinned
from polestep.settings.errors import UserError
from support import servos

HEAD = {"pan": Joint(limits=(-1, 1)), "tilt": Joint(id=1)}
NOD = """format: 1
joints: [pan, tilt]
keyframes:
  - {time: 0, degrees: [0, 10]}
  - {time: 0.5, degrees: [20, -15.5]}
"""


def load(config_home, text, request="nod", encoding="utf-8"):
    path = servos.write_motion(config_home, "nod", HEAD, (0, 0, 0))
    path.write_text(text, encoding=encoding)
    return MotionRequest.from_text(request).load_to_play(HEAD, 7.5)


def random_motion(seed, keyframes=12):
    random = np.random.default_rng(seed)
    times = np.cumsum(random.uniform(0.1, 1, keyframes)).round(2)
    return Motion("any", ("a", "b", "c"), times, random.uniform(-1, 1, (keyframes, 3)))


@pytest.mark.parametrize("seed", range(5))
def test_the_played_curve_meets_each_keyframe_never_overshoots_and_has_the_checked_speed(seed):
    motion = random_motion(seed)
    start = Waypoint.at_rest(motion.angles[0].tolist())
    played = plan_trajectory(motion.joints, start, motion.trajectory(0.0), 1.0)
    scipys = CubicHermiteSpline(motion.times, motion.angles, motion.velocities)
    for k in range(1, len(motion.times)):
        times = np.linspace(*motion.times[k - 1 : k + 1], 200)
        angles, speeds, _ = np.transpose([played.at(t) for t in times], (1, 0, 2))
        ends = motion.angles[k - 1 : k + 1]
        assert angles[[0, -1]] == approx(ends)
        assert np.abs(angles - scipys(times)).max() < 1e-12
        assert np.abs(angles - motion.angles_at(times)).max() < 1e-12
        assert (ends.min(0) - 1e-12 <= angles).all() and (angles <= ends.max(0) + 1e-12).all()
        assert np.abs(speeds).max(axis=0) == approx(motion.top_speeds()[k], rel=0.01)


def test_a_file_keeps_a_motion_to_a_twentieth_of_a_degree_and_the_last_one_beside_it(tmp_path):
    first, second, path = random_motion(0), random_motion(1), tmp_path / "any.yaml"
    write_motion(path, first)
    write_motion(path, second)
    for motion, file in ((second, path), (first, tmp_path / "any.yaml.previous")):
        assert read_motion(file).times == approx(motion.times)
        assert read_motion(file).angles == approx(motion.angles, abs=math.radians(0.05))


@pytest.mark.parametrize("joints", [1, 128])
def test_the_longest_recording_can_be_read(tmp_path, joints):
    names, count = [f"shoulder_pitch_number_{k}" for k in range(joints)], most_keyframes(joints)
    motion = Motion("long", names, np.linspace(100, 600, count), np.full((count, joints), -2.0))
    write_motion(tmp_path / "long.yaml", motion)
    assert len(read_motion(tmp_path / "long.yaml").times) == count


def test_a_recording_is_thinned_to_few_keyframes_that_stay_near_it():
    t, noise = np.arange(0, 20, 0.02), np.random.default_rng(0).normal(0, 0.0006, (1000, 2))
    angles = np.column_stack([np.sin(t) * (t < 3 * math.pi), np.clip(t - 8, 0, 1.5)]) + noise
    recording = Motion("wave", ("a", "b"), t, angles)
    motion = thinned(recording, 1000)
    assert len(motion.times) < 60 and np.abs(motion.angles_at(t) - angles).max() <= TOLERANCE
    assert len(thinned(recording, 9).times) == 9


def test_a_mirrored_kick_is_the_kick_reflected_in_space():
    kick, mirrored = (MotionRequest("kick", side).load(DEFAULT_JOINTS) for side in (False, True))
    robot, order = Robot(RobotSettings()), [*map(mirrored.joints.index, JOINTS)]
    for pose, reflected in zip(kick.angles, mirrored.angles[:, order], strict=True):
        assert np.array(robot.fk(reflected))[:, :3] == approx(
            np.array(robot.fk(pose))[::-1, :3] * (1, -1, 1)
        )


def test_mirroring_goes_by_a_joints_name_unless_the_joint_says_otherwise(config_home):
    servos.write_motion(config_home, "wave", ["pan", "tilt", "arm_left", "tail"], (0, 1, 2, 3, 4))
    joints = HEAD | {"arm_left": Joint(), "tail": Joint(mirror=-1)}
    with pytest.raises(UserError, match=r"wave\.yaml:2: .* has no arm_right"):
        MotionRequest("wave", mirror=True).load(joints)
    motion = MotionRequest("wave", mirror=True).load(joints | {"arm_right": Joint()})
    assert motion.joints == ("pan", "tilt", "arm_right", "tail")
    assert np.degrees(motion.angles[0]) == approx([-1, 2, 3, -4])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_block_style_and_another_encoding_give_the_same_motion(config_home, encoding):
    block = "keyframes:\r\n- degrees: [0, 1e1]\r\n  time: 0\r\n- time: .5\r\n  degrees:\r\n"
    text = f"{block}  - 20\r\n  - −15.5\r\njoints:\r\n- pan\r\n- tilt\r\nformat: 1\r\n"
    motion = load(config_home, text, "nod speed=2", encoding)
    assert list(motion.times) == [0, 0.25]
    assert np.degrees(motion.angles) == approx(np.array([[0, 10], [20, -15.5]]))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format: 1\n", "", ":1: has no line `format: 1`"),
        ("format: 1", "format: 2", ":1: format is 2"),
        ("tilt]", "tlit]", ":2: this robot has no joint tlit.* did you mean tilt"),
        ("tilt]", "pan]", ":2: .* has pan twice"),
        ("pan, tilt", "", ":2: joints is empty"),
        ("joints", "jionts", ":2: unknown key jionts; did you mean joints"),
        ("time: 0.5", "tiem: 0.5", ":5: unknown key tiem; did you mean time"),
        ("time: 0.5, ", "", ":5: a keyframe needs both"),
        ("time: 0.5", "time: 0", ":5: time is 0, but must come after 0"),
        ("time: 0.5", "time: 5000", ":5: time is 5000, but must be at most 600"),
        ("time: 0.5", "time: 0.05", r":5: tilt needs 13\.4 rad/s .* 1\.8 times as slowly"),
        ("-15.5", "-15,5", ":5: there are 3 angles for 2 joints"),
        ("-15.5", ".nan", ":5: an angle is .nan"),
        ("-15.5", "nan", ":5: an angle is nan, but must be finite"),
        ("20,", "58,", r":5: pan is at 58°; keep it within -57\.3° to 57\.3°"),
        ("{time: 0.5, degrees: [20, -15.5]}", "[0.5, 20, -15.5]", ":5: write each keyframe"),
        ("[20, -15.5]", "{pan: 20}", ":5: write each keyframe"),
        ("-15.5]}", "-15.5]", r":\d: "),
        (NOD[NOD.index("keyframes") :], "", ":1: it needs both"),
    ],
)
def test_a_bad_motion_is_refused_with_its_file_and_line(config_home, old, new, message):
    with pytest.raises(UserError, match=rf"nod\.yaml{message}"):
        load(config_home, NOD.replace(old, new))


@pytest.mark.parametrize("name", ["stand", "sway", "Squat", "foot", "march", "../up", "a.yaml", ""])
def test_a_motion_cannot_have_a_built_in_name_or_leave_its_folder(name):
    with pytest.raises(UserError, match=r"reserved|cannot be a motion's name"):
        path_to_save(name)


def test_a_robot_is_offered_only_the_motions_that_it_can_read_for_its_joints(config_home):
    for name, joints in {"nod": ["tilt"], "wag": ["tail"], "sway": ["pan"], "bad": HEAD}.items():
        servos.write_motion(config_home, name, joints, (0, 5))
    assert motions_for(HEAD) == ["nod"] and motions_for(DEFAULT_JOINTS) == ["bow", "kick"]
