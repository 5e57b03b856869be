"""The servo code on joints that are not the biped's."""

import math

from pytest import approx

from polestep.kondo.bus import Bus
from polestep.kondo.calibration import Calibration
from polestep.kondo.driver import Driver
from polestep.kondo.emulator import EmulatedBus, Motor, VirtualLine, servos_for
from polestep.kondo.joints import Joint, Joints
from polestep.kondo.settings import BridgeSettings
from polestep.kondo.states import DriverEvent, DriverState, next_state
from polestep.settings import build, flatten

HEAD = Joints({"pan": Joint(id=4), "tilt": Joint(id=9, direction=-1, limits=(-0.2, 0.5))})


def test_two_named_servos_follow_their_commands_within_their_limits():
    bus = EmulatedBus([])
    line = VirtualLine(bus)
    motors = {name: Motor(0.1, line.clock) for name in HEAD}
    bus.servos.extend(servos_for(HEAD, motors))
    driver = Driver(
        {"emulator": Bus(line.connect, clock=line.clock)},
        BridgeSettings(joints=HEAD, joint_names=tuple(HEAD)),
        emulated=True,
    )
    for _ in range(100):
        line.now += 0.02
        driver.command({"pan": -0.7, "tilt": math.pi})
        angles = driver.cycle()
    assert angles == approx({"pan": -0.7, "tilt": 0.5}, abs=0.002)
    assert motors["tilt"].angle() == approx(0.5, abs=0.002)


def test_they_are_set_and_calibrated_by_name():
    settings = build(
        BridgeSettings, {"joints.pan.id": 2}, BridgeSettings(joints=HEAD, joint_names=tuple(HEAD))
    )
    Calibration.load(settings).with_joint("tilt", 7100, 1).save()
    calibration = Calibration.load(settings)
    assert calibration.missing == ["pan"]
    assert flatten(calibration.joints).items() >= {"pan.id": 2, "tilt.zero": 7100}.items()


def test_only_a_completed_enable_leads_to_enabled_and_every_other_event_leaves_it():
    for state in DriverState:
        for event in set(DriverEvent) - {DriverEvent.TOOK_HOLD}:
            assert next_state(state, event) is not DriverState.ENABLED
