"""Drive Kondo servos from `joint_commands`, and publish their measured positions."""

import sys
import time
from functools import partial

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState

from polestep.biped.legs.standing import why_it_cannot_stand
from polestep.biped.rig import RIG
from polestep.biped.settings import LegBridgeSettings
from polestep.kondo.safety.bridge import Bridge
from polestep.kondo.safety.conflict import ConflictWatch
from polestep.kondo.safety.health import health
from polestep.kondo.safety.states import DriverState
from polestep.kondo.safety.stop_order import LONGEST_TRANSIT
from polestep.rig.topics import node_in
from polestep.ros.diagnostics import ERROR, Status
from polestep.ros.messages import read_command, to_nanoseconds, to_stamp
from polestep.ros.node import RigNode
from polestep.ros.process import run
from polestep.ros.servos.local_only import keep_real_servos_local
from polestep.ros.servos.other_bridges import OtherBridges
from polestep.ros.servos.stop_service import StopService
from polestep.settings.errors import UserError, listing

_SECOND_BRIDGE = (
    "Stopped, since a second bridge tried to start, and nodes may have come with it. "
    "End them, and call enable."
)


class Krs3301Bridge(RigNode[LegBridgeSettings]):
    """Stamps and time-outs are on wall time, since servos do not pause with /clock."""

    def __init__(self) -> None:
        super().__init__("krs3301_bridge", LegBridgeSettings, RIG)
        settings, self._others = self.settings, OtherBridges(self)
        self._bridge = Bridge(settings, self._on_cycle, partial(why_it_cannot_stand, settings))
        self._driver = self._bridge.driver
        self._announced = self._news()
        self._stops = 0
        self._slips = dict.fromkeys(settings.joints, 0)
        self._reset_sent = ""  # as the simulator last reported it
        self._conflicts, self._commanders = ConflictWatch(), 0
        self._states = self.create_publisher(JointState, "joint_states", 10)
        self.subscribe(JointState, "joint_commands", self._on_command)
        self.subscribe(DiagnosticArray, "/diagnostics", self._on_diagnostics, 20)
        for note in self._bridge.notes:
            self.get_logger().warning(note)
        self.diagnostics.expect_rate(settings.rate)
        self.every(0.5, self._look_around)
        self._stop = StopService(self, self._driver, self._others.problem, self.diagnostics.publish)
        self._bridge.start()

    def reconfigure(self, settings: LegBridgeSettings) -> None:
        """Take a joint's new `stretch`."""
        self._driver.stretches = {name: joint.stretch for name, joint in settings.joints.items()}

    def diagnose(self) -> Status:
        """Give the state, the kind of hardware and each servo's error counts."""
        level, message, values = health(self._driver)
        hardware = "emulated" if self._bridge.emulated else "real"
        about = {
            "hardware": hardware,
            "port": ", ".join(self.settings.buses),
            **self._others.values,
            **self._bridge.robot.report(),
        }
        if self._driver.holds:
            values["enabled_at"] = time.time() - (self._driver.clock() - self._driver.enabled_at)
        return Status(level, message, {**about, **values})

    def close(self) -> None:
        """Leave the servos as `on_exit` says."""
        if not (outcome := self._bridge.close()).success:
            self.get_logger().error(outcome.message)
        self._stop.close()

    def _on_command(self, message: JointState) -> None:
        angles = read_command(message, "position", list(self.settings.joints))
        stamp = to_nanoseconds(message.header.stamp)
        if stamp and abs(age := (time.time_ns() - stamp) / 1e9) > self.settings.max_stamp_error:
            raise UserError(
                f"its stamp is {abs(age):.1f} s {'old' if age > 0 else 'ahead'}. Is a bag playing? "
                "If the clocks of two hosts differ, synchronise them or raise max_stamp_error."
            )
        if limited := self._driver.command(angles):
            self.warn("limits", f"Held {listing(limited)} at the limit; the command goes past it.")
        if self._commanders > 1:
            self._look_for_a_conflict(angles, message.header.frame_id)

    def _look_for_a_conflict(self, angles: dict[str, float], frame: str) -> None:
        """Two sources would shake a joint at full speed. Where that is certain, stop."""
        joints = self._conflicts.contested(angles, time.monotonic(), frame)
        if not joints:
            return
        is_certain = any(map(self._conflicts.has_two_frames, joints))
        if is_certain and self._driver.state is DriverState.ENABLED:
            self._stop.stop()
        self.warn(
            "publishers",
            f"Two publishers on joint_commands command {listing(joints)}"
            f"{', so the servos are stopped' if is_certain else ''}. "
            "End one of them; `controller:=none` leaves ours out.",
        )

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        had_a_twin = bool(self._others.problem())
        self._others.hear(message)
        if self._others.problem() and not had_a_twin:
            self._stop.stop()
            self.warn("bridges", self._others.problem())  # which the twin hears, and stops too
        for status in message.status:
            if self._bridge.emulated and node_in(self.get_namespace(), status.name) == RIG.physics:
                values = {pair.key: pair.value for pair in status.values}
                self._enable_after_a_reset(values.get("reset_sent", ""))

    def _enable_after_a_reset(self, sent: str) -> None:
        """It counts as an enable that was sent with the reset, so a later stop wins."""
        is_news = sent != self._reset_sent
        self._reset_sent = sent
        if is_news and sent.isdecimal() and time.time_ns() - int(sent) < LONGEST_TRANSIT * 1e9:
            self._stop.enable(int(sent))

    def _on_cycle(self, angles: dict[str, float]) -> None:
        driver = self._driver
        if self._others.has_one_tried_to_start():
            self._stop.stop()
            self.warn("bridges", _SECOND_BRIDGE)
        self._warn_of_slips()
        if driver.state is not DriverState.DISCONNECTED:
            self.diagnostics.count_cycle()
        if angles:
            message = JointState(name=list(angles), position=list(angles.values()))
            message.header.stamp = to_stamp(time.time_ns())
            self._states.publish(message)
        news = self._news()
        if news != self._announced:
            self._announced = news
            status = health(driver)
            if status.level == ERROR:
                self.get_logger().error(status.message)
            elif driver.harness.travel_note():
                self.get_logger().warning(status.message)
            else:
                self.get_logger().info(status.message)
            self.diagnostics.publish()
        elif self._stops != driver.stops:  # which a player must hear of, also when it is stopped
            self._stops = driver.stops
            self.diagnostics.publish()

    def _warn_of_slips(self) -> None:
        for name, servo in self._driver.harness.servos.items():
            if servo.slips > self._slips[name]:
                self._slips[name] = servo.slips
                self.warn(
                    "slips",
                    f"{servo} left its target by itself, and was brought back slowly. "
                    "If nothing struck it, it lost power: check the battery and the wiring.",
                )

    def _news(self) -> tuple[object, ...]:
        """Return what is published as soon as it changes."""
        driver = self._driver
        return driver.state, driver.torque, driver.problem, driver.holds

    def _look_around(self) -> None:
        if self._bridge.crash:
            raise self._bridge.crash
        commanders = self.count_publishers(self.resolve_topic_name("joint_commands"))
        if commanders > self._commanders:  # a new player waits to hear of the bridge
            self.diagnostics.publish()
        self._commanders = commanders
        if problem := self._others.problem():
            self.warn("bridges", problem)


def main() -> None:
    """Run the node."""
    keep_real_servos_local("krs3301_bridge")
    sys.setswitchinterval(0.0002)  # or a flood of commands keeps the serial thread off the GIL
    run(Krs3301Bridge)


if __name__ == "__main__":
    main()
