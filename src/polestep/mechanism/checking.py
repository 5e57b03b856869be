"""What `polestep check` does with a URDF: find the equations in a file, and judge them by it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from polestep.equations.arguments import file_values
from polestep.equations.finding import find_equations, is_likely
from polestep.equations.process import CheckRequest, Judge, misplaced
from polestep.equations.report import Findings
from polestep.equations.samples import Sampler, effort_ranges
from polestep.equations.signature import MisplacedRows, Signature, Size
from polestep.equations.trials import CannotRun
from polestep.equations.userfile import before_each_call, refuse_borrowed_answers
from polestep.mechanism.comparing import Match, matches
from polestep.mechanism.model import Mechanism
from polestep.mechanism.verdict import findings

_TEMPLATE = '''\
"""My equations. Judge them with: polestep check URDF THIS_FILE

The joints have the URDF's zeros and signs. Use the URDF's masses and lengths.
"""

from math import cos, sin


def accel(state, effort):
    """Return each joint's acceleration, in SI units and radians."""
{}
'''


@dataclass(frozen=True)
class UrdfCheck:
    """Has what the command needs of a `CheckSpec`."""

    model: Mechanism
    name = "mechanism"
    zeros = ()  # the URDF states them

    @property
    def accelerations(self) -> list[str]:
        """Their labels, all of one width."""
        return [joint.ljust(max(map(len, self.model.joints))) for joint in self.model.joints]

    @property
    def units(self) -> list[str]:
        """Their units."""
        return ["m/s²" if j in self.model.sliding_joints else "rad/s²" for j in self.model.joints]

    def template(self) -> str:
        """Return a file for the user to fill in."""
        joints = self.model.joints
        q = [f"q{k + 1}" for k in range(len(joints))]
        efforts = [f"tau{joints.index(motor) + 1}" for motor in self.model.motors]
        lines = [f"{', '.join([*q, *(f'{name}_dot' for name in q)])} = state"]
        lines += [f"{', '.join(efforts)} = effort"] * bool(efforts) + [""]
        lines += [
            f"{n}_ddot = 0.0  # your equation for {j!a}" for n, j in zip(q, joints, strict=True)
        ]
        lines += [f"return {', '.join(f'{name}_ddot' for name in q)}"]
        return _TEMPLATE.format("\n".join(f"    {line}".rstrip() for line in lines))

    def make_judge(self) -> Judge:
        """Derive the equations, before any time limit runs."""
        self.model.linearize()
        return self._judge

    def _judge(self, request: CheckRequest, names: dict[str, Any]) -> Findings:
        path, size = request.path, Size(len(self.model.joints), len(self.model.motors))
        values = {"model": self.model} | file_values(path, names)
        try:
            functions = find_equations(path, values, request.function, size)
        except MisplacedRows as error:
            return misplaced(error)
        ones = np.ones(2 * size.joints)
        refuse_borrowed_answers(partial(functions[0][0].result, ones, ones), Mechanism, path)
        tried = functions[:1] if is_likely(functions[0][0]) else functions
        match, is_stated = _best_match(self.model, [way for ways in tried for way in ways])
        return findings(match, is_stated, request.swings)


def _best_match(model: Mechanism, signatures: Sequence[Signature]) -> tuple[Match, bool]:
    """Return the first reading that is right, or else the nearest, and whether it is the URDF's."""
    wrong: list[Match] = []
    for signature in signatures:
        try:
            efforts = effort_ranges(signature)
            for layout in signature.layouts:
                found = list(matches(model, Sampler(signature, layout, efforts)))
                if right := [match for match in found if not match.faulty_parts]:
                    return right[0], True
                wrong += found if signature is signatures[0] else []
        except CannotRun:
            if signature is signatures[0]:
                raise
    wrong.sort(key=lambda match: match.distance)
    for match in [] if wrong[0].samples.is_linear else wrong[:12]:
        for renew_time_limit in before_each_call:
            renew_time_limit()
        if right := [other for other in match.other_conventions() if not other.faulty_parts]:
            return min(right, key=_departures), False
    return wrong[0], True


def _departures(match: Match) -> int:
    return int(np.count_nonzero(match.zero) + np.sum(match.axes != np.eye(len(match.zero))))
