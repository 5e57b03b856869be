"""A rig's controls, as data. The browser draws them from `describe`, and follows `state`."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

from polestep.numerics.arrays import Pair
from polestep.rig.panel.commands import Is, JointAngle, LiveParameter, Publish, Step, TopicNumber
from polestep.rig.panel.hold_to_walk import WalkVelocity
from polestep.rig.panel.live_state import Live, Point
from polestep.settings.errors import UserError

_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")


@dataclass(frozen=True)
class Control:
    """What all controls have. One that `moves` the rig is dimmed while that cannot move."""

    label: str
    _: KW_ONLY
    moves: bool = False

    def describe(self) -> dict[str, Any]:
        """Return what the browser needs to draw it."""
        return {"kind": type(self).__name__, "label": self.label}

    def would_move(self) -> bool:
        """Return whether using it now would move the rig."""
        return self.moves

    def state(self, live: Live) -> dict[str, Any]:
        """Return what it shows now."""
        return {}

    def steps(self, live: Live, given: object) -> Sequence[Step]:
        """Return what to do with what the browser has sent, or raise UserError."""
        return ()


@dataclass(frozen=True)
class Button(Control):
    """Carries out its `action` when it is pressed."""

    action: Sequence[Step]
    _: KW_ONLY
    look: Literal["plain", "main", "go"] = "plain"
    lit: Is | None = None
    shown: Is | None = None
    confirm: str = ""  # if given, the first press only shows this text
    halts: bool = False  # it goes ahead of all else, and ends a walk as STOP does
    fault: Callable[[], str] = str  # returns why it cannot work until a file is mended, if so

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"look": self.look, "confirm": self.confirm}

    def would_move(self) -> bool:
        return self.moves and not self.fault()

    def state(self, live: Live) -> dict[str, Any]:
        return {
            "lit": self.lit and self.lit.holds(live),
            "hidden": bool(self.shown and not self.shown.holds(live)),
            "faulty": bool(self.fault()),
        }

    def steps(self, live: Live, given: object) -> Sequence[Step]:
        fault = self.fault()
        if fault:
            raise UserError(fault)
        return self.action


@dataclass(frozen=True)
class WalkButton(Control):
    """Walks at a velocity for as long as it is held."""

    velocity: WalkVelocity
    _: KW_ONLY
    moves: bool = True


@dataclass(frozen=True)
class NumberField(Control):
    """Shows its source times `scale`. With `limits` it has a slider, and takes nothing beyond."""

    source: LiveParameter | TopicNumber | JointAngle
    _: KW_ONLY
    unit: str = ""
    scale: float = 1.0
    limits: Pair | None = None
    step: float = 0.01  # of the slider
    is_positive: bool = False

    def describe(self) -> dict[str, Any]:
        return super().describe() | {"unit": self.unit, "limits": self.limits, "step": self.step}

    def state(self, live: Live) -> dict[str, Any]:
        value: Any = self.source.read(live)
        is_known = isinstance(value, int | float) and math.isfinite(value)
        text = f"{value * self.scale:.10g}" if is_known else ""
        return {"value": text, "hidden": not self.source.acts(live)}

    def steps(self, live: Live, given: object) -> Sequence[Step]:
        number = read_number(self.label, str(given))
        if self.limits and not self.limits[0] <= number <= self.limits[1]:
            low, high = self.limits
            raise UserError(f"{self.label} must be from {low:g} to {high:g} {self.unit}.")
        if self.is_positive and number <= 0:
            raise UserError(f"{self.label} must be above 0.")
        return self.source.write(live, number / self.scale)


@dataclass(frozen=True)
class Switch(Control):
    """A parameter that is true or false."""

    source: LiveParameter

    def state(self, live: Live) -> dict[str, Any]:
        return {"value": bool(self.source.read(live)), "hidden": not self.source.acts(live)}

    def steps(self, live: Live, given: object) -> Sequence[Step]:
        return self.source.write(live, given is True)


class Section(NamedTuple):
    """Rows of controls under a heading. In a row, the fields belong to the button before them."""

    title: str
    rows: Sequence[Sequence[Control]]
    hint: str = ""


DragPhase = Literal["start", "update", "end"]


class Drag(NamedTuple):
    """Where the pointer and the camera are, in the frame of the ball that is dragged."""

    pointer: Point
    eye: Point


@dataclass(frozen=True, eq=False)
class Ball:
    """A handle in the 3-D view. It is drawn where the rig says, and not where it is put."""

    radius: float  # as a share of the rig's size
    place: Callable[[Live], tuple[str, Point] | None]  # a link, and a point in its frame
    frame: str  # the link in whose frame a drag is given
    # Given the start of a drag, returns the function from each later moment to a command.
    grab: Callable[[Live, Drag], Callable[[Drag], Publish | None]]


class Panel(NamedTuple):
    """All of a rig's controls."""

    sections: Sequence[Section] = ()
    balls: Sequence[Ball] = ()

    @property
    def controls(self) -> list[Control]:
        """Every control. The browser names one by its place in this list."""
        return [control for section in self.sections for row in section.rows for control in row]

    @property
    def labels(self) -> dict[str, str]:
        """The page's name for each parameter. A list's is what its fields' labels start with."""
        labels = {}
        for control in self.controls:
            source = getattr(control, "source", None)
            if isinstance(source, LiveParameter):
                is_whole = source.index is None
                labels[source.key] = control.label if is_whole else control.label.rsplit(" ", 1)[0]
        return labels


def read_number(label: str, text: str) -> float:
    """Read a number as people type it, such as `−0.35`, `1e-3` or `0,5`, or raise UserError."""
    plain = text.strip().replace("−", "-")
    if _MAYBE_THOUSANDS.fullmatch(plain):
        whole, decimal = plain.replace(",", ""), plain.replace(",", ".")
        raise UserError(f"{label}: {plain} could mean two things. Type {whole} or {decimal}.")
    try:
        number = float(plain.replace(",", "."))
    except ValueError:
        number = math.nan
    if not math.isfinite(number):
        raise UserError(f"{label}: “{text[:40]}” is not a number. Type one such as 0.5 or 1e-3.")
    return number
