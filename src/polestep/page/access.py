"""Decide who may move the rig. Time is an argument, in seconds."""

import math
import secrets
from collections import deque

GUESSES, GUESS_WINDOW = 5, 60.0  # wrong PINs in so many seconds, from all clients together
BRIDGE_SILENCE = 5.0  # s after which the bridge's word on its hardware no longer counts


class Access:
    """A PIN is needed on the LAN, and with servos unless their bridge has just said `emulated`."""

    def __init__(self, lan: bool) -> None:
        self.pin = f"{secrets.randbelow(10**6):06d}"
        self.token = secrets.token_urlsafe()  # a browser that gave the PIN keeps this instead
        self.always = lan  # whether the PIN is needed from now on, come what may
        self._emulated_at = -math.inf
        self._wrong: deque[float] = deque([-math.inf] * GUESSES, maxlen=GUESSES)

    def hear_bridge(self, hardware: str, now: float) -> None:
        """Take the `hardware` in the bridge's diagnostics. `real` is never taken back."""
        self.always |= hardware == "real"
        self._emulated_at = now if hardware == "emulated" else -math.inf

    def needs_pin(self, has_servos: bool, now: float) -> bool:
        """Return whether a client without the PIN is locked out."""
        return self.always or (has_servos and now - self._emulated_at > BRIDGE_SILENCE)

    def refusal(self, guess: str, now: float) -> str:
        """Return why a guess is refused, or nothing for the right PIN."""
        if not guess.strip():
            return "Type the six digits first."
        if (wait := self._wrong[0] + GUESS_WINDOW - now) > 0:
            return f"Too many wrong PINs. Try again in {math.ceil(wait)} s."
        if _same("".join(guess.split()), self.pin):
            return ""
        self._wrong.append(now)
        return "Wrong PIN. It is in the terminal that started the rig."

    def knows(self, token: object) -> bool:
        """Return whether this is the token of this run."""
        return isinstance(token, str) and _same(token, self.token)


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())
