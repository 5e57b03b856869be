"""Notice that a busy computer runs the loop late. Quick feedback would then rock the robot."""

_MEMORY = 0.5  # s over which the lost time is averaged
_TOO_LATE, _PROMPT_AGAIN = 0.15, 0.05  # shares of the time that are lost
_JITTER = 1.5  # periods between two beats, within which none was missed


class Promptness:
    """Watches something that should happen once a period."""

    def __init__(self, period: float) -> None:
        self._period, self._lost = period, 0.0
        self._last: float | None = None
        self.is_prompt = True

    def beat(self, now: float) -> None:
        """Note that it has happened."""
        gap = 0.0 if self._last is None else min(now - self._last, _MEMORY)
        lost = 1 - self._period / gap if gap > _JITTER * self._period else 0.0
        self._lost += (lost - self._lost) * gap / _MEMORY
        self._last = now
        self.is_prompt = self._lost < (_TOO_LATE if self.is_prompt else _PROMPT_AGAIN)
