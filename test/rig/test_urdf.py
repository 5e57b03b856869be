"""The shipped rigs' URDFs, against their models, MuJoCo, xacro and RViz."""

import locale
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
import xacro
import yaml
from pytest import approx

from polestep.cli import main
from polestep.rig.config.loader import load_config
from polestep.rig.config.urdf import build_urdf
from polestep.ros.startup.rviz import rviz_file
from support import RIGS

ODD = {
    "cartpole": "cart_mass=1.3 pole_mass=0.4 pole_length=0.7 cart_friction=0.2 pole_friction=0.03",
    "arm": "m1=2 m2=1.5 l1=0.9 l2=0.7 lg1=0.35 lg2=0.45 i1=0.21 i2=0.05 friction1=0.3 friction2=1",
}


FULLER = {"cartpole": "pole_centre=0.55 pole_inertia=0.004", "arm": "payload=0.6"}


@pytest.mark.parametrize("fuller", [False, True])
@pytest.mark.parametrize("rig", ODD)
def test_mujoco_finds_the_python_model_in_the_urdf(rig, fuller):
    mujoco = pytest.importorskip("mujoco")
    pairs = ODD[rig].split()
    if fuller:
        pairs += FULLER[rig].split()
    config = load_config(rig, None, [f"model.{pair}" for pair in pairs])
    plant = config.plant_settings().model
    keep_links = '<mujoco><compiler fusestatic="false"/></mujoco></robot>'
    model = mujoco.MjModel.from_xml_string(build_urdf(config).replace("</robot>", keep_links))
    data = mujoco.MjData(model)
    assert tuple(model.joint(i).name for i in range(model.njnt)) == plant.joints
    for *state, u1, u2 in np.random.default_rng(0).uniform(-1, 1, (20, 6)) * (1, 3, 3, 3, 5, 5):
        data.qpos, data.qvel = state[:2], state[2:]
        data.qfrc_applied = (u1, u2 if rig == "arm" else 0)
        mujoco.mj_forward(model, data)
        assert data.qacc == approx(plant.accel(state, (u1, u2) if rig == "arm" else u1), abs=1e-9)
        x, z = state[0] + 0.7 * np.sin(state[1]), 0.7 * np.cos(state[1])
        x, z = plant.tip(state) if rig == "arm" else (x, z)
        assert data.body("tip").xpos == approx([x, 0, z], abs=1e-12)


@pytest.mark.parametrize(
    ("rig", "fields"),
    [("cartpole", ["cart_coulomb", "pole_coulomb"]), ("arm", ["coulomb1", "coulomb2"])],
)
def test_a_joints_friction_is_the_coulomb_friction(rig, fields):
    config = load_config(rig, None, [f"model.{fields[0]}=0.25", f"model.{fields[1]}=0.125"])
    joints = ElementTree.fromstring(build_urdf(config)).findall("joint/dynamics")
    assert [float(joint.get("friction")) for joint in joints] == [0.25, 0.125]


def test_the_drawn_pole_has_the_length_in_the_yaml():
    robot = ElementTree.fromstring(
        build_urdf(load_config("cartpole", None, ["model.pole_length=0.6"]))
    )
    assert robot.find("link[@name='pole_link']/visual/geometry/cylinder").get("length") == "0.6"


@pytest.mark.parametrize("rig", RIGS)
def test_no_link_has_two_colours_since_rviz_shows_only_the_first(rig):
    for link in ElementTree.fromstring(build_urdf(load_config(rig))).iter("link"):
        assert len({material.get("name") for material in link.iter("material")}) <= 1


