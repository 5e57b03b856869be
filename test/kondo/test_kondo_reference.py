"""Both ends of the protocol against frames that three other implementations confirm."""

import math

import pytest

from polestep.kondo.calibration.mounting import to_angle, to_count
from polestep.kondo.emulator import EmulatedBus, EmulatedServo, Motor
from polestep.kondo.joints import Joint
from polestep.kondo.wire import frames
from polestep.kondo.wire.bus import Bus
from polestep.kondo.wire.eeprom import Eeprom, Flag
from polestep.kondo.wire.frames import BadReply, Item, NoReply
from support import reference

ICS = reference("ics")
VECTORS = pytest.mark.parametrize("vector", ICS["vectors"], ids=lambda vector: vector["name"])
FIELD_NAMES = {
    "stretch_x2": "stretch",
    "safe_timer": "stall_timer",
    "max_pulse": "upper_limit",
    "min_pulse": "lower_limit",
    "baud_code": "baud",
    "user_offset_raw": "user_offset",
    **{f"stretch{n}_x2": f"stretch_{n}" for n in (1, 2, 3)},
}


class Recording:
    """A line that answers a request with fixed bytes."""

    def __init__(self, answer):
        self.answer, self.sent, self.waiting = bytes.fromhex(answer), b"", b""

    def write(self, data):
        self.sent, self.waiting = self.sent + data, self.answer

    def read(self, size, timeout):
        data, self.waiting = self.waiting[:size], self.waiting[size:]
        return data

    def take_waiting(self):
        return self.read(4096, 0)


def bus_on(line, echo):
    bus = Bus(lambda: line)
    bus.open()
    bus.echo = echo
    return bus


def fields(values):
    return {FIELD_NAMES.get(name, name): value for name, value in values.items()}


def item_of(vector):
    return Item[vector["op"].split("_")[1].upper()]


def request_for(vector):
    op, servo, value = vector["op"], vector["id"], vector["value"]
    if op == "write_eeprom":
        image = Eeprom(bytes.fromhex(vector["image_before"])).replace(**fields(value))
        return frames.write_eeprom(servo, image.nibbles)
    special = {
        "set_position": lambda: frames.move(servo, value),
        "free": lambda: frames.free(servo),
        "read_id": frames.read_id,
        "write_id": lambda: frames.write_id(servo),
    }
    if op in special:
        return special[op]()
    item = item_of(vector)
    return frames.read(servo, item) if op.startswith("read") else frames.write(servo, item, value)


@VECTORS
@pytest.mark.parametrize("echo", [True, False])
def test_the_host_sends_and_understands(vector, echo):
    line = Recording(vector["rx_with_echo" if echo else "reply"])
    bus, request = bus_on(line, echo), request_for(vector)
    if not vector["reply"]:
        with pytest.raises(NoReply):
            bus.value(request, attempts=1)
    elif vector["op"] == "read_eeprom":
        image, expected = Eeprom(bus.payload(request)), fields(vector["result"])
        assert {name: image[name] for name in expected} == expected
    elif vector["op"] == "write_eeprom":
        assert bus.payload(request) == b""
    else:
        assert bus.value(request) == vector["result"]
    assert line.sent == bytes.fromhex(vector["request"])


@VECTORS
def test_the_emulator_answers(vector):
    op, result, baud = vector["op"], vector["result"], vector.get("baud", 115200)
    identity = {"read_id": result, "write_id": 7}.get(op, vector["id"])
    shaft = Motor(clock=lambda: 0.0)
    servo = EmulatedServo(identity, shaft, baud=baud, version=vector.get("ics_version", "3.6"))
    if op in ("set_position", "free", "read_position"):
        shaft.turn(to_angle(Joint(), result or 7500))
        servo.powered = "unpowered" not in vector.get("note", "")
    elif op == "read_eeprom":
        servo.eeprom = Eeprom(bytes.fromhex(vector["reply"])[2:])
        servo.limp = servo.eeprom.has(Flag.FREE)
    elif op.startswith("read") and op != "read_id":
        servo.values[item_of(vector)] = result

    request = bytes.fromhex(vector["request"])
    arrivals = EmulatedBus([servo]).receive(request, baud, 0.0)

    assert b"".join(chunk for _, chunk in arrivals) == bytes.fromhex(vector["rx_with_echo"])
    if op == "set_position" and servo.powered:
        assert to_count(Joint(), shaft.target) == pytest.approx(vector["value"])
    elif op == "write_eeprom":
        assert servo.eeprom.nibbles == request[2:]
    elif op == "write_id":
        assert servo.id == servo.eeprom["id"] == vector["id"]
    elif op in ("write_speed", "write_stretch"):
        assert servo.values[item_of(vector)] == vector["value"]


@pytest.mark.parametrize("vector", ICS["refused_requests"], ids=str)
def test_a_value_out_of_range_is_refused(vector):
    with pytest.raises(ValueError, match="must be a whole number from"):
        request_for(vector)


@pytest.mark.parametrize("count", [0, -1, 16384, 7500.0, math.nan, math.inf, False, None])
def test_no_bad_number_becomes_a_move(count):
    with pytest.raises(ValueError, match="position"):
        frames.move(1, count)


@pytest.mark.parametrize("vector", ICS["bad_replies"], ids=lambda vector: vector["why"])
def test_a_bad_reply_is_rejected(vector):
    with pytest.raises(BadReply):
        bus_on(Recording(vector["rx_with_echo"]), True).value(frames.move(1, 7500))


@pytest.mark.parametrize("answer", ["01 00 00", "01 7F 7F", "01 3A 4C 02"])
def test_an_impossible_position_or_a_byte_too_many_is_rejected(answer):
    with pytest.raises(BadReply):
        bus_on(Recording(answer), False).value(frames.move(1, 7500))


@pytest.mark.parametrize("row", ICS["angles"], ids=lambda row: str(row["degrees"]))
def test_angles(row):
    assert round(to_count(Joint(), math.radians(row["degrees"]))) == row["counts"]
    assert math.degrees(to_angle(Joint(), row["counts"])) == pytest.approx(row["degrees"], abs=0.02)
