"""One emulated servo: it answers whole frames, and keeps an EEPROM."""

import itertools
import random
from collections.abc import Mapping

from polestep.kondo.calibration.mounting import to_angle, to_count
from polestep.kondo.emulator.shaft import Motor, Shaft
from polestep.kondo.joints import Joint
from polestep.kondo.wire import frames
from polestep.kondo.wire.eeprom import BAUD_CODES, MARK, Eeprom, Flag
from polestep.kondo.wire.frames import Item

_NEW_EEPROM = {
    "mark": MARK,
    "stretch": 120,
    "speed": 127,
    "punch": 1,
    "dead_band": 2,
    "damping": 40,
    "stall_timer": 250,
    "flags": Flag.ALWAYS,
    "upper_limit": frames.HIGHEST,
    "lower_limit": frames.LOWEST,
    "temperature_limit": 80,
    "current_limit": 63,
    "response": 3,
    "user_offset": 0,
    "stretch_1": 120,
    "stretch_2": 60,
    "stretch_3": 254,
}
_LARGEST_COUNT = 0x3FFF  # that fits in two bytes of seven bits
_serial_numbers = itertools.count()


class EmulatedServo:
    """A servo with its factory settings. Each one has its own, made-up, factory data.

    Args:
        id: Its ICS ID, from 0 to 31.
        shaft: What it turns. The default is a Motor with no load.
        baud: The baud rate at which it listens.
        version: Of ICS, "3.5" or "3.6". Version 3.5 has no position read.
        zero: Its position in counts when the joint's angle is 0.
        direction: 1 if the count rises with the joint's angle, or else -1.
    """

    def __init__(
        self,
        id: int = 0,
        shaft: Shaft | None = None,
        *,
        baud: int = 115200,
        version: str = "3.6",
        zero: int = frames.CENTRE,
        direction: int = 1,
    ) -> None:
        self.shaft = shaft or Motor()
        self.version = version
        self.write_time = 0.35  # s that storing takes; a request in that time is missed
        self.baud_at_once = False  # or else a new baud rate waits for a power cycle
        self._mount = Joint(zero=zero, direction=direction)
        noise = random.Random(next(_serial_numbers)).choices(range(16), k=frames.EEPROM_SIZE)
        self.eeprom = Eeprom(bytes(noise)).replace(id=id, baud=BAUD_CODES[baud], **_NEW_EEPROM)
        self.power(True)

    def power(self, on: bool, *, line_high: bool = True) -> None:
        """Cut the power, or start afresh from the EEPROM. Either way the servo is limp.

        The line is low while the adapter is unplugged. A servo with no serial-only flag then starts
        in PWM mode, and never answers.
        """
        self._pwm_mode = not (line_high or self.eeprom.has(Flag.SERIAL_ONLY))
        self.powered = on
        self.limp = True
        self.baud = self.eeprom.baud
        self._busy_until = 0.0
        self._load()
        self.shaft.drive(None, 1.0)

    def answer(self, frame: bytes, now: float) -> tuple[bytes, float]:
        """Act on a frame. Return the reply, which may be empty, and the seconds until it starts."""
        command = frame[0] & frames.COMMAND_BITS
        addressee = frame[0] & frames.ID_BITS
        if addressee != self.id and command != frames.IDENTIFY:
            return b"", 0.0
        if not self.powered or self._pwm_mode or now < self._busy_until:
            return b"", 0.0
        stores = False
        if command == frames.MOVE:
            reply = self._move(frame)
        elif command == frames.READ:
            reply = self._read(frame)
        elif command == frames.WRITE:
            reply = self._write(frame)
            stores = frame[1] == Item.EEPROM
        else:
            reply = self._identify(frame)
            stores = frame[1] == 1  # a write of the ID, and not a read
        delay = self.write_time if stores else 0.0
        self._busy_until = now + 1.1 * delay
        if self._slave:
            return b"", delay
        return reply, delay

    def _load(self) -> None:
        """Take up the settings in the EEPROM."""
        image = self.eeprom
        self.id = image["id"]
        self._slave = image.has(Flag.SLAVE)
        self.values = {
            Item.STRETCH: image["stretch"] // 2,
            Item.SPEED: image["speed"],
            Item.CURRENT: 0,  # a KRS-3301 senses neither this nor the temperature
            Item.TEMPERATURE: 127,
        }
        self._range = image["lower_limit"], image["upper_limit"]
        self._reversed = image.has(Flag.REVERSE)

    def _mirror(self, count: float) -> float:
        return 2 * frames.CENTRE - count if self._reversed else count

    def _position(self) -> bytes:
        count = round(self._mirror(to_count(self._mount, self.shaft.angle())))
        return frames.split(max(0, min(_LARGEST_COUNT, count)))

    def _move(self, frame: bytes) -> bytes:
        keeps_the_top_bit = self.id == 0 and self.baud == 115200
        header = frame[0] if keeps_the_top_bit else self.id
        reply = bytes([header]) + self._position()
        count = frames.join(frame[1:])
        self.limp = count == 0
        lowest, highest = self._range
        count = max(lowest, min(highest, count))
        target = to_angle(self._mount, self._mirror(count))
        self.shaft.drive(None if self.limp else target, self.values[Item.SPEED] / 127)
        return reply

    def _read(self, frame: bytes) -> bytes:
        item = frame[1]
        start = bytes([frame[0] & 0x7F, item])
        if item == Item.EEPROM:
            return start + self.eeprom.with_flag(Flag.FREE, self.limp).nibbles
        if item == Item.POSITION and self.version != "3.5":
            return start + self._position()
        if item in self.values:
            return start + bytes([self.values[Item(item)]])
        return b""

    def _write(self, frame: bytes) -> bytes:
        item = frame[1]
        start = bytes([frame[0] & 0x7F, item])
        if item == Item.EEPROM:
            self.eeprom = Eeprom(bytes(byte & 0x0F for byte in frame[2:]))
            self._load()
            if self.baud_at_once:
                self.baud = self.eeprom.baud
            return start
        if item in (Item.STRETCH, Item.SPEED):
            self.values[Item(item)] = frame[2]
        if item in frames.WRITABLE:
            return start + frame[2:]
        return b""

    def _identify(self, frame: bytes) -> bytes:
        if frame[1:] == b"\1\1\1":
            self.id = frame[0] & frames.ID_BITS
            self.eeprom = self.eeprom.replace(id=self.id)
        elif frame != frames.read_id().data:
            return b""
        return bytes([frames.IDENTIFY | self.id])


def servos_for(
    joints: Mapping[str, Joint],
    shafts: Mapping[str, Shaft] | None = None,
    *,
    baud: int = 115200,
    version: str = "3.6",
) -> list[EmulatedServo]:
    """Return a servo for each joint, with the joint's ID, zero and direction.

    A joint with no shaft gets a Motor at angle 0, or at the limit nearest to it.
    """
    servos = []
    for name, joint in joints.items():
        shaft = shafts.get(name) if shafts else None
        if shaft is None:
            low, high = joint.limits
            shaft = Motor(max(low, min(high, 0.0)))
        servo = EmulatedServo(
            joint.id, shaft, baud=baud, version=version, zero=joint.zero, direction=joint.direction
        )
        servos.append(servo)
    return servos
