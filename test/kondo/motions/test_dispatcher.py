"""Motions that are asked for by name, with no ROS."""

import pytest

from polestep.kondo.joints import Joint, Joints
from polestep.kondo.motions.dispatcher import Dispatcher
from polestep.kondo.motions.joint_player import NOT_ENABLED, JointPlayer
from polestep.kondo.motions.settings import JointPlayerSettings
from polestep.settings.errors import UserError
from support.servos import write_motion

SETTINGS = JointPlayerSettings(joint_names=("pan",), joints=Joints({"pan": Joint()}))


@pytest.fixture(autouse=True)
def nod(config_home):
    write_motion(config_home, "nod", ["pan"], (0, 0), (0.5, 20))


class Rig:
    def __init__(self, first_motion=""):
        self.player = JointPlayer(SETTINGS, ["pan"])
        self.dispatcher = Dispatcher(self.player, SETTINGS, 0.0, first_motion, lambda: None)

    def report(self, state, stops):
        values = {"hardware": "emulated", "state": state, "stops": str(stops), "enabled_at": "1"}
        self.dispatcher.hear_the_bridge(1.0, values)
        self.player.measure(1.0, {"pan": 0.0})
        self.player.step(1.0)


@pytest.mark.parametrize(("stops", "due"), [(0, "nod"), (1, "")])
def test_the_first_motion_is_due_once_at_the_first_enable_unless_a_stop_came_before(stops, due):
    rig = Rig("nod")
    rig.report("stopped", stops=0)
    assert not rig.dispatcher.take_first_motion()
    rig.report("enabled", stops)
    assert [rig.dispatcher.take_first_motion() for _ in range(2)] == [due, ""]


def test_a_first_motion_that_cannot_be_played_ends_the_start():
    with pytest.raises(UserError, match="did you mean nod"):
        Rig("nodd")


def test_each_motion_is_counted_with_how_it_ended():
    rig = Rig()
    with pytest.raises(UserError, match="not enabled"):
        rig.dispatcher.play("nod speed=2")
    counted = {"motions_ended": 1, "last_motion": "nod", "last_problem": NOT_ENABLED}
    assert rig.dispatcher.values == counted

    rig.report("enabled", stops=0)
    rig.dispatcher.play("nod")
    rig.report("stopped", stops=1)
    assert rig.dispatcher.collect_endings() == ["Gave up nod: the servos were stopped."]
    assert rig.dispatcher.values["motions_ended"] == 2
