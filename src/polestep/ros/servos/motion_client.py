"""Ask a rig that is running to play a motion, and wait for its end."""

import time
from collections.abc import Callable, Mapping

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String
from std_srvs.srv import Trigger

from polestep.kondo.motions.library import MotionRequest
from polestep.rig.topics import node_in
from polestep.settings.errors import UserError

_SILENCE = 5.0  # s; a player reports once a second


Judge = Callable[[Mapping[str, str]], bool]  # given a bridge's report: is this the right robot?


def play_on_a_rig(request: MotionRequest, namespace: str, is_this_robot: Judge) -> bool:
    """Return whether a rig was there to play it, or raise UserError. Ctrl-C calls its `stop`."""
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    try:
        return _MotionClient(namespace).play(request, is_this_robot)
    finally:
        rclpy.try_shutdown()


class _MotionClient:
    def __init__(self, namespace: str) -> None:
        self._namespace, self._node = namespace, rclpy.create_node("motion", namespace=namespace)
        self._report: dict[str, str] = {}  # the player's newest
        self._bridge: dict[str, str] = {}  # likewise
        self._heard = time.monotonic()
        self._requests = self._node.create_publisher(String, "motion", 1)
        self._stop = self._node.create_client(Trigger, "stop")
        self._node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 50)

    def play(self, request: MotionRequest, is_this_robot: Judge) -> bool:
        def is_there() -> bool:
            return bool(self._report and self._bridge and self._requests.get_subscription_count())

        deadline = time.monotonic() + 2 * _SILENCE
        self._wait(lambda: is_there() or time.monotonic() > deadline)
        if not (is_there() and is_this_robot(self._bridge)):
            return False
        self._heard = time.monotonic()  # since a question takes its time
        before = self._report["motions_ended"]

        def has_ended() -> bool:
            nonlocal before
            if self._report.get("last_motion") != request.name:
                before = self._report["motions_ended"]
            return self._report["motions_ended"] != before

        self._requests.publish(String(data=str(request)))
        print(f"Asked the running rig to play {request.name}.", flush=True)
        try:
            if not self._wait(has_ended):
                raise UserError("The rig has gone silent. Look at its terminal.")
        except KeyboardInterrupt:
            answer = self._stop.call_async(Trigger.Request())
            rclpy.spin_until_future_complete(self._node, answer, timeout_sec=_SILENCE)
            print(answer.result().message if answer.done() else "The rig did not answer the stop.")
            raise
        if problem := self._report["last_problem"]:
            raise UserError(f"The rig did not play {request.name} to its end: {problem}")
        return True

    def _wait(self, condition: Callable[[], bool]) -> bool:
        while not condition():
            if time.monotonic() - self._heard > _SILENCE:
                return False
            rclpy.spin_once(self._node, timeout_sec=0.05)
        return True

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            values = {pair.key: pair.value for pair in status.values}
            if not node_in(self._namespace, status.name):
                continue
            if "motions_ended" in values:
                self._report, self._heard = values, time.monotonic()
            elif values.keys() >= {"hardware", "port"}:
                self._bridge = values
