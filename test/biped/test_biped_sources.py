"""Saved motions and trajectories on the biped, in MuJoCo: one source has the legs at a time."""

import numpy as np
import pytest
from pytest import approx

pytest.importorskip("mujoco")

from polestep.biped.legs.joints import JOINTS
from polestep.control.trajectories.trajectory import Trajectory, TrajectoryPoint
from polestep.kondo.motions.joint_player import Ended
from polestep.kondo.motions.library import MotionRequest
from polestep.kondo.motions.motion import Motion
from polestep.rig.config.loader import load_config
from polestep.settings.errors import UserError
from support import ROOT
from support.biped import BipedUnderTest, ready_biped, varied_robot

WITH_A_HEAD = f"joint_names=[{','.join(JOINTS)},head]", "joints.head.id=11"


def saved(biped, text):
    return MotionRequest.from_text(text).load_to_play(biped.settings.joints, 7.5)


def trace(biped, seconds, velocity=None):
    """Return what the legs did in turn, and the targets on the wire for each period."""
    doing, targets = [], []
    for _ in range(round(50 * seconds)):
        biped.tick(velocity)
        doing += [biped.sources.doing] * (doing[-1:] != [biped.sources.doing])
        targets.append([limiter.target for limiter in biped.driver.limiters.values()])
    assert not biped.fell
    return doing, np.array(targets)


def one_point(time, **pose):
    return Trajectory.from_points([*pose], [TrajectoryPoint(time, [*pose.values()])])


@pytest.mark.slow
@pytest.mark.parametrize("request_text", ["bow", "kick", "kick mirror", "kick speed=0.5"])
def test_the_shipped_motions_stay_upright_on_varied_robots(request_text):
    for biped in map(varied_robot, range(2)):
        biped.play_saved(saved(biped, request_text))
        assert not biped.fell and biped.sources.standing
        assert (biped.worst_tilt > 30) == (request_text == "bow")


def test_the_kick_takes_its_foot_off_the_floor_and_forward():
    biped = ready_biped()
    biped.sources.play(saved(biped, "kick"))
    while biped.sources.doing != "kick":
        biped.tick()
    x, _, z = biped.run(2.7).physics.data.body("r_sole").xpos
    assert x > 0.035 and z > 0.008


def test_a_motion_waits_for_the_walk_and_a_walk_for_the_motion_with_no_jump_between():
    biped = ready_biped().run(2, (0.1, 0))
    lean = Motion(
        "lean", ("l_ankle_pitch", "r_ankle_pitch"), np.array([0.0]), np.full((1, 2), -0.8)
    )
    biped.sources.play(lean)
    assert trace(biped, 2, (0.1, 0))[0] == ["walk"]
    while biped.sources.doing != "lean":
        biped.tick()
    doing, targets = trace(biped, 1.1, (0.1, 0))
    assert doing == ["lean", "stand", "walk"] and np.abs(np.diff(targets, axis=0)).max() < 0.02
    assert targets[:, 3].min() == approx(-0.8, abs=0.001)
    before = biped.physics.position[0]
    assert biped.run(4, (0.1, 0)).physics.position[0] > before + 0.25 and not biped.fell


def test_a_second_motion_waits_until_the_legs_are_back_from_the_first():
    biped = ready_biped()
    kick = saved(biped, "kick")
    biped.sources.play(Motion("lift", kick.joints, kick.times[:3], kick.angles[:3]))
    biped.run(1).sources.play(saved(biped, "bow"))
    assert trace(biped, 9)[0] == ["lift", "stand", "bow", "stand"]
    assert biped.sources.ended == [Ended("lift"), Ended("bow")] and biped.sources.standing


@pytest.mark.slow
def test_two_poses_that_wait_for_the_walk_are_both_reached():
    biped = ready_biped().run(1, (0.05, 0))
    for knee in ("l_knee", "r_knee"):
        biped.sources.go_to({knee: 1.45})
    assert trace(biped, 5)[1][-1, [2, 7]] == approx(1.45, abs=0.001)


@pytest.mark.parametrize("pause", [0.0, 1.0])
def test_after_a_stop_in_mid_motion_the_legs_ramp_back_to_standing(pause):
    biped = ready_biped()
    biped.sources.play(saved(biped, "bow"))
    biped.run(2).driver.stop()
    biped.run(pause).sources.set_enabled(False)
    biped.driver.enable()
    doing, targets = trace(biped, 3)
    assert doing == ["stand"] and np.abs(np.diff(targets, axis=0)).max() < 0.02
    assert biped.sources.standing


def test_a_trajectory_of_the_legs_interrupts_a_sway_and_is_held_until_the_next_walk():
    biped = ready_biped()
    biped.play("sway")
    biped.run(2).sources.follow(one_point(1.0, l_hip_pitch=-0.9, r_hip_pitch=-0.9))
    doing, targets = trace(biped, 8)
    assert doing == ["sway", "stand", "trajectory"][-len(doing) :] and len(doing) > 1
    assert targets[-1, [1, 6]] == approx(-0.9, abs=0.001)
    assert trace(biped, 3, (0.1, 0))[0] == ["stand", "walk"]


@pytest.mark.slow
def test_a_head_holds_or_follows_its_trajectory_and_leaves_the_walk_as_it_was():
    walks = []
    for turn in (False, True):
        biped = ready_biped(*WITH_A_HEAD).run(2, (0.1, 0))
        if turn:
            biped.sources.follow(one_point(0.5, head=1.0))
        doing, targets = trace(biped, 2, (0.1, 0))
        assert doing == ["walk"] and targets[-1, -1] == approx(float(turn), abs=0.001)
        walks.append(targets[:, :-1])
    assert walks[1] == approx(walks[0], abs=1e-9)


def test_a_joint_that_a_motion_of_the_whole_body_has_is_refused_to_others():
    biped = ready_biped(*WITH_A_HEAD)
    biped.sources.play(Motion("nod", ("l_knee", "head"), np.array([2.0]), np.array([[1.4, 0.5]])))
    with pytest.raises(UserError, match="a motion of the whole body has head"):
        biped.run(1.5).sources.follow(one_point(1.0, head=0.0))


@pytest.mark.slow
def test_the_kxr_l2s_shape_walks_and_kicks_over_two_buses():
    biped = BipedUnderTest(config=load_config("biped", ROOT / "config" / "kxr_l2.yaml"))
    biped.run(4, (0.08, 0)).play_saved(saved(biped, "kick mirror"))
    assert not biped.fell and biped.physics.position[0] > 0.2
