"""The last ten seconds of what the plots show, by the rig's own clock."""

import itertools
import math
from collections import deque
from collections.abc import Mapping, Sequence
from typing import Any

from polestep.rig.definition import Rig
from polestep.rig.figures.angles import ShownAngles
from polestep.rig.figures.colours import LINES, in_charts
from polestep.rig.panel.live_state import TRUE_POSE

WINDOW, _SAMPLE_PERIOD = 10.0, 0.03  # s
_GAP = 0.4  # s; a longer jump of the stamps, as after a pause, is left out
_ENERGY = {name: f"energy/{name}" for name in ("kinetic", "potential", "total")}
_DEGREES = "(°)"

Sample = list[float | None]  # the time, and then each line of each chart; None is not known


def _charts(rig: Rig) -> dict[str, Mapping[str, str]]:
    """Return the rig's own charts, or else those that fit any plant. Servos report only angles."""

    def lines(kind: str, joints: Sequence[str]) -> dict[str, str]:
        return {joint: f"{kind}/{joint}" for joint in joints}

    angles = in_charts(f"Angle {_DEGREES}", rig.turning_joints)
    usual = {title: lines("position", joints) for title, joints in angles.items()}
    if not rig.has_servos:
        usual |= {
            "Position (m)": lines("position", rig.sliding_joints),
            f"Speed ({rig.units(rig.joints, 'rad/s', 'm/s')})": lines("velocity", rig.joints),
            f"Effort ({rig.units(rig.motors, 'N·m', 'N')})": lines("effort", rig.motors),
        }
    charts = rig.page.charts or usual
    energy = {} if rig.has_servos else {"Energy (J)": _ENERGY}
    return {title: chart for title, chart in {**charts, **energy}.items() if chart}


class History:
    """Shared by all the browsers. `count` is the number of samples ever taken."""

    def __init__(self, rig: Rig) -> None:
        self._charts, self._angles = _charts(rig), ShownAngles()
        self._samples: deque[Sample] = deque(maxlen=math.ceil(WINDOW / _SAMPLE_PERIOD) + 1)
        self._stamp, self._time, self.count = -math.inf, -math.inf, 0

    def describe(self) -> list[dict[str, Any]]:
        """Return what the browser needs to draw the charts."""
        return [
            {
                "title": title,
                "isAngle": _DEGREES in title,
                "lines": [*zip(lines, itertools.cycle(LINES))],
            }
            for title, lines in self._charts.items()
        ]

    def sample(self, stamp: float, signals: Mapping[str, float]) -> None:
        """Take the signals at a state's stamp, unless the last sample is too recent."""
        if not 0 <= (step := stamp - self._stamp) < 0.99 * _SAMPLE_PERIOD:
            self._stamp = stamp
            self._add(max(self._time + (step if 0 < step < _GAP else _SAMPLE_PERIOD), 0), signals)

    def sample_at(self, time: float, signals: Mapping[str, float]) -> None:
        """Take the signals at a replay's time. When that goes back, the plots start afresh."""
        if time < self._time:
            self.clear()
        if time - self._time >= 0.99 * _SAMPLE_PERIOD:
            self._add(time, signals)

    def catch_up(self, signals: Mapping[str, float]) -> None:
        """Take the signals of a rig whose time stands still, if they have changed.

        A pause comes between two samples, and a reset or a single step may follow it.
        """
        if self._samples and self._values(signals) != self._samples[-1][1:]:
            self._add(self._time, signals)

    def clear(self) -> None:
        """Forget every sample."""
        self._samples.clear()
        self._time = -math.inf
        self.count += 1  # so that every browser finds that it has missed one

    def since(self, count: int) -> tuple[bool, list[Sample]]:
        """Return whether a browser that has had `count` samples must start afresh, and its news."""
        missing = self.count - count
        start = max(len(self._samples) - missing, 0)
        return missing > len(self._samples), list(itertools.islice(self._samples, start, None))

    def _add(self, time: float, signals: Mapping[str, float]) -> None:
        self._samples.append([round(time, 3), *self._values(signals)])
        self._time = time
        self.count += 1

    def _values(self, signals: Mapping[str, float]) -> list[float | None]:
        values: list[float | None] = []
        for title, lines in self._charts.items():
            for signal in lines.values():
                true = signal.replace("position/", f"{TRUE_POSE}/")  # which goes before odometry
                value = signals.get(true, signals.get(signal))
                if value is not None and _DEGREES in title:
                    value = self._angles.degrees(signal, value)
                values.append(None if value is None else round(value, 4))
        return values
