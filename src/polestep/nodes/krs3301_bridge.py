"""Drive ten Kondo servos from `joint_commands`, and publish their measured positions."""

import sys
import time
from concurrent.futures import Future
from typing import Any

from sensor_msgs.msg import JointState
from std_srvs.srv import SetBool, Trigger

from polestep.biped.joints import JOINTS
from polestep.errors import UserError
from polestep.kondo.bridge import Bridge
from polestep.kondo.driver import Outcome, State
from polestep.kondo.health import health
from polestep.kondo.servo import listing
from polestep.kondo.settings import BridgeSettings
from polestep.nodes._base import ERROR, RigNode, Status
from polestep.nodes._hotline import Hotline
from polestep.nodes._messages import read_command, to_nanoseconds, to_stamp
from polestep.nodes._process import run


class Krs3301Bridge(RigNode[BridgeSettings]):
    """Stamps and time-outs are on wall time, since servos do not pause with /clock."""

    def __init__(self) -> None:
        super().__init__("krs3301_bridge", BridgeSettings)
        self._bridge = Bridge(self.settings, self._on_cycle)
        self._driver = self._bridge.driver
        self._announced = (self._driver.state, self._driver.problem)
        self._states = self.create_publisher(JointState, "joint_states", 10)
        self.subscribe(JointState, "joint_commands", self._on_command)
        self._stop = Hotline(self, Trigger, "stop", self._on_stop)
        self._answer_later(self.create_service(SetBool, "enable", self._on_enable))
        for note in self._bridge.notes:
            self.get_logger().warning(note)
        self.expect_rate(self.settings.rate)
        self.every(0.5, self._raise_crash)
        self._bridge.start()

    def diagnose(self) -> Status:
        """Give the state, the kind of hardware and each servo's error counts."""
        level, message, values = health(self._driver)
        hardware = "emulated" if self._bridge.emulated else "real"
        return Status(level, message, {"hardware": hardware, "port": self.settings.port, **values})

    def close(self) -> None:
        """Leave the servos as `on_exit` says."""
        if not (outcome := self._bridge.close()).success:
            self.get_logger().error(outcome.message)
        self._stop.close()

    def _on_command(self, message: JointState) -> None:
        angles = read_command(message, "position", JOINTS)
        stamp = to_nanoseconds(message.header.stamp)
        if stamp and abs(age := (time.time_ns() - stamp) / 1e9) > self.settings.max_stamp_error:
            raise UserError(
                f"its stamp is {abs(age):.1f} s {'old' if age > 0 else 'ahead'}. Is a bag playing? "
                "If the clocks of two hosts differ, synchronise them or raise max_stamp_error."
            )
        if limited := self._driver.command(angles):
            self.warn("limits", f"Held {listing(limited)} at the limit; the command goes past it.")

    def _on_cycle(self, angles: dict[str, float]) -> None:
        driver = self._driver
        if driver.state is not State.DISCONNECTED:
            self.count_cycle()
        if angles:
            message = JointState(name=list(angles), position=list(angles.values()))
            message.header.stamp = to_stamp(time.time_ns())
            self._states.publish(message)
        if self._announced != (news := (driver.state, driver.problem)):
            self._announced, status = news, health(driver)
            if status.level == ERROR:
                self.get_logger().error(status.message)
            else:
                self.get_logger().info(status.message)
            self.report()

    def _on_stop(self, _: Any, response: Any) -> Any:
        self._driver.stop()
        response.success, response.message = True, "Stopped. Call enable to go on."
        return response

    def _on_enable(self, request: Any, _: Any) -> Future[Outcome]:
        return self._driver.enable() if request.data else self._driver.disable()

    def _answer_later(self, service: Any) -> None:
        """Let a service return a Future, so that `stop` is heard while `enable` is under way.

        A coroutine would do, but the events executor cannot run one as a service.
        """
        send = service.send_response

        def defer(future: Future[Outcome], header: Any) -> None:
            future.add_done_callback(
                lambda done: send(SetBool.Response(**done.result()._asdict()), header)
            )

        service.send_response = defer

    def _raise_crash(self) -> None:
        if self._bridge.crash:
            raise self._bridge.crash


def main() -> None:
    """Run the node."""
    sys.setswitchinterval(0.0002)  # or a flood of commands keeps the serial thread off the GIL
    run(Krs3301Bridge)


if __name__ == "__main__":
    main()
