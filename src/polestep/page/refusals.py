"""Why commands were not carried out, each kept for long enough to be read. Time is an argument."""

from typing import NamedTuple

from polestep.page.wording import reading_time

_MOST_AT_ONCE = 3


class _Refusal(NamedTuple):
    text: str
    since: float  # s


class Refusals:
    """Keeps one refusal for each subject, such as a control or a topic.

    A refusal about one subject never replaces that about another.
    """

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
        for subject, refusal in list(self._by_subject.items()):
            if now >= refusal.since + reading_time(refusal.text):
                del self._by_subject[subject]

    def texts(self) -> list[str]:
        """Return the newest few, in an order that does not change when one is repeated."""
        refusals = self._by_subject.values()
        newest = sorted(refusals, key=lambda refusal: refusal.since)[-_MOST_AT_ONCE:]
        texts = []
        for refusal in refusals:
            if refusal in newest and refusal.text not in texts:
                texts.append(refusal.text)
        return texts
