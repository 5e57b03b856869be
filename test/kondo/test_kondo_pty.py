"""The emulator on a pty, and the bridge's own serial port, through real pyserial."""

import os
import socket
import termios
import threading

import pytest
import serial
from pytest import approx

from polestep.kondo.default_robot import DEFAULT_JOINTS
from polestep.kondo.emulator import EmulatedBus, EmulatedServo, Motor, PtyServer, servos_for
from polestep.kondo.safety.bridge import Bridge
from polestep.kondo.safety.states import DriverState
from polestep.kondo.settings import BridgeSettings
from polestep.kondo.wire import frames
from polestep.kondo.wire.bus import Bus
from polestep.kondo.wire.eeprom import Flag
from polestep.kondo.wire.frames import BadReply, Item
from polestep.kondo.wire.port import PortError, SerialLine
from polestep.settings.errors import UserError
from support import wait_for


def bus_to(port, baud=115200, timeout=5.0):
    return Bus(lambda: SerialLine(port, baud), timeout)


def test_rcb4_drives_the_emulator():
    ics = pytest.importorskip("rcb4.ics")
    servo = EmulatedServo(5)
    servo.write_time = 0.0
    with PtyServer(EmulatedBus([servo])) as server:
        client = ics.ICSServoController(baudrate=115200, timeout=5.0)
        client.ics = serial.Serial(server.path, 115200)  # it sets time-outs, so no parity on a pty
        assert client.get_servo_id() == 5
        assert client.set_angle(9000, 5) == 7500
        wait_for(lambda: client.set_angle(9000, 5) == 9000)
        client.set_speed(90, 5)
        assert client.get_speed(5) == 90 and client.get_stretch(5) == 60
        client.set_serial(True, 5)
        assert client.set_servo_id(7) == 7
        assert client.read_param(7)[1]["baud"] == 115200
        client.ics.close()
    assert servo.eeprom.has(Flag.SERIAL_ONLY) and servo.eeprom["id"] == 7


@pytest.mark.parametrize("baud", frames.BAUDS)
def test_a_servo_hears_only_its_own_baud_rate(baud):
    servos = [EmulatedServo(n, baud=each) for n, each in enumerate(frames.BAUDS)]
    with PtyServer(EmulatedBus(servos)) as server, bus_to(server.path, baud) as bus:
        assert bus.value(frames.read_id()) == frames.BAUDS.index(baud)


def test_the_port_is_8e1_checks_parity_and_passes_control_characters(monkeypatch):
    opened, open_port = [], serial.serial_for_url
    monkeypatch.setattr(
        serial, "serial_for_url", lambda *a, **k: opened.append(open_port(*a, **k)) or opened[-1]
    )
    with PtyServer(EmulatedBus([EmulatedServo(17)])) as server, bus_to(server.path) as bus:
        assert (opened[0].bytesize, opened[0].parity, opened[0].stopbits) == (8, "E", 1)
        assert termios.tcgetattr(opened[0].fd)[0] & termios.INPCK
        for count in (7434, 7437, 7441, 7443):  # their low bytes are LF, CR, XON and XOFF
            wait_for(lambda count=count: bus.value(frames.move(17, count)) == count)
        assert not bus.garbled


def test_a_client_with_parity_can_open_the_pty_again():
    with PtyServer(EmulatedBus([EmulatedServo(1)])) as server:
        for _ in range(3):
            with serial.Serial(server.path, 115200, parity="E", timeout=20) as port:
                port.write(b"\xa1\x01")
                assert port.read(5) == b"\xa1\x01\x21\x01\x3c"


def test_a_pyserial_url_works():
    wire = EmulatedBus([EmulatedServo(4, Motor(0.5))])

    def serve(listener):
        with listener.accept()[0] as peer:
            while data := peer.recv(256):
                peer.sendall(b"".join(chunk for _, chunk in wire.receive(data, 115200, 1e9)))

    wire.timed = False
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, args=(listener,), daemon=True).start()
        with bus_to(f"socket://127.0.0.1:{listener.getsockname()[1]}") as bus:
            assert bus.ping(4) and bus.value(frames.read(4, Item.POSITION)) == 8349


