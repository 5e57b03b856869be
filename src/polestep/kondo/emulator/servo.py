"""One emulated servo: it answers whole frames, and keeps an EEPROM."""

import itertools
import random
from collections.abc import Mapping
from typing import Any

from polestep.kondo.calibration.mounting import to_angle, to_count
from polestep.kondo.emulator.shaft import Motor, Shaft
from polestep.kondo.joints import Joint
from polestep.kondo.wire import frames
from polestep.kondo.wire.eeprom import BAUD_CODES, MARK, Eeprom, Flag
from polestep.kondo.wire.frames import Item

_NEW = {"mark": MARK, "stretch": 120, "speed": 127, "punch": 1, "dead_band": 2, "damping": 40}
_NEW |= {"stall_timer": 250, "flags": Flag.ALWAYS, "temperature_limit": 80, "current_limit": 63}
_NEW |= {"upper_limit": frames.HIGHEST, "lower_limit": frames.LOWEST, "response": 3}
_NEW |= {"user_offset": 0, "stretch_1": 120, "stretch_2": 60, "stretch_3": 254}
_serial_numbers = itertools.count()


class EmulatedServo:
    """A servo as it leaves the factory, but for its ID and baud rate.

    `zero` and `direction` say how it is mounted on its joint. ICS `version` "3.5" has no position
    read. Each servo's factory data is its own, and made up.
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
        self.shaft, self.version = shaft or Motor(), version
        self.write_time = 0.35  # s that storing takes; a request in that time is missed
        self.baud_at_once = False  # or else a new baud rate waits for a power cycle
        self._mount = Joint(zero=zero, direction=direction)
        noise = random.Random(next(_serial_numbers)).choices(range(16), k=frames.EEPROM_SIZE)
        self.eeprom = Eeprom(bytes(noise)).replace(id=id, baud=BAUD_CODES[baud], **_NEW)
        self.power(True)

    def power(self, on: bool, *, line_high: bool = True) -> None:
        """Cut the power, or start afresh from the EEPROM. Either way the servo is limp.

        The line is low while the adapter is unplugged. A servo with no serial-only flag then starts
        in PWM mode, and never answers.
        """
        self._pwm_mode = not (line_high or self.eeprom.has(Flag.SERIAL_ONLY))
        self.powered, self.limp, self.baud = on, True, self.eeprom.baud
        self._busy_until = 0.0
        self._load()
        self.shaft.drive(None, 1.0)

    def answer(self, frame: bytes, now: float) -> tuple[bytes, float]:
        """Act on a frame. Return the reply, which may be empty, and the seconds until it starts."""
        command, addressee = frame[0] & 0xE0, frame[0] & 0x1F
        mine = addressee == self.id or command == frames.IDENTIFY
        if not (mine and self.powered) or self._pwm_mode or now < self._busy_until:
            return b"", 0.0
        stores = False
        if command == frames.MOVE:
            reply = self._move(frame)
        elif command == frames.READ:
            reply = self._read(frame)
        elif command == frames.WRITE:
            reply, stores = self._write(frame), frame[1] == Item.EEPROM
        else:
            reply, stores = self._identify(frame), frame[1] == 1
        delay = self.write_time if stores else 0.0
        self._busy_until = now + 1.1 * delay
        return (b"" if self._slave else reply), delay

    def _load(self) -> None:
        image = self.eeprom
        self.id, self._slave = image["id"], image.has(Flag.SLAVE)
        self.values = {Item.STRETCH: image["stretch"] // 2, Item.SPEED: image["speed"]}
        self.values |= {Item.CURRENT: 0, Item.TEMPERATURE: 127}  # a KRS-3301 senses neither
        self._range = image["lower_limit"], image["upper_limit"]
        self._reversed = image.has(Flag.REVERSE)

    def _mirror(self, count: float) -> float:
        return 2 * frames.CENTRE - count if self._reversed else count

    def _position(self) -> bytes:
        count = round(self._mirror(to_count(self._mount, self.shaft.angle())))
        return frames.split(max(0, min(0x3FFF, count)))

    def _move(self, frame: bytes) -> bytes:
        header = frame[0] if self.id == 0 and self.baud == 115200 else self.id
        reply, count = bytes([header]) + self._position(), frames.join(frame[1:])
        self.limp = count == 0
        target = to_angle(
            self._mount, self._mirror(max(self._range[0], min(self._range[1], count)))
        )
        self.shaft.drive(None if self.limp else target, self.values[Item.SPEED] / 127)
        return reply

    def _read(self, frame: bytes) -> bytes:
        start, item = bytes([frame[0] & 0x7F, frame[1]]), frame[1]
        if item == Item.EEPROM:
            return start + self.eeprom.with_flag(Flag.FREE, self.limp).nibbles
        if item == Item.POSITION and self.version != "3.5":
            return start + self._position()
        return start + bytes([self.values[Item(item)]]) if item in self.values else b""

    def _write(self, frame: bytes) -> bytes:
        start, item = bytes([frame[0] & 0x7F, frame[1]]), frame[1]
        if item == Item.EEPROM:
            self.eeprom = Eeprom(bytes(byte & 0x0F for byte in frame[2:]))
            self._load()
            if self.baud_at_once:
                self.baud = self.eeprom.baud
            return start
        if item in (Item.STRETCH, Item.SPEED):
            self.values[Item(item)] = frame[2]
        return start + frame[2:] if item in frames.WRITABLE else b""

    def _identify(self, frame: bytes) -> bytes:
        if frame[1:] == b"\1\1\1":
            self.id = frame[0] & 0x1F
            self.eeprom = self.eeprom.replace(id=self.id)
        elif frame != frames.read_id().data:
            return b""
        return bytes([frames.IDENTIFY | self.id])


def servos_for(
    joints: Mapping[str, Joint], shafts: Mapping[str, Shaft] | None = None, **options: Any
) -> list[EmulatedServo]:
    """Return a servo for each joint, mounted as `joints` says. `options` are EmulatedServo's.

    A joint with no shaft gets a Motor at angle 0, or at the limit nearest to it.
    """
    servos = []
    for name, joint in joints.items():
        shaft = (shafts or {}).get(name) or Motor(max(joint.limits[0], min(joint.limits[1], 0.0)))
        mount: dict[str, Any] = {"zero": joint.zero, "direction": joint.direction}
        servos.append(EmulatedServo(joint.id, shaft, **mount, **options))
    return servos
