"""The bridge's `stop` and `enable`, served in their true order and beyond any flood."""

import time
from collections.abc import Callable
from concurrent.futures import Future

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_srvs.srv import SetBool, Trigger

from polestep.kondo.driver import Driver, Outcome
from polestep.kondo.stop_order import StopOrder
from polestep.ros.rclpy_internals import DeferredService, ServiceCall
from polestep.ros.side_node import WAKE_PERIOD, SideNode


class StopService:
    """Serves from a hidden node, with a thread and a DDS participant of its own.

    All of a participant's traffic shares one inbox. A request that finds it full is lost, and DDS
    sends it again only seconds later. `refusal` gives a reason to refuse `enable`, or nothing.
    """

    def __init__(self, owner: Node, driver: Driver, refusal: Callable[[], str]) -> None:
        self._driver, self._refusal, self._order = driver, refusal, StopOrder()
        self._context = rclpy.Context()
        rclpy.init(context=self._context, signal_handler_options=SignalHandlerOptions.NO)
        self._side = SideNode(owner, "stop", self._context)
        node, name = self._side.node, owner.resolve_service_name
        self._stop = DeferredService(node, Trigger, name("stop"), self._serve_calls)
        self._enable = DeferredService(node, SetBool, name("enable"), self._serve_calls)
        self._woken = time.monotonic()
        self._side.start(on_wake=self._let_time_pass)

    def close(self) -> None:
        """Stop serving."""
        self._side.close()
        self._context.shutdown()

    def _let_time_pass(self) -> None:
        before, self._woken = self._woken, time.monotonic()
        self._order.age(min(self._woken - before, WAKE_PERIOD))  # a freeze does not count

    def _serve_calls(self) -> None:
        """Act on the stops first. An enable that is here before their answer came too early."""
        stops = [(call, self._driver.stop()) for call in self._stop.take_all()]
        for call, _ in stops:
            self._order.note_stop(call.header.source_timestamp)
        for call in self._enable.take_all():
            sent = call.header.source_timestamp
            if not call.request.data:
                self._order.note_stop(sent)
                self._answer_when_done(call, self._driver.disable())
            elif reason := self._order.refusal(sent, with_stop=bool(stops)) or self._refusal():
                self._enable.answer(call, success=False, message=reason)
            else:
                self._answer_when_done(call, self._driver.enable())
        for call, outcome in stops:
            self._stop.answer(call, **outcome._asdict())

    def _answer_when_done(self, call: ServiceCall, outcome: Future[Outcome]) -> None:
        outcome.add_done_callback(lambda done: self._enable.answer(call, **done.result()._asdict()))