def test_a_line_that_only_echoes_has_no_servo():
    with bus_to("loop://", timeout=0.005) as bus:
        with pytest.raises(BadReply):
            bus.value(frames.move(0, 7500))  # whose reply may equal it
        assert not bus.ping(0) and bus.echo


def test_each_way_of_losing_the_port_is_a_port_error(tmp_path):
    with PtyServer(EmulatedBus([])) as server:
        line = SerialLine(server.path, 115200)
        with pytest.raises(PortError, match="is busy"):
            SerialLine(server.path, 115200)
    for use in (lambda: line.write(b"\xa1\x01"), lambda: line.read(3, 1), line.take_waiting):
        with pytest.raises(PortError, match="Lost"):
            use()
    line.close()
    (tmp_path / "notes").write_text("mine")
    for port in (tmp_path / "absent", tmp_path / "notes", tmp_path, "nonsense://", "loop://?x=1"):
        with pytest.raises(PortError, match=r"does not exist|Cannot use"):
            SerialLine(str(port), 115200)
    assert (tmp_path / "notes").read_text() == "mine"


def test_a_link_replaces_only_a_stale_link(tmp_path):
    link, notes = tmp_path / "link", tmp_path / "notes"
    notes.write_text("mine")
    link.symlink_to(tmp_path / "gone")
    with PtyServer(EmulatedBus([]), link):
        for taken in (link, notes):
            with pytest.raises(UserError, match="in use"):
                PtyServer(EmulatedBus([]), taken).start()
        assert str(link.resolve()).startswith("/dev/pts/")
    assert not link.is_symlink() and notes.read_text() == "mine"


@pytest.mark.parametrize("baud", frames.BAUDS)
def test_an_exchange_takes_its_wire_time_and_the_latency(baud):
    wire = EmulatedBus([EmulatedServo(1, baud=baud)], latency=0.016)
    assert wire.receive(b"\x81\x3a", baud, 2.0)[0][1] == b"\x81\x3a"  # a frame may come in parts
    ((time, data),) = wire.receive(b"\x4c", baud, 2.0)
    assert time - 2.016 == approx(6 * 11 / baud) and data == b"\x4c\x01\x3a\x4c"


def test_a_servo_turns_60_degrees_in_0_14_s_and_slower_at_half_speed():
    for speed, counts in ((127, 1778), (64, 896)):
        now = [0.0]
        servo = EmulatedServo(1, Motor(clock=lambda now=now: now[0]))
        servo.answer(frames.write(1, Item.SPEED, speed).data, 0.0)
        servo.answer(frames.move(1, 11500).data, 0.0)
        now[0] = 0.14
        assert frames.join(servo.answer(frames.free(1).data, 0.14)[0][1:]) == 7500 + counts


@pytest.mark.parametrize("port", [os.devnull, "loop://"])
def test_emulated_is_refused_for_anything_but_a_pty(port):
    with pytest.raises(UserError, match="not a simulator's pty"):
        Bridge(BridgeSettings(port=port, emulated=True), print)


def test_a_simulator_may_come_late_and_restart_and_the_calibration_is_left_alone(
    tmp_path, config_home
):
    (config_home / "polestep").mkdir()
    (config_home / "polestep" / "calibration.yaml").write_text("[not even YAML")
    link = tmp_path / "link"
    bridge = Bridge(BridgeSettings(port=str(link), emulated=True), lambda angles: None)
    bridge.start()
    try:
        for _ in range(2):
            wait_for(lambda: "Waiting for the simulator" in bridge.driver.problem)
            with PtyServer(EmulatedBus(servos_for(DEFAULT_JOINTS)), link):
                wait_for(lambda: bridge.driver.state is DriverState.ENABLED)
        link.symlink_to(os.devnull)
        wait_for(lambda: "not a simulator's pty" in bridge.driver.problem)
    finally:
        bridge.close()
