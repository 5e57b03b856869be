"""The URDF, as MuJoCo reads it, against the Python model."""

import numpy as np
import pytest
from pytest import approx

from polestep.biped.joints import JOINTS
from polestep.biped.odometry import Odometer
from polestep.biped.rotations import to_angles
from polestep.biped.robot import BASE_JOINTS, Robot
from polestep.biped.settings import RobotSettings
from polestep.config.loader import load_config
from polestep.config.urdf import build_urdf

mujoco = pytest.importorskip("mujoco")

ODD = [
    *("model.hip_offset=0.021", "model.thigh=0.067", "model.shank=0.049"),
    *("model.ankle_offset=0.033", "model.sole=0.027", "body.hip_width=0.081"),
    *("body.mass=0.31", "body.mass_height=0.055", "body.sole_mass=0.017", "servo.mass=0.034"),
    *("body.sole_length=0.11", "body.sole_width=0.06", "joints.r_knee.limits=[0.1, 1.9]"),
]


@pytest.fixture(scope="module", params=[[], ODD], ids=["shipped", "odd"])
def rig(request):
    config = load_config("biped", overrides=request.param)
    model = mujoco.MjModel.from_xml_string(build_urdf(config))
    return config.settings("leg_ik", RobotSettings), model


def posed(model, angles, base=(0,) * 6):
    data = mujoco.MjData(model)
    for name, value in zip((*JOINTS, *BASE_JOINTS), (*angles, *base), strict=True):
        data.joint(name).qpos = value
    mujoco.mj_kinematics(model, data)
    mujoco.mj_comPos(model, data)
    return data


def test_soles_and_centre_of_mass_agree_in_any_pose(rig):
    settings, model = rig
    robot = Robot(settings)
    assert model.body_mass.sum() == approx(robot.masses.sum(), abs=1e-9)
    for angles in np.random.default_rng(0).uniform(-1.5, 1.5, (50, 10)):
        data = posed(model, angles)
        soles = np.array([data.body("l_sole").xpos, data.body("r_sole").xpos])
        assert soles == approx(np.array(robot.fk(angles)), abs=1e-12)
        assert data.subtree_com[0] == approx(robot.centre_of_mass(angles), abs=1e-9)


def test_inertias_are_those_of_the_solid_boxes(rig):
    settings, model = rig
    assert model.ngeom == 13
    for geom in map(model.geom, range(model.ngeom)):
        body, squares = model.body(geom.bodyid[0]), geom.size**2
        assert sorted(body.inertia) == approx(sorted(body.mass * (squares.sum() - squares) / 3))
    sole = settings.body.sole_length, settings.body.sole_width
    assert 2 * model.geom("l_sole").size[:2] == approx(sole)


def test_limits_are_the_settings(rig):
    settings, model = rig
    for name, joint in settings.joints.items():
        assert tuple(model.joint(name).range) == joint.limits


def test_the_virtual_joints_put_the_stance_foot_flat_on_the_floor(rig):
    settings, model = rig
    for angles in np.random.default_rng(1).uniform(-0.5, 0.5, (30, 10)):
        odometer = Odometer(settings)
        odometer.update(0.0, angles)
        data = posed(model, angles, (*odometer.position, *reversed(to_angles(odometer.rotation))))
        stance = min(data.body("l_sole"), data.body("r_sole"), key=lambda b: abs(b.xpos[2]))
        assert stance.xpos[2] == approx(0, abs=1e-12)
        assert stance.xmat == approx(np.eye(3).ravel(), abs=1e-12)
        assert data.subtree_com[0] == approx(odometer.centre_of_mass(), abs=1e-9)
