"""One connected browser: stop for everyone, and then either the rig's panel or the PIN form."""

import time
from collections.abc import Callable
from typing import Any

import viser

from polestep.page import style
from polestep.page.access import Access
from polestep.page.controls import Action, Controls
from polestep.page.plots import Plots
from polestep.page.shown_rig import ShownRig

TOKEN_KEY = "polestep-token"
_PLOT_PERIOD = 0.15  # s
_SQUEEZED = 0.6  # width to height of the scene, below which the plots fold away


class Visitor:
    """`submit` queues an action for the thread that calls `update`."""

    def __init__(
        self, client: viser.ClientHandle, access: Access, submit: Callable[[Action], None]
    ) -> None:
        self.client, self._access, self._submit = client, access, submit
        self.trusted = False  # it gave the PIN, now or on an earlier connection
        self._rig: ShownRig | None = None
        self._stop: Controls | None = None
        self._panel: Controls | None = None
        self._plots: Plots | None = None
        self._aspect = self._plotted = 0.0
        self._was_locked = self._made_room = False

    @property
    def locked(self) -> bool:
        """Whether this browser may do nothing but stop."""
        has_servos = bool(self._rig and self._rig.config.rig.has_servos)
        return not self.trusted and self._access.needs_pin(has_servos, time.monotonic())

    def update(self, rig: ShownRig, with_controls: bool) -> None:
        """Show what fits the rig, and this browser's rights, as they are now."""
        new, self._rig = rig is not self._rig, rig
        if with_controls and new:
            self._add_stop(rig)
        if with_controls and (new or self.locked != self._was_locked):
            self._add_panel(rig)
        if self._panel:
            self._panel.follow()
        self._show(rig, new)

    def _show(self, rig: ShownRig, new: bool) -> None:
        if new or not self._plots:
            if self._plots:
                self._plots.panel.remove()
            self._plots = Plots(self.client.gui, rig.history)
        if time.monotonic() - self._plotted > _PLOT_PERIOD:
            self._plotted = time.monotonic()
            self._plots.draw()
        if new or abs(self.client.camera.aspect - self._aspect) > 0.15 * self._aspect:
            self._aspect = self.client.camera.aspect  # a phone was turned, or a panel has docked
            rig.scene.frame(self.client.camera)
            if self._aspect < _SQUEEZED and not self._made_room:
                self._made_room = True
                self._plots.panel.minimize()

    def _add_stop(self, rig: ShownRig) -> None:
        if self._stop:
            self._stop.remove()
        self._stop = ui = Controls(self.client, self._submit, order=-2)
        if rig.config.rig.has_servos:
            with ui.folder:
                button = ui.gui.add_button("STOP", color="red")
                button.on_click(ui.callback(lambda _: rig.stop()))
                ui.gui.add_html(style.stop(button))

    def _add_panel(self, rig: ShownRig) -> None:
        if self._panel:
            self._panel.remove()
        self._was_locked = locked = self.locked
        submit = self._submit if locked else self._submit_if_allowed
        self._panel = Controls(self.client, submit, order=-1)
        with self._panel.folder:
            if locked:
                self._add_pin_form(self._panel)
            else:
                rig.add_controls(self._panel)

    def _submit_if_allowed(self, action: Action) -> None:
        # Rights are checked when the action runs: real servos may have appeared since the click.
        self._submit(lambda: None if self.locked else action())

    def _add_pin_form(self, ui: Controls) -> None:
        def try_pin(_: Any = None) -> None:
            if refusal := self._access.refusal(pin.value, time.monotonic()):
                note.content = style.heading(refusal)
            else:
                self.trusted = True
                self.client.local_storage.set_item(TOKEN_KEY, self._access.token)

        note = ui.gui.add_html(style.heading("The controls need the PIN from the terminal."))
        with ui.gui.add_form(None) as form:
            pin = ui.gui.add_text("PIN", "")
        form.on_submit(ui.callback(try_pin))
        ui.buttons({"Unlock": try_pin})
