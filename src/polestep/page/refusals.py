"""Why commands were not carried out, each kept for long enough to be read. Time is an argument."""

from typing import NamedTuple

_LEAST_TIME = 8.0  # s for which a refusal is shown
_READING_SPEED = 20.0  # characters a second, by which a long one stays longer
_MOST = 3  # at once


class _Refusal(NamedTuple):
    text: str
    since: float  # s

    @property
    def until(self) -> float:
        return self.since + _LEAST_TIME + len(self.text) / _READING_SPEED


class Refusals:
    """Has one for each subject, such as a control or a topic. Another subject never wipes it."""

    def __init__(self) -> None:
        self._by_subject: dict[object, _Refusal] = {}

    def __contains__(self, subject: object) -> bool:
        return subject in self._by_subject

    def add(self, subject: object, text: str, now: float) -> None:
        """Show a refusal in place of this subject's last one."""
        self._by_subject[subject] = _Refusal(text, now)

    def withdraw(self, subject: object) -> None:
        """Stop showing a subject's refusal, which no longer holds."""
        self._by_subject.pop(subject, None)

    def expire(self, now: float) -> None:
        """Drop those that have been shown for long enough."""
        self._by_subject = {s: kept for s, kept in self._by_subject.items() if now < kept.until}

    def texts(self) -> list[str]:
        """Return the newest few, in an order that does not change when one is repeated."""
        refusals = list(self._by_subject.values())
        newest = sorted(refusals, key=lambda refusal: refusal.since)[-_MOST:]
        return list(dict.fromkeys(refusal.text for refusal in refusals if refusal in newest))