@pytest.mark.slow
def test_a_decimal_comma_locale_gives_the_same_urdf(tmp_path, monkeypatch):
    expected = [build_urdf(load_config(rig)) for rig in RIGS]
    source = tmp_path / "source"
    source.write_text(
        'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n'
    )
    charmap = tmp_path / "charmap"
    letters = "".join(f"<U{code:04X}> \\x{code:02x}\n" for code in range(128))
    charmap.write_text(f"<code_set_name> ANSI_X3.4-1968\nCHARMAP\n{letters}END CHARMAP\n")
    command = ["localedef", "-c", "-f", charmap, "-i", source, tmp_path / "comma"]
    subprocess.run(command, capture_output=True)
    monkeypatch.setenv("LOCPATH", str(tmp_path))
    before = locale.setlocale(locale.LC_NUMERIC)
    locale.setlocale(locale.LC_NUMERIC, "comma")
    try:
        assert locale.str(0.5) == "0,5"
        assert [build_urdf(load_config(rig)) for rig in RIGS] == expected
    finally:
        locale.setlocale(locale.LC_NUMERIC, before)


@pytest.mark.parametrize("rig", RIGS)
def test_rviz_looks_at_the_root_link_under_the_namespace(rig):
    robot = ElementTree.fromstring(urdf := build_urdf(load_config(rig)))
    children = {child.get("link") for child in robot.iter("child")}
    (root,) = {link.get("name") for link in robot.iter("link")} - children
    manager = yaml.safe_load(rviz_file(RIGS[rig], urdf, "a/b").read_text())["Visualization Manager"]
    assert manager["Global Options"]["Fixed Frame"] == f"a/b/{root}"
    assert [d["TF Prefix"] for d in manager["Displays"] if "RobotModel" in d["Class"]] == ["a/b"]


@pytest.mark.parametrize("rig", [name for name, rig in RIGS.items() if rig.urdf])
def test_xacro_alone_and_the_command_give_the_shipped_robot(rig, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    alone = xacro.process_file(str(RIGS[rig].urdf)).toxml()
    expected = ElementTree.canonicalize(build_urdf(load_config(rig)), strip_text=True)
    assert ElementTree.canonicalize(alone, strip_text=True) == expected
    assert main(["urdf", rig]) == 0
    assert ElementTree.canonicalize(capsys.readouterr().out, strip_text=True) == expected


def test_xacro_derives_an_arms_inertia_from_its_arguments_as_the_model_does():
    mappings = {"model.l1": "0.9", "model.m1": "2.0"}
    alone = xacro.process_file(str(RIGS["arm"].urdf), mappings=mappings).toxml()
    ours = build_urdf(load_config("arm", None, [f"{k}={v}" for k, v in mappings.items()]))
    assert ElementTree.canonicalize(alone, strip_text=True) == ElementTree.canonicalize(
        ours, strip_text=True
    )


def test_the_command_takes_a_parameter_file(tmp_path, capsys):
    path = tmp_path / "a.yaml"
    path.write_text("/**:\n  ros__parameters: {model.pole_length: 0.37}")
    assert main(["urdf", "cartpole", "--params", str(path)]) == 0
    assert 'length="0.37"' in capsys.readouterr().out


@pytest.mark.parametrize("rig", ODD)
def test_each_moving_link_has_a_collision_shape_and_none_touches_in_any_pose(rig):
    mujoco = pytest.importorskip("mujoco")
    model = mujoco.MjModel.from_xml_string(build_urdf(load_config(rig)))
    data = mujoco.MjData(model)
    assert all(model.body_geomnum[model.jnt_bodyid] > 0)
    travel = (1.2, 4) if rig == "cartpole" else (4, 4)
    for pose in np.random.default_rng(1).uniform(-1, 1, (300, 2)) * travel:
        data.qpos = pose
        mujoco.mj_forward(model, data)
        assert data.ncon == 0


def test_a_fixed_biped_has_only_its_servos_to_move_and_stands_on_the_floor():
    mujoco = pytest.importorskip("mujoco")
    config = load_config("biped", None, ["model.thigh=0.07"])
    model = mujoco.MjModel.from_xml_string(build_urdf(config, fixed_base=True))
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    assert {model.joint(i).name for i in range(model.njnt)} == set(RIGS["biped"].joints)
    assert data.body("l_sole").xpos[2] == approx(0, abs=1e-12)
