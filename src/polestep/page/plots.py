"""Live plots of the last ten seconds, by the rig's own clock."""

import itertools
import math
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import viser

from polestep.figures.colours import LINES
from polestep.numerics.arrays import Array, wrap
from polestep.rig import Rig

_WINDOW, _SAMPLE_PERIOD = 10.0, 0.03  # s
_GAP = 0.4  # s; a longer jump of the stamps, as after a pause, is left out
_ENERGY = {name: f"energy/{name}" for name in ("kinetic", "potential", "total")}


def _charts(rig: Rig) -> dict[str, Mapping[str, str]]:
    """Return the rig's own charts, or else those that fit any plant. Servos report no energy."""

    def lines(kind: str, joints: Sequence[str]) -> dict[str, str]:
        return {joint: f"{kind}/{joint}" for joint in joints}

    charts = rig.page.charts or {
        "Angle (°)": lines("position", rig.turning_joints),
        "Position (m)": lines("position", rig.sliding_joints),
        f"Speed ({rig.units(rig.joints, 'rad/s', 'm/s')})": lines("velocity", rig.joints),
        f"Effort ({rig.units(rig.motors, 'N·m', 'N')})": lines("effort", rig.motors),
    }
    energy = {} if rig.has_servos else {"Energy (J)": _ENERGY}
    return {title: chart for title, chart in {**charts, **energy}.items() if chart}


class History:
    """What the plots show, shared by all the browsers."""

    def __init__(self, rig: Rig) -> None:
        self.charts = _charts(rig)
        self._signals = [signal for chart in self.charts.values() for signal in chart.values()]
        self._rows: deque[list[float]] = deque(maxlen=math.ceil(_WINDOW / _SAMPLE_PERIOD))
        self._stamp, self.newest = -math.inf, 0.0  # the last sample's stamp, and its plotted time

    def sample(self, stamp: float, signals: Mapping[str, float]) -> None:
        """Take the signals at a state's stamp, unless the last sample is too recent."""
        if not 0 <= (step := stamp - self._stamp) < 0.99 * _SAMPLE_PERIOD:
            self._stamp = stamp
            self.newest += step if 0 < step < _GAP else _SAMPLE_PERIOD
            self._rows.append([self.newest, *(signals.get(s, math.nan) for s in self._signals)])

    def data(self) -> Iterator[tuple[Array, ...]]:
        """Yield each chart's times and lines."""
        table = np.array(self._rows).reshape(-1, 1 + len(self._signals))
        time, *columns = table[table[:, 0] >= self.newest - _WINDOW].T
        for title, lines in self.charts.items():
            values, columns = columns[: len(lines)], columns[len(lines) :]
            if "(°)" in title:
                values = [np.degrees(wrap(value)) for value in values]
            # One NaN would blank a whole plot. Rounding keeps a rig at rest from showing as noise.
            known = np.isfinite(values).all(axis=0)
            yield (time[known], *(value[known].round(4) for value in values))


class Plots:
    """One browser's panel beside the scene; on a phone, a section below the controls."""

    def __init__(self, gui: viser.GuiApi, history: History) -> None:
        self._history, self._drawn = history, -math.inf
        self.panel = gui.add_panel()
        with self.panel.add_tab("Plots"):
            self._plots = [_add_plot(gui, title, [*c]) for title, c in history.charts.items()]
        self.panel.dock_left()
        self.panel.set_width(320)

    def draw(self) -> None:
        """Send what is new."""
        if self._history.newest != self._drawn:
            self._drawn = self._history.newest
            for plot, data in zip(self._plots, self._history.data(), strict=True):
                if len(data[0]) > 1:
                    plot.data = data


def _add_plot(gui: viser.GuiApi, title: str, labels: list[str]) -> viser.GuiUplotHandle:
    series: Any = [{"label": "s"}] + [
        {"label": label, "stroke": colour, "width": 1.5, "points": {"show": False}}
        for label, colour in zip(labels, itertools.cycle(LINES))
    ]
    axis = {"font": "10px sans-serif", "ticks": {"show": False}, "gap": 3, "grid": {"width": 1}}
    options: dict[str, Any] = {
        "scales": {"x": {"time": False}},
        "axes": ({**axis, "size": 20}, {**axis, "size": 44, "space": 22}),
        "legend": {"show": len(labels) > 1, "live": False},
        "cursor": {"show": False},
    }
    data = tuple(np.array([0.0, 0.0 if i else 1.0]) for i in range(len(series)))
    return gui.add_uplot(
        data, tuple(series), title=title, height=105, padding=(6, 12, 0, 0), **options
    )
