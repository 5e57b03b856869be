"""Allow for `command_delay`, by predicting the state in which a new command will first act."""

from collections import deque
from collections.abc import Callable

from polestep.control.settings import FeedbackSettings
from polestep.numerics.arrays import Efforts, State


class DelayPredictor:
    """Remembers the commands that are on their way. Set `latest` to each new one.

    `predict` advances a state by one period.
    """

    def __init__(
        self, settings: FeedbackSettings, predict: Callable[[State, Efforts], State]
    ) -> None:
        self._predict, self._delay = predict, settings.delay_periods
        self._no_effort = (0.0,) * len(settings.model.motors)
        self.restart()

    def restart(self) -> None:
        """Assume that no command is on its way."""
        self._pending = deque([self._no_effort] * self._delay)
        self.latest = self._no_effort

    def advance(self, periods: int) -> list[Efforts]:
        """Let periods pass, in which the plant held the latest command. Return those that acted."""
        acted = []
        for _ in range(periods):
            self._pending.append(self.latest)
            acted.append(self._pending.popleft())
        return acted

    def look_ahead(self, state: State) -> State:
        """Return the state once every command that is on its way has acted."""
        for efforts in self._pending:
            state = self._predict(state, efforts)
        return state
