"""Reused servos, badly fitted horns and odd ports, under `polestep servo` and `preflight`."""

import math
import termios

import pytest
import serial
import yaml
from pytest import approx

from polestep.cli import main
from polestep.kondo.emulator import EmulatedBus, EmulatedServo, Motor, PtyServer
from support import adapter
from support.servos import QUARTER_TURN, Desk, write_calibration


@pytest.fixture
def desk(monkeypatch, capsys, tmp_path):
    desk = Desk(monkeypatch, capsys)
    desk.motors = {name: Motor(0.0, desk.line.clock) for name in adapter.LEG_JOINTS}
    desk.wire.servos = adapter.leg_servos(desk.motors)
    desk.doctor = lambda code: desk.run("doctor", "--port", tmp_path / "kondo", code=code)
    return desk


def problems(output):
    return [line for line in output.splitlines() if line.startswith("PROBLEM")]


def limit_the_knee(desk):
    knee = desk.wire.servos[2]
    knee.eeprom = knee.eeprom.replace(lower_limit=6500, upper_limit=8500)
    knee.power(True)
    return knee


def test_stored_limits_are_shown_by_scan_and_doctor_and_reset_by_configure(desk, config_home):
    write_calibration(config_home)
    knee = limit_the_knee(desk)
    before = knee.eeprom
    assert "limits 6500 to 8500 (-34° to 34°)" in desk.run("scan")
    assert "configure 3 --reset-limits" in desk.doctor(1)
    desk.run("configure", "l_knee", "--reset-limits")
    assert before.changes_to(knee.eeprom) == ["upper_limit", "lower_limit"]
    assert (knee.eeprom["lower_limit"], knee.eeprom["upper_limit"]) == (3500, 11500)
    assert "limits" not in desk.run("scan") and not problems(desk.doctor(0))


@pytest.mark.parametrize("version", ["3.5", "3.6"])
def test_jog_refuses_a_servo_outside_its_stored_limits_and_keeps_within_them(desk, version):
    knee = limit_the_knee(desk)
    knee.version = version
    knee.shaft.turn(math.radians(80))
    assert "rests 46° outside the limits" in desk.run("jog", 3, 5, code=2)
    assert set(desk.tap.counts()) <= {0}
    knee.shaft.turn(math.radians(20))
    assert "to 33.7°, its limit" in desk.run("jog", 3, 40).replace("33.8", "33.7")
    assert max(desk.tap.counts()) == approx(8500, abs=1)


def test_a_horn_a_quarter_turn_off_cannot_stand(desk, config_home, capsys):
    write_calibration(config_home, l_knee=7500 + QUARTER_TURN)
    assert problems(desk.doctor(1)) == [
        "PROBLEM  This robot cannot stand: l_knee stops 34° short of the standing pose."
    ]
    assert main(["preflight"]) == 1
    assert "This robot cannot stand: l_knee" in capsys.readouterr().out


def test_one_that_still_stands_loses_the_motions_that_it_cannot_reach(desk, config_home, capsys):
    write_calibration(config_home, r_ankle_pitch=7500 - QUARTER_TURN)
    (problem,) = problems(desk.doctor(1))
    assert "stands, but cannot do" in problem and "squat" in problem
    assert main(["preflight"]) == 1
    assert "r_ankle_pitch would be at" in capsys.readouterr().out


def test_a_horn_one_tooth_off_passes(desk, config_home):
    write_calibration(config_home, l_hip_pitch=7500 + 530, r_knee=7500 - 530)
    assert not problems(desk.doctor(0))
    assert main(["preflight"]) == 0


def test_doctor_finds_two_servos_on_one_id(desk, config_home):
    write_calibration(config_home)
    desk.wire.servos.append(EmulatedServo(3, Motor(-0.3)))
    output = desk.doctor(1)
    assert problems(output) == ["PROBLEM  l_knee (ID 3) is garbled: two servos may share this ID."]
    assert "All ten joints answer" not in output


def test_doctor_finds_a_servo_at_another_baud_rate(desk):
    desk.wire.servos[2] = EmulatedServo(3, baud=1250000)
    output = desk.doctor(1)
    assert problems(output) == ["PROBLEM  l_knee (ID 3) answers at 1250000 baud, not at 115200."]
    assert "configure 3 --baud 115200" in output


def test_doctor_explains_pwm_mode_and_the_flag_prevents_it(desk, config_home):
    write_calibration(config_home)
    assert "can start in PWM mode" in desk.doctor(0)
    desk.wire.servos[2].power(True, line_high=False)
    output = desk.doctor(1)
    assert problems(output) == ["PROBLEM  Silent: l_knee (ID 3)."] and "is in PWM mode" in output
    desk.wire.servos[2].power(True)
    desk.run("configure", "--serial-only")
    for servo in desk.wire.servos:
        servo.power(True, line_high=False)
    assert "PWM" not in desk.doctor(0)


@pytest.mark.parametrize(
    "error",
    [termios.error(22, "Invalid argument"), pytest.param(ValueError("no"), marks=pytest.mark.slow)],
    ids=repr,
)
@pytest.mark.slow
def test_baud_rates_that_the_port_lacks_are_passed_over(monkeypatch, capsys, error):
    open_port = serial.serial_for_url

    def open_slowly_only(port, baudrate, **options):
        if baudrate != 115200:
            raise error
        return open_port(port, baudrate=baudrate, **options)

    monkeypatch.setattr(serial, "serial_for_url", open_slowly_only)
    servo = EmulatedServo(0)
    with PtyServer(EmulatedBus([servo])) as server:

        def run(*arguments):
            code = main(["servo", *arguments, "--port", server.path, "--set", "reply_timeout=0.02"])
            return code, "".join(capsys.readouterr())

        code, output = run("set-id", "l_knee", "--yes")
        assert (code, servo.id) == (0, 3) and "not open at 625000 and 1250000 baud" in output
        code, output = run("configure", "3", "--baud", "625000", "--yes")
        assert (code, servo.eeprom.baud) == (2, 115200) and "would be out of reach" in output
        code, output = run("doctor", "--baud", "625000")
        assert "does not open at 625000 baud" in output and "ID 3 at 115200 baud" in output


def test_calibrate_keeps_edits_made_while_it_runs(desk, config_home):
    path = write_calibration(config_home)
    desk.calibrate_by_hand(desk.motors)
    by_hand = desk.answer
    edits = {
        "swing the leg": ("r_knee:\n    direction: 1", "r_knee:  # rubs\n    direction: -1"),
        "swing the thigh": ("format: 1", "format: 1\n[oops"),
        "Correct the file": ("[oops", ""),
    }

    def answer(question):
        for moment in [moment for moment in edits if moment in question]:
            old, new = edits.pop(moment)
            assert old in path.read_text()
            path.write_text(path.read_text().replace(old, new))
        return by_hand(question)

    desk.answer = answer
    desk.wire.servos[1] = EmulatedServo(2, desk.motors["l_hip_pitch"], zero=7000)
    desk.run("calibrate", "l_hip_roll", "l_hip_pitch")
    joints = yaml.safe_load(path.read_text())["joints"]
    assert (joints["r_knee"]["direction"], joints["l_hip_pitch"]["zero"]) == (-1, 7000)
    assert not edits and "# rubs\n  r_knee" in path.read_text()
