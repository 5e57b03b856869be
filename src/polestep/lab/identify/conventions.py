"""The signs, zeros and units that a log may have in the place of ours."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from polestep.lab.identify.logs import Log
from polestep.lab.identify.motion import SmoothMotion
from polestep.lab.identify.spec import FitSpec
from polestep.numerics.arrays import Array

_LENGTHS = {"metres": 1.0, "centimetres": 0.01, "millimetres": 0.001}
_ANGLES = {"radians": 1.0, "degrees": math.pi / 180, "turns": math.tau}
_SIZES = _LENGTHS | _ANGLES
_ZEROS = (0, 180, 90, -90)  # degrees
_FASTEST_TURN, _FASTEST_SLIDE = 150.0, 30.0  # rad/s and m/s; beyond these the unit is another


@dataclass(frozen=True, kw_only=True)
class LogConvention:
    """Our position is sign × the log's + zero, and our effort is its sign × the log's.

    Each tuple has an entry for each joint.
    """

    units: tuple[str, ...]  # of the positions whose logs do not say
    signs: tuple[int, ...]
    zeros: tuple[int, ...]  # degrees
    effort_signs: tuple[int, ...]
    is_absolute: bool = False  # the second angle is measured from the base

    def applied(self, motion: SmoothMotion) -> SmoothMotion:
        """Return a motion, which is in SI units already, with our signs and zeros."""
        mixing = np.diag(self.signs).astype(float)
        zeros = np.radians(self.zeros)
        if self.is_absolute:
            mixing[1] -= mixing[0]
            zeros[1] -= zeros[0]
        ours = motion.transformed(mixing, zeros)
        return replace(ours, effort=motion.effort * np.array(self.effort_signs)[:, None])

    def differences(self, joints: Sequence[str]) -> list[str]:
        """Return each way in which it differs from ours, in words."""
        found = []
        for j, joint in enumerate(joints):
            if _SIZES[self.units[j]] != 1:
                found.append(f"{joint}_position is in {self.units[j]}")
            if self.signs[j] < 0:
                found.append(f"{joint}_position has the other sign")
            if self.zeros[j]:
                found.append(f"{joint}_position is 0 where ours is {self.zeros[j]}°")
            if self.effort_signs[j] < 0:
                found.append(f"{joint}_effort has the other sign")
        if self.is_absolute:
            found.append(f"{joints[1]}_position is measured from the base, not from the last link")
        return found


def scales(units: Sequence[str], log: Log) -> Array:
    """Return the metres or radians in one unit of each of a log's positions."""
    return np.where(log.has_unit, 1.0, [_SIZES[unit] for unit in units])


def possible_units(spec: FitSpec, logs: Sequence[Log]) -> list[tuple[str, ...]]:
    """Return the units in which no joint moves too fast. All the angles share one."""
    possible = {}
    for length, angle in itertools.product(_LENGTHS, _ANGLES):
        units = tuple(length if slides else angle for slides in spec.sliding)
        effect = tuple(tuple(scales(units, log)) for log in logs)
        if effect not in possible and not any(_is_too_fast(spec, units, log) for log in logs):
            possible[effect] = units
    return list(possible.values())


def conventions(
    spec: FitSpec, units: tuple[str, ...], driven: Sequence[bool]
) -> Iterator[LogConvention]:
    """Yield each one with these units. `driven` says which joints have an effort."""
    for signs, zeros, effort_signs, is_absolute in itertools.product(
        itertools.product((1, -1), repeat=len(units)),
        itertools.product(*((0,) if slides else _ZEROS for slides in spec.sliding)),
        itertools.product(*((1, -1) if is_driven else (1,) for is_driven in driven)),
        (False, True) if spec.may_be_absolute else (False,),
    ):
        yield LogConvention(
            units=units,
            signs=signs,
            zeros=zeros,
            effort_signs=effort_signs,
            is_absolute=is_absolute,
        )


def _is_too_fast(spec: FitSpec, units: Sequence[str], log: Log) -> bool:
    for column, scale, slides in zip(log.position.T, scales(units, log), spec.sliding, strict=True):
        is_logged = np.isfinite(column)
        position = scale * column[is_logged]
        steps = np.abs(np.diff(position if slides else np.unwrap(position)))
        period = float(np.median(np.diff(log.time[is_logged])))
        longest = _FASTEST_SLIDE * period if slides else min(_FASTEST_TURN * period, 2.5)
        if np.quantile(steps, 0.99) > longest:
            return True
    return False
