"""`polestep servo`: finding servos, changing their EEPROM, and moving them by hand."""

import itertools
import math

import pytest
from pytest import approx

from polestep.biped.legs.joints import JOINTS
from polestep.kondo.calibration.backup import load_backup
from polestep.kondo.calibration.calibration import Calibration
from polestep.kondo.default_robot import DEFAULT_JOINTS
from polestep.kondo.emulator import EmulatedServo, Fault, Motor, servos_for
from polestep.kondo.settings import BridgeSettings
from polestep.kondo.wire import frames
from polestep.kondo.wire.eeprom import Flag
from support.servos import Desk

VERSIONS = pytest.mark.parametrize("version", ["3.5", "3.6"])


@pytest.fixture
def desk(monkeypatch, capsys):
    return Desk(monkeypatch, capsys)


@pytest.fixture
def backups(config_home):
    return lambda: sorted(config_home.glob("polestep/backups/*"))


def connect(desk, servo=3, angle=0.0, **options):
    desk.wire.servos.append(EmulatedServo(servo, Motor(angle, desk.line.clock), **options))
    return desk.wire.servos[-1]


def calibration():
    return Calibration.load(BridgeSettings())


def test_scan_finds_every_id_and_baud_rate_and_only_reads(desk):
    desk.wire.servos = servos_for(DEFAULT_JOINTS)[:8]
    connect(desk, 9, baud=1250000, version="3.5")
    connect(desk, 31, baud=625000)
    connect(desk, 2)
    output = desk.run("scan", code=1)
    rows = [" ".join(line.split()) for line in output.splitlines()]
    assert rows[2] == "2 l_hip_pitch 115200 3.6 garbled: two servos may share this ID"
    assert rows[9].startswith(
        "9 r_ankle_pitch 1250000 3.5 needs: polestep servo configure 9 --baud"
    )
    assert rows[10].startswith("31 - 625000")
    assert "l_hip_pitch (ID 2), r_ankle_pitch (ID 9) and r_ankle_roll (ID 10)." in rows[11]
    assert {request[0] & 0xE0 for request in desk.tap.requests} == {frames.READ}


def test_the_tool_takes_the_bridges_parameter_file(desk, tmp_path):
    params = tmp_path / "robot.yaml"
    params.write_text("/**:\n  ros__parameters:\n    baud: 625000\n    joints.l_knee.id: 20\n")
    servo = connect(desk, 0, baud=625000)
    desk.run("set-id", "l_knee", "--params", params)
    assert servo.id == 20
    assert "l_knee (ID 20)" in desk.run("free", "l_knee", "--params", params)


@pytest.mark.parametrize("echo", [True, False])
def test_set_id_backs_up_writes_once_and_changes_only_the_id(desk, backups, echo):
    desk.wire.echo, servo = echo, connect(desk, 0)
    before = servo.eeprom
    desk.tap.spoil(b"\xe3", Fault.SILENT)
    assert "cannot always be told apart" in desk.run("set-id", "l_knee")
    assert servo.eeprom == before.replace(id=3) and desk.writes() == [b"\xe3\1\1\1"]
    assert not load_backup(*backups()).changes_to(before)


@pytest.mark.parametrize("other", [{"servo": 0}, {"servo": 31}, {"servo": 0, "baud": 625000}])
def test_set_id_refuses_when_it_sees_a_second_servo(desk, other):
    connect(desk, 0)
    connect(desk, **other)
    assert "more than one servo" in desk.run("set-id", 3, "--yes", code=2)
    assert desk.writes() == []


@pytest.mark.parametrize("command", [["set-id", 4], ["configure", 3, "--serial-only"]])
@pytest.mark.parametrize("answer", ["", "n", EOFError])
def test_nothing_is_written_without_a_yes(desk, command, answer):
    def reply(question):
        if answer is EOFError:
            raise EOFError
        return answer

    connect(desk)
    desk.answer = reply
    desk.run(*command, code=2)
    assert desk.writes() == []


@pytest.mark.parametrize("at_once", [True, False])
def test_configure_changes_only_what_was_asked_and_only_once(desk, at_once):
    servo = connect(desk)
    before, servo.baud_at_once = servo.eeprom, at_once
    output = desk.run("configure", "l_knee", "--baud", 1250000, "--serial-only")
    assert "flags none -> serial-only; baud 115200 -> 1250000" in output
    assert ("when its power is next switched on" in output) != at_once
    pairs = enumerate(zip(before.nibbles, servo.eeprom.nibbles, strict=True))
    assert [index for index, (old, new) in pairs if old != new] == [15, 27]
    assert "nothing to change" in desk.run("configure", 3, "--baud", 1250000, "--serial-only")
    assert len(desk.writes()) == 1


def test_a_damaged_read_is_never_written_back(desk):
    servo = connect(desk)
    for turn in range(16):
        before = servo.eeprom
        desk.tap.spoil(b"\xa3\0", *[None] * (turn % 2), Fault.FLIPPED)
        desk.run("configure", 3, "--no-serial-only" if turn % 2 else "--serial-only")
        assert servo.eeprom.factory == before.factory
        assert before.changes_to(servo.eeprom) == ["flags"]


def test_a_write_that_is_lost_is_reported_and_not_repeated(desk, backups):
    connect(desk)
    desk.tap.spoil(b"\xc3", Fault.DEAF)
    output = desk.run("configure", 3, "--serial-only", code=2)
    assert "not confirmed" in output and str(*backups()) in output and len(desk.writes()) == 1


def test_a_servo_swapped_during_the_question_is_not_written(desk):
    def swap(question):
        desk.wire.servos = [EmulatedServo(3)]
        return "y"

    connect(desk)
    desk.answer = swap
    assert "Nothing was written" in desk.run("configure", 3, "--serial-only", code=2)
    assert desk.writes() == []


