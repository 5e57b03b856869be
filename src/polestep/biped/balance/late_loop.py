"""Notice that a busy computer runs the loop late. Quick feedback would then rock the robot."""

_MEMORY = 0.5  # s over which the lost time is averaged
_TOO_LATE = 0.15  # the share of the time that is lost, from which the loop is late
_PROMPT_AGAIN = 0.05  # the share below which it is prompt again
_JITTER = 1.5  # periods between two cycles, within which none was missed


class LateLoopDetector:
    """Watches a loop that should run once in each `period`, in s. `is_prompt` is the verdict."""

    def __init__(self, period: float) -> None:
        self.is_prompt = True
        self._period = period
        self._lost_share = 0.0
        self._last_cycle: float | None = None

    def note_cycle(self, now: float) -> None:
        """Note that the loop has run."""
        gap = 0.0 if self._last_cycle is None else min(now - self._last_cycle, _MEMORY)
        self._last_cycle = now
        lost = 1 - self._period / gap if gap > _JITTER * self._period else 0.0
        self._lost_share += (lost - self._lost_share) * gap / _MEMORY
        threshold = _TOO_LATE if self.is_prompt else _PROMPT_AGAIN
        self.is_prompt = self._lost_share < threshold
