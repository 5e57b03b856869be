"""Short forms of bench/walking.py, and the laws of the simulated servo."""

import math

import numpy as np
import pytest
from pytest import approx

pytest.importorskip("mujoco")

from polestep.biped.offline import OfflineBiped, varied_robot, wander
from polestep.biped.preflight import Preflight


@pytest.mark.parametrize("velocity", [(0.1, 0), (-0.1, 0), (0, 0.05), (0.15, 0)])
def test_it_walks_at_the_commanded_speed_and_odometry_agrees(velocity):
    walk = OfflineBiped().run(6, velocity).run(2.5, (0, 0))
    travelled = walk.physics.position[:2]
    assert not walk.fell
    assert walk.worst_tilt < 5
    assert math.dist(travelled, np.multiply(velocity, 6)) < 0.1 * 6 * math.hypot(*velocity)
    assert math.dist(travelled, walk.odometer.position[:2]) < 0.15 * math.hypot(*travelled)


def test_without_lateral_sway_it_falls_and_reset_stands_it_up():
    walk = OfflineBiped("gait.sway=0").run(8, (0.1, 0))
    assert walk.fell
    walk.physics.reset()
    walk.physics.advance(1.0)
    assert not walk.physics.fallen
    assert walk.physics.position == approx((0, 0, 0.18), abs=0.002)


def test_varied_robots_stay_up():
    assert not any(varied_robot(seed).run(4, (0.08, 0)).fell for seed in range(3))


def test_it_stays_up_through_random_commands_and_every_bench_motion():
    walk = wander(OfflineBiped(), 15, seed=0)
    for motion in ("sway", "foot", "squat", "march", "stand"):
        walk.play(motion)
        walk.run(5)
    assert not walk.fell
    assert walk.worst_tilt < 5


def test_it_stays_up_and_walks_on_when_the_servos_hold_in_mid_step():
    walk = OfflineBiped().run(1.68, (0.1, 0))
    walk.hold(1.0)
    assert not walk.run(5, (0.1, 0)).fell
    assert walk.physics.position[0] > 0.25


@pytest.mark.parametrize(("period", "falls"), [(1.5, False), (0.7, True)])
def test_preflight_foresees_whether_a_fast_sway_falls(period, falls):
    walk = OfflineBiped(f"period={period}", "motion=sway").run(6)
    assert walk.fell == falls
    assert bool(Preflight(walk.settings, 7.5).verdicts()["sway"].faults) == falls


def test_preflight_knows_the_torque_on_the_knee_when_standing():
    walk = OfflineBiped(
        "body.mass=0.6", "servo.mass=0.001", "body.sole_mass=0.001", "servo.gain=50"
    )
    _, _, torque, _ = Preflight(walk.settings, 7.5).verdicts()["stand"].figures
    assert torque.where.endswith("knee")
    measured = walk.physics.data.joint(torque.where).qfrc_actuator[0]
    assert torque.value == approx(abs(measured), rel=0.03)


def test_a_freed_robot_collapses():
    walk = OfflineBiped()
    walk.driver.disable()
    assert walk.run(3).fell


def test_a_servo_keeps_to_its_stall_torque_and_no_load_speed():
    physics = OfflineBiped().physics
    physics.model.opt.gravity[2], physics.data.qpos[2] = 0, 1  # afloat, with nothing to push on
    physics.shafts["l_ankle_pitch"].drive(1.1, 1.0)
    speeds, torques = [], []
    for _ in range(100):
        physics.advance(0.002)
        speeds.append(physics.data.joint("l_ankle_pitch").qvel[0])
        torques.append(physics.data.joint("l_ankle_pitch").qfrc_actuator[0])
    assert max(speeds) == approx(7.5, rel=0.01)
    assert max(torques) == approx(0.59)