def test_restore_takes_only_the_servos_own_image(desk, tmp_path):
    servo, file = connect(desk), tmp_path / "knee.yaml"
    before = servo.eeprom
    desk.run("backup", 3, "--output", file)
    desk.run("configure", 3, "--serial-only")
    desk.run("set-id", 4)
    stranger = connect(desk)
    desk.tap.requests.clear()
    assert "from another servo" in desk.run("restore", file, code=2)
    assert "as has another servo" in desk.run("restore", file, 4, code=2)
    assert desk.writes() == []
    desk.wire.servos.remove(stranger)
    assert "id 4 -> 3" in desk.run("restore", file, 4)
    assert servo.eeprom.with_flag(Flag.FREE, False) == before


@VERSIONS
def test_calibrate_finds_the_mounting_and_never_drives(desk, version):
    servo = connect(desk, zero=5000, direction=-1, version=version)
    desk.calibrate_by_hand({"l_knee": servo.shaft})
    output = desk.run("calibrate", "l_knee")
    knee = calibration().joints["l_knee"]
    assert (knee.zero, knee.direction) == (5000, -1) and set(desk.tap.counts()) == {0}
    assert "l_knee stops 81° short" in output and "Still to calibrate: l_hip_roll" in output


def test_calibrate_keeps_finished_joints_and_the_file_from_before_the_run(desk):
    calibration().with_joint("r_knee", 8000, 1).save()
    before = calibration().path.read_text()
    motors = {name: Motor() for name in JOINTS}
    desk.wire.servos = servos_for(DEFAULT_JOINTS, motors)
    desk.calibrate_by_hand(motors)
    by_hand = desk.answer

    def interrupted(question):
        if "shank" in question:
            raise KeyboardInterrupt
        return by_hand(question)

    desk.answer = interrupted
    desk.run("calibrate", code=130)
    assert set(JOINTS) - set(calibration().missing) == {"l_hip_roll", "l_hip_pitch", "r_knee"}
    assert calibration().path.with_suffix(".yaml.previous").read_text() == before


def test_calibrate_notices_that_another_joint_was_turned(desk):
    connect(desk)
    answers = iter(["y", "", "", "s"])
    desk.answer = lambda question: next(answers)
    assert "Is ID 3 on this joint?" in desk.run("calibrate", 3)
    assert not calibration().path.exists()


@VERSIONS
def test_jog_ramps_from_where_the_joint_is(desk, version):
    servo = connect(desk, angle=0.5, version=version)
    assert "went from 28.7° to -11.3°" in desk.run("jog", "l_knee", -40)
    assert servo.shaft.angle() == approx(0.5 - math.radians(40), abs=1e-3)
    counts = [count for count in desk.tap.counts() if count]
    assert counts[0] == 8349
    assert all(0 <= a - b <= frames.COUNTS_PER_RAD / 50 for a, b in itertools.pairwise(counts))
    desk.run("free", "l_knee")
    assert servo.limp


def test_jog_keeps_to_calibrated_limits_and_gives_way_to_an_obstacle(desk):
    calibration().with_joint("l_knee", 7000, -1).save()
    servo = connect(desk, angle=0.2, zero=7000, direction=-1)
    assert "its limit" in desk.run("jog", 3, -40)
    assert servo.shaft.angle() == approx(0.0, abs=1e-3)
    servo.shaft.blocked = True
    assert "stalled" in desk.run("jog", 3, 45, code=2)
    assert servo.shaft.target == approx(0.0, abs=1e-3)


def test_free_reaches_the_others_when_one_is_missing(desk):
    desk.wire.servos = servos_for(DEFAULT_JOINTS)[1:]
    for servo in desk.wire.servos:
        servo.limp = False
    assert "No reply from l_hip_roll (ID 1) on" in desk.run("free", code=2)
    assert all(servo.limp for servo in desk.wire.servos)


@VERSIONS
def test_watch_shows_angles_and_asks_before_it_makes_a_servo_limp(desk, version):
    connect(desk, angle=0.5, version=version)
    if version == "3.5":
        desk.answer = lambda question: "n"
        assert "go limp: l_knee (ID 3)" in desk.run("watch", code=2)
        assert desk.tap.counts() == []
    rows = desk.run("watch", "--duration", 0.3, "--yes").strip().splitlines()[-10:]
    assert " ".join(rows[2].split()) == "l_knee (ID 3) 28.7° 8349 counts not calibrated"
    assert rows[3].endswith("no reply") and bool(desk.tap.counts()) == (version == "3.5")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["set-id", 32], "IDs run from 0 to 31"),
        (["set-id", -1], "IDs run from 0 to 31"),
        (["free", "l_kne"], "did you mean l_knee?"),
        (["jog", 3, "nan"], "at most 45°"),
        (["jog", 3, 90], "at most 45°"),
        (["jog", 4, 5], "No reply from l_ankle_pitch (ID 4)"),
        (["configure", 3], "Say what to change"),
        (["configure", "--serial-only"], "No reply from ID 1"),
        (["calibrate", 20], "No joint has"),
        (["backup", "--output", "all.yaml"], "holds one servo"),
        (["restore", "absent.yaml"], "No such file"),
        (["scan", "--port", "emulator"], "polestep servo emulate"),
        (["emulate", "--fault", "garbeld"], "did you mean garbled?"),
        (["emulate", "--fault", "late:40"], "ID from 0 to 31"),
        (["emulate", "--latency", "nan"], "from 0 to 255"),
    ],
)
def test_bad_input_gets_a_reason_and_does_nothing(desk, arguments, message):
    connect(desk)
    assert message in desk.run(*arguments, code=2)
    assert desk.writes() == desk.tap.counts() == []
