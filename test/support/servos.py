"""An emulated robot on a virtual clock, which records what goes over the wire."""

import functools

import yaml

from polestep.biped.joints import JOINTS
from polestep.biped.settings import LegBridgeSettings
from polestep.cli import main
from polestep.cli.servo import _setup
from polestep.kondo import frames
from polestep.kondo.bus import Bus
from polestep.kondo.driver import Driver
from polestep.kondo.emulator import EmulatedBus, Motor, VirtualLine, servos_for

QUARTER_TURN = 2667  # counts


def write_calibration(config_home, **zeros):
    """Write the user's calibration of all ten joints, with these zeros or else 7500."""
    joints = {name: {"zero": zeros.get(name, 7500), "direction": 1} for name in JOINTS}
    (path := config_home / "polestep" / "calibration.yaml").parent.mkdir(exist_ok=True)
    path.write_text(yaml.safe_dump({"format": 1, "joints": joints}))
    return path


class Tap:
    """A `fault` for an EmulatedBus. It notes each request, and asks `fault` what goes wrong."""

    def __init__(self):
        self.requests, self.fault = [], lambda request: None

    def __call__(self, request):
        self.requests.append(request)
        return self.fault(request)

    def spoil(self, start, *faults):
        """Give the next requests that begin with `start` these faults, one each."""
        queue = list(faults)
        self.fault = lambda request: queue.pop(0) if queue and request.startswith(start) else None

    def counts(self, servo=None):
        """Return the counts sent to one servo or to all, where 0 is a free."""
        moves = (request for request in list(self.requests) if request[0] & 0xE0 == frames.MOVE)
        return [frames.join(move[1:]) for move in moves if servo in (None, move[0] & 0x1F)]


class VirtualRobot:
    """Ten servos, a line and a Driver. Other keywords are LegBridgeSettings."""

    def __init__(self, pose=None, *, version="3.6", echo=True, latency=0.001, **settings):
        self.settings, self.tap = LegBridgeSettings(**settings), Tap()
        self.wire = EmulatedBus([], echo=echo, latency=latency, fault=self.tap)
        self.line = VirtualLine(self.wire, self.settings.baud)
        self.motors = {name: Motor((pose or {}).get(name, 0.1), self.line.clock) for name in JOINTS}
        self.wire.servos = servos_for(
            self.settings.joints, self.motors, version=version, baud=self.settings.baud
        )
        self.servos = dict(zip(JOINTS, self.wire.servos, strict=True))
        self.bus = Bus(self.line.connect, clock=self.line.clock)
        self.driver = Driver(
            {self.settings.port: self.bus}, self.settings, emulated=self.settings.emulated
        )

    def cycle(self, command=None):
        due = self.line.now + 1 / self.settings.rate
        if command:
            self.driver.command(command)
        angles = self.driver.cycle()
        self.line.now = max(self.line.now, due)
        return angles

    def run(self, seconds, command=None):
        """Cycle for a while, and return the last angles."""
        end = self.line.now + seconds
        while True:
            angles = self.cycle(command)
            if self.line.now >= end:
                return angles

    def enable(self):
        request = self.driver.enable()
        self.cycle()
        return request.result(0)


class Desk:
    """Runs `polestep servo` in this process, on a virtual line, and answers its questions."""

    def __init__(self, monkeypatch, capsys):
        self.tap = Tap()
        self.wire = EmulatedBus([], fault=self.tap, latency=0.001)
        self.line, self._capsys = VirtualLine(self.wire), capsys
        self.answer = lambda question: "y"
        monkeypatch.setattr(_setup, "SerialLine", self._connect)
        monkeypatch.setattr(_setup, "Bus", functools.partial(Bus, clock=self.line.clock))
        monkeypatch.setattr("builtins.input", lambda question: self.answer(question))

    def _connect(self, port, baud):
        self.line.baud = baud
        return self.line

    def run(self, *arguments, code=0):
        """Check the exit code, and return the output."""
        returned = main(["servo", *map(str, arguments)])
        output = "".join(self._capsys.readouterr())
        assert returned == code, output
        return output

    def writes(self):
        """Return the requests that store something."""
        return [request for request in self.tap.requests if request[0] >= frames.WRITE]

    def calibrate_by_hand(self, motors):
        """Answer as a user who turns whichever joint was last made limp."""

        def answer(question):
            if self.tap.counts():
                name = JOINTS[(self.tap.requests[-1][0] & 0x1F) - 1]
                motors[name].turn(0.5 if "30°" in question else 0.0)
            return "y"

        self.tap.requests.clear()
        self.answer = answer
