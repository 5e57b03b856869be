"""The one reader of a URDF's tree, and its forward kinematics."""

import numpy as np
import pytest
from pytest import approx

from polestep.simulation.urdf.tree import KinematicTree, root_link
from support.mechanisms import in_mujoco, joint, link, random_urdf, robot, saved

BALL = '<visual><geometry><sphere radius="0.01"/></geometry></visual>'
MIMIC = '<mimic joint="left" multiplier="-2" offset="0.1"/>'
GRIPPER = robot(
    joint("left", "base", "L", "prismatic", axis="0 3 0"),
    link("L", more=BALL),
    joint("right", "base", "R", "prismatic", xyz="0.5 0 0", more=MIMIC),
    link("R"),
    joint("tip", "R", "T", "fixed", axis="0 0 0", xyz="0 0 0.2"),
    link("T", more=BALL),
)


@pytest.mark.parametrize("seed", range(4))
def test_every_link_is_where_mujoco_puts_it(tmp_path, seed):
    mujoco = pytest.importorskip("mujoco")
    text = random_urdf(seed, moving=7)
    tree = KinematicTree.from_text(text)
    model = in_mujoco(saved(tmp_path, text), motors=[])
    data = mujoco.MjData(model)
    random = np.random.default_rng(seed)
    positions = {each.name: random.uniform(-2, 2) for each in tree.independent_joints}
    for name, position in positions.items():
        data.joint(name).qpos = position
    mujoco.mj_kinematics(model, data)

    poses = tree.link_poses(positions)
    for name, attachment in tree.attachments().items():
        assert poses[name][:3, 3] == approx(data.body(name).xpos, abs=1e-12)
        assert poses[name][:3, :3].ravel() == approx(data.body(name).xmat, abs=1e-12)
        assert tree.link_pose(name, positions) == approx(poses[name], abs=1e-12)
        assert poses[attachment.body] @ attachment.pose == approx(poses[name], abs=1e-12)


def test_a_mimic_joint_follows_its_leader():
    tree = KinematicTree.from_text(GRIPPER)
    assert [each.name for each in tree.independent_joints] == ["left"]
    assert tree.link_pose("L", {"left": 0.3})[:3, 3] == approx([0, 0.3, 0])
    assert tree.link_pose("T", {"left": 0.3, "right": 9})[:3, 3] == approx([0.5, -0.5, 0.2])


def test_the_page_moves_a_mimic_joint_with_its_leader():
    viser = pytest.importorskip("viser")
    from polestep.page.urdf_model import UrdfModel

    server = viser.ViserServer("127.0.0.1", 0, verbose=False)
    try:
        model = UrdfModel(GRIPPER)
        model.add_to(server.scene, "/world")
        assert model._frames["right"].position == approx([0, 0.1, 0])
        model.move({"left": 0.3})
        assert model._frames["right"].position == approx([0, -0.5, 0])
        assert model.bounds({})[0] == approx([-0.01, -0.51, -0.01])
    finally:
        server.stop()


def test_an_unknown_link_is_answered_with_the_known_ones():
    with pytest.raises(ValueError, match="no link 'hand'; use one of: base, L, R, T"):
        KinematicTree.from_text(GRIPPER).link_pose("hand", {})


def test_only_a_urdf_has_a_root_link():
    assert root_link(GRIPPER) == "base"
    assert root_link("no XML") == ""
