"""One browser's widgets. They exist for that connection alone, so no other can work them."""

import math
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import viser

from polestep.numerics.arrays import Array
from polestep.page import style
from polestep.page.hold_to_walk import BEAT_RATE

Action = Callable[[], None]
_HANDS_OFF = 2.0  # s after an edit in which a widget is not set back to the rig's value


class Controls:
    """Widgets that come and go together. `submit` passes an action to the page's own thread."""

    def __init__(
        self, client: viser.ClientHandle, submit: Callable[[Action], None], order: int
    ) -> None:
        self.client, self.gui, self._submit = client, client.gui, submit
        self.folder = self.gui.add_folder(None, order=order)
        self._followers: list[Action] = []
        self._balls: list[viser.IcosphereHandle] = []

    def callback(self, act: Callable[[Any], None]) -> Any:
        """Return a viser callback. It is a coroutine, so that events keep their order."""

        async def on_event(event: Any) -> None:
            if event.client_id == self.client.client_id:  # and not the server setting a value
                self._submit(partial(act, event))

        return on_event

    def buttons(self, actions: dict[str, Action], hold: bool = False, **look: Any) -> list[Any]:
        """Add a row of buttons. With `hold`, an action repeats while its button is down."""
        row = [self.gui.add_button(label, **look) for label in actions]
        for button, action in zip(row, actions.values(), strict=True):
            on_event = self.callback(partial(lambda act, _: act(), action))
            if hold:
                button.on_hold(on_event, callback_hz=BEAT_RATE)
            else:
                button.on_click(on_event)
        self.gui.add_html(style.row(row))
        return row

    def choice(
        self, names: Sequence[str], send: Callable[[str], None], read: Callable[[], str]
    ) -> None:
        """Add a row of buttons, of which the one that `read` names is lit."""
        row = self.buttons({name.title(): partial(send, name) for name in names})

        def follow() -> None:
            for name, button in zip(names, row, strict=True):
                button.color = None if name == read() else "gray"

        self.each_frame(follow)

    def bind(self, widget: Any, send: Callable[[Any], None], read: Callable[[], Any]) -> Any:
        """Send a widget's edits to the rig, and otherwise show what `read` finds there, if any."""
        edited, known = -math.inf, widget.value

        def on_edit(_: Any) -> None:
            nonlocal edited, known
            edited, known = time.monotonic(), widget.value
            send(known)

        def follow() -> None:
            nonlocal known
            # viser's thread changes the value before `on_edit` runs; such an edit is kept.
            idle = time.monotonic() - edited > _HANDS_OFF
            if idle and (value := read()) not in (None, known) and widget.value == known:
                widget.value = known = value

        widget.on_update(self.callback(on_edit))
        self.each_frame(follow)
        return widget

    def ball(self, radius: float, place: Callable[[], Array], drag: Callable[[Any], None]) -> None:
        """Add a ball to drag in the scene, which stays wherever `place` says."""
        name, colour = f"/ball{len(self._balls)}", style.ACCENT
        ball = self.client.scene.add_icosphere(
            name, radius, colour, opacity=0.55, cast_shadow=False
        )
        ball.on_drag(self.callback(drag))
        self._balls.append(ball)
        self.each_frame(lambda: setattr(ball, "position", np.asarray(place())))

    def heading(self, text: str) -> None:
        """Add a small heading."""
        self.gui.add_html(style.heading(text))

    def slider(self, label: str, ends: Sequence[float], step: float, value: float) -> Any:
        """Add a slider, long enough for its value."""
        low, high = float(min(*ends, value)), float(max(*ends, value))
        return self.gui.add_slider(label, low, high, step, float(value), marks=())

    def each_frame(self, action: Action) -> None:
        """Have `follow` run an action."""
        self._followers.append(action)

    def follow(self) -> None:
        """Bring the widgets up to date with the rig."""
        for follower in self._followers:
            follower()

    def remove(self) -> None:
        """Take the widgets off the page."""
        self.folder.remove()
        for ball in self._balls:
            ball.remove()
