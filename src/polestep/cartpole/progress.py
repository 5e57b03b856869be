"""Notice a swing-up that is getting nowhere, and say why."""

import math

from polestep.cartpole.model import swing_frequency
from polestep.cartpole.settings import LqrSettings
from polestep.cartpole.swing_up import SwingUp

_PATIENCE, _PATIENT_SWINGS = 10.0, 40.0  # s, and in units of 1 / ω; the longer one counts
_HELD = 3.0  # s of balancing that make a success
_AT_THE_TOP = 0.35  # rad


class Progress:
    """`trouble` is empty until the pole has been down for too long, and again once it is up."""

    def __init__(self, settings: LqrSettings, swing: SwingUp) -> None:
        self._settings, self._swing = settings, swing
        self._omega = swing_frequency(settings.model)
        self._patience = max(_PATIENCE, _PATIENT_SWINGS / self._omega)
        self.restart()

    def restart(self) -> None:
        """Begin a new attempt."""
        self._trying = self._balanced = 0.0  # s
        self._nearest = math.pi  # rad from upright
        self.trouble = ""

    def update(self, lean: float, balancing: bool, elapsed: float) -> None:
        """Take one period's angle from upright."""
        self._balanced = self._balanced + elapsed if balancing else 0.0
        if self._balanced > _HELD:
            self.restart()
        elif not balancing:
            self._trying += elapsed
            if self._trying > self._patience / 2:  # by now, not the height that it fell from
                self._nearest = min(self._nearest, lean)
            if self._trying > self._patience:
                self.trouble = f"cannot swing the pole up: {self._cause()}"
                self._trying, self._nearest = 0.0, math.pi

    def _cause(self) -> str:
        settings, needed_rate = self._settings, 2 * self._omega
        if settings.rate < needed_rate:
            return (
                f"a rate of {settings.rate:g} Hz is too slow for this pole; "
                f"raise rate to {math.ceil(needed_rate)} Hz or more"
            )
        if self._nearest < _AT_THE_TOP:
            return (
                "it reaches the top, but is not held there; raise force_limit or track_limit, "
                "and check that the model, command_delay and sensor match the plant"
            )
        short = f"friction keeps it {math.degrees(self._nearest):.0f}° from the top, since"
        if self._swing.motor < self._swing.rail:
            return f"{short} the motor is too weak; raise force_limit, or lower the friction"
        return f"{short} the rail is too short; raise track_limit, or lower the friction"
