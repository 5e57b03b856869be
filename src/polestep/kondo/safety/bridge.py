"""Run a Driver on its own thread, on the ports that the settings name."""

import os
import threading
import time
from collections.abc import Callable
from functools import partial

from polestep.kondo.calibration.calibration import Calibration, checked
from polestep.kondo.calibration.identity import EMULATED_ROBOT
from polestep.kondo.calibration.mounting import lost_travel
from polestep.kondo.emulator import EmulatedBus, PtyServer, servos_for
from polestep.kondo.joints import Joints
from polestep.kondo.safety.driver import Driver, Outcome
from polestep.kondo.settings import EMULATOR, BridgeSettings
from polestep.kondo.wire.bus import Bus
from polestep.kondo.wire.port import Line, PortError, SerialLine, is_pty

_SIMULATOR_TIMEOUT = 0.25  # s. A simulator shares the CPU, as a servo does not.


class Bridge:
    """Between `start` and `close`, `on_cycle` gets each cycle's angles, on the bridge's thread.

    `objection` is given the calibrated joints, and returns why they may not be enabled, or nothing.
    """

    def __init__(
        self,
        settings: BridgeSettings,
        on_cycle: Callable[[dict[str, float]], None],
        objection: Callable[[Joints], str] = lambda joints: "",
    ) -> None:
        self.emulated = settings.emulated or settings.port == EMULATOR
        self.crash: BaseException | None = None  # what ended the thread, if anything did
        self._servers: dict[str, PtyServer] = {}  # by the port that each stands in for
        refusal, fingerprints, timeout = "", dict[str, str](), settings.reply_timeout
        self.robot = EMULATED_ROBOT
        notes = []
        if self.emulated:
            timeout = max(timeout, _SIMULATOR_TIMEOUT)
            checked(settings.joints)
        else:
            calibration = Calibration.load(settings)
            settings, refusal = calibration.settings, calibration.refusal
            fingerprints = calibration.required_fingerprints
            self.robot = calibration.identity
            notes.append(calibration.look_alike_note)
        refusal = refusal or objection(settings.joints)
        self._settings, self._on_cycle = settings, on_cycle
        for port, joints in settings.buses.items():
            if settings.port == EMULATOR:
                self._servers[port] = PtyServer(EmulatedBus(servos_for(joints, baud=settings.baud)))
            self._refuse_hardware_as_emulated(port)
        notes += [lost_travel(*item) for item in settings.joints.items()]
        self.notes = [note for note in notes if note]  # worth saying once, at the start
        buses = {port: Bus(partial(self._connect, port), timeout) for port in settings.buses}
        self.driver = Driver(
            buses, settings, emulated=self.emulated, refusal=refusal, fingerprints=fingerprints
        )
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="servos", daemon=True)

    def start(self) -> None:
        """Start cycling."""
        for server in self._servers.values():
            server.start()
        self._thread.start()

    def close(self) -> Outcome:
        """Stop, leave the servos as `on_exit` says, and release the ports."""
        self._closing.set()
        self.driver.stop()
        self._thread.join()
        outcome = Outcome(True, "The servos are left as they are.")
        if self._settings.on_exit == "free":
            request = self.driver.disable()
            self.driver.cycle()
            outcome = request.result()
        elif self.crash is None:
            self.driver.stop_and_settle()
        self.driver.harness.close()
        for server in self._servers.values():
            server.stop()
        return outcome

    def _connect(self, port: str) -> Line:
        self._refuse_hardware_as_emulated(port)
        port = self._servers[port].path if self._servers else port
        if self._settings.emulated and not is_pty(port):
            raise PortError(f"Waiting for the simulator to serve {port}.")
        return SerialLine(port, self._settings.baud)

    def _refuse_hardware_as_emulated(self, port: str) -> None:
        present = "://" in port or os.access(port, os.F_OK)
        if self._settings.emulated and not self._servers and present and not is_pty(port):
            raise PortError(f"{port} is not a simulator's pty. For real servos, unset emulated.")

    def _run(self) -> None:
        period, due = 1 / self._settings.rate, time.monotonic()
        try:
            while not self._closing.wait(max(0.0, due - time.monotonic())):
                now = time.monotonic()
                due = (due if now - due < period / 2 else now) + period  # never catch up
                angles = self.driver.cycle()
                if not self._closing.is_set():
                    self._on_cycle(angles)
        except BaseException as error:
            self.crash = error
