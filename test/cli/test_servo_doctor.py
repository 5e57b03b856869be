"""`polestep servo doctor` and `emulate`, on real ptys and a made-up /sys."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import serial

from polestep.cli import main
from polestep.kondo.default_robot import DEFAULT_JOINTS
from polestep.kondo.emulator import EmulatedBus, EmulatedServo, PtyServer, servos_for
from polestep.kondo.wire import adapter
from polestep.kondo.wire.port import SerialLine
from support import polestep
from support.servos import Desk


@pytest.fixture(autouse=True)
def sysfs(tmp_path, monkeypatch):
    def put(name, text):
        (path := tmp_path / "sys" / "bus" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")

    monkeypatch.setattr(adapter, "SYS", tmp_path / "sys")
    return put


@pytest.fixture
def doctor(capsys):
    def run(port):
        assert main(["servo", "doctor", "--port", str(port), "--set", "reply_timeout=1"]) == 1
        return capsys.readouterr().out

    return run


@pytest.fixture
def pty():
    with PtyServer(EmulatedBus(servos_for(DEFAULT_JOINTS))) as server:
        yield server.path


def test_a_missing_port_an_unbound_adapter_and_a_missing_rule(doctor, sysfs, tmp_path):
    port = tmp_path / "kondo"
    assert "no Kondo adapter is on the USB" in doctor(port)
    sysfs("usb/devices/1-2/idVendor", "165c")
    sysfs("usb/devices/1-2/idProduct", "0008")
    output = doctor(port)
    assert "165c:0008 is plugged in, but is not bound" in output
    assert "70-kondo.rules" in output and "udevadm control --reload" in output
    sysfs("usb/devices/1-2/1-2:1.0/ttyUSB3/uevent", "")
    assert "--port /dev/ttyUSB3" in doctor(port)


def test_no_permission(doctor, pty, monkeypatch):
    os_open = os.open

    def open_as_a_user(*arguments):  # root may open anything
        user = os.geteuid()
        os.seteuid(user or 65534)
        try:
            return os_open(*arguments)
        finally:
            os.seteuid(user)

    Path(pty).chmod(0)
    monkeypatch.setattr(os, "open", open_as_a_user)
    output = doctor(pty)
    assert "No permission to open" in output and "sudo usermod -aG" in output


def test_a_busy_port_with_and_without_a_lock(doctor, pty):
    line = SerialLine(pty, 115200)
    assert "is busy" in doctor(pty)
    line.close()
    with os.fdopen(os.open(pty, os.O_RDONLY | os.O_NOCTTY), "rb") as port:
        holder = subprocess.Popen(["sleep", "60"], stdin=port)
    try:
        assert f"End sleep (process {holder.pid})" in doctor(pty)
    finally:
        holder.kill()
        holder.wait()


def test_the_latency_timer(doctor, sysfs, pty):
    timer = f"usb-serial/devices/{Path(pty).name}/latency_timer"
    sysfs(timer, 16)
    output = doctor(pty)
    assert "PROBLEM  The adapter's latency timer is 16 ms" in output and timer in output
    sysfs(timer, 1)
    problems = [line for line in doctor(pty).splitlines() if line.startswith("PROBLEM")]
    assert len(problems) == 1 and "Not calibrated" in problems[0]


@pytest.mark.parametrize(
    ("echo", "servos", "finding"),
    [
        (False, [], "PROBLEM  No echo, and no reply."),
        (True, [], "PROBLEM  Silent: every servo."),
        (True, [EmulatedServo(0)], "but there is ID 0 at 115200 baud"),
        (False, [EmulatedServo(1, baud=625000)], "but there is ID 1 at 625000 baud"),
        (True, servos_for(DEFAULT_JOINTS)[1:], "PROBLEM  Silent: l_hip_roll (ID 1)."),
        (False, servos_for(DEFAULT_JOINTS)[1:], "ok       There is no echo, but servos answer"),
    ],
)
def test_the_line_and_the_servos(monkeypatch, capsys, tmp_path, echo, servos, finding):
    desk = Desk(monkeypatch, capsys)
    desk.wire.echo, desk.wire.servos = echo, servos
    output = desk.run("doctor", "--port", tmp_path / "kondo", code=1)
    assert finding in output and output.count("PROBLEM") == 1
    assert desk.writes() == desk.tap.counts() == []


def test_emulate_serves_other_programs_and_obeys_signals(tmp_path):
    link = tmp_path / "my bus"
    options = "--link", link, "--ids", "3", "4", "--no-echo", "--fault", "silent:4"
    command = [sys.executable, "-m", "polestep", "servo", "emulate", *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as emulator:

        def after(number):
            emulator.send_signal(number)
            return emulator.stdout.readline()

        try:
            assert str(link) in emulator.stdout.readline()
            with serial.Serial(str(link), 115200, parity="E", timeout=20) as port:
                port.write(b"\x84\x3a\x4c\x83\x3a\x4c")
                assert port.read(3) == b"\x03\x3a\x4c"
            assert "Unplugged" in after(signal.SIGUSR1) and not link.is_symlink()
            assert "Plugged in" in after(signal.SIGUSR1)
            assert "Power off" in after(signal.SIGUSR2) and "Power on" in after(signal.SIGUSR2)
            options = "--port", link, "--set", "reply_timeout=1"
            done = polestep("servo", "configure", 3, "--serial-only", *options, input="y\n")
            assert "written and read back" in done.stdout, done.stderr
        finally:
            emulator.terminate()
    assert emulator.returncode == 0 and not link.is_symlink()
