"""What `polestep check` does with a URDF: find the equations in a file, and judge them by it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from polestep.lab.base_parameters.terms import GRAVITY, INPUT, VELOCITY
from polestep.lab.check.judging.as_written import FileAsWritten
from polestep.lab.check.judging.known_plant import lagrangian
from polestep.lab.check.judging.known_plant.urdf_match import FRICTION, Match, matches
from polestep.lab.check.judging.known_plant.urdf_wording import findings
from polestep.lab.check.judging.no_verdict import Misfit
from polestep.lab.check.machines.spec import Size
from polestep.lab.check.reading.sampled_function import Sampler
from polestep.lab.check.reading.usage import Usage
from polestep.lab.check.reporting.report import Findings
from polestep.lab.check.request import CheckRequest, Judge
from polestep.lab.check.userfile import renew_time_limit
from polestep.mechanism.model import Mechanism

_MOST_ORDERS = 12  # of the joints, under which other coordinates are tried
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
    """Has what the command needs of a `CheckSpec`, and is the `Referee` for its mechanism."""

    model: Mechanism
    name = "mechanism"
    zeros = ()  # the URDF states them
    ours = Mechanism

    @property
    def size(self) -> Size:
        """The mechanism's joints and motors."""
        joints = self.model.joints
        return Size(len(joints), driven=tuple(map(joints.index, self.model.motors)))

    @property
    def accelerations(self) -> tuple[str, ...]:
        """Their labels."""
        return self.model.joints

    @property
    def units(self) -> list[str]:
        """Their units."""
        return ["m/s²" if j in self.model.sliding_joints else "rad/s²" for j in self.model.joints]

    def template(self) -> str:
        """Return a file for the user to fill in."""
        positions = [f"q{k + 1}" for k in range(self.size.joints)]
        velocities = [f"{q}_dot" for q in positions]
        accelerations = [f"{q}_ddot" for q in positions]
        lines = [f"{', '.join(positions + velocities)} = state"]
        if self.size.driven:
            lines.append(f"{', '.join(f'tau{k + 1}' for k in self.size.driven)} = effort")
        lines.append("")
        for acceleration, joint in zip(accelerations, self.model.joints, strict=True):
            lines.append(f"{acceleration} = 0.0  # your equation for {joint!r}")
        lines.append(f"return {', '.join(accelerations)}")
        return _TEMPLATE.format("\n".join(f"    {line}".rstrip() for line in lines))

    def make_judge(self) -> Judge:
        """Derive the equations, before any time limit runs."""
        self.model.linearize()
        return self._judge

    def accept(self, sampler: Sampler, usage: Usage, swings: bool) -> Findings | None:
        """Return the verdict if the sampled answers are the URDF's, in any order of the joints."""
        for match in matches(self.model, sampler):
            if not match.faulty_parts:
                return findings(match, is_stated=True, swings=swings)
        return None

    def diagnose(self, samplers: Sequence[Sampler], usage: Usage, swings: bool) -> Misfit:
        """Find other coordinates in which the answers are right, or else the nearest reading."""
        wrong = [match for sampler in samplers for match in matches(self.model, sampler)]
        wrong.sort(key=lambda match: match.distance)
        converted = _right_in_other_coordinates(wrong[:_MOST_ORDERS])
        match = converted or wrong[0]
        is_only_the_input = match.faulty_parts == [INPUT]
        return Misfit(
            findings=findings(match, is_stated=not converted, swings=swings),
            sampler=match.sampler,
            is_near_miss=match.has_a_right_part,
            may_be_feedback=not (converted or is_only_the_input) and match.has_right_passive_rows,
            doubt="" if converted else _doubt(match, wrong),
        )

    def _judge(self, request: CheckRequest, names: dict[str, object]) -> Findings:
        file = FileAsWritten(request.path, names, self, offered={"model": self.model})
        return file.judge(request.function, request.swings)


def _right_in_other_coordinates(wrong: Sequence[Match]) -> Match | None:
    """Return the match that is right with the fewest other zeros and signs, if there is one."""
    if wrong[0].samples.is_linear:
        return None
    for match in wrong:
        renew_time_limit()
        right = [other for other in match.other_conventions() if not other.faulty_parts]
        if right:
            return min(right, key=_departures)
    return None


def _departures(match: Match) -> int:
    return int(np.count_nonzero(match.zero) + np.sum(match.axes != np.eye(len(match.zero))))


def _doubt(nearest: Match, every: Sequence[Match]) -> str:
    """Return why these may be right equations, of a machine that is not quite the URDF's."""
    name = nearest.sampler.signature.name
    if nearest.sampler.has_a_stepper and FRICTION in nearest.faulty_parts:
        return f"{name} has a stepper's input, but friction or a speed loop that the URDF lacks."
    scale = nearest.input_scale
    if scale and not nearest.samples.is_linear and not nearest.sampler.input_is_a_force:
        return (
            f"The input of {name} acts {scale:.4g} times as strongly as the URDF's effort, so it "
            "may be a voltage. Give it an argument for the effort itself."
        )
    if nearest.has_a_right_part:  # so its sizes are the URDF's
        return ""
    if _form_can_be_tested(nearest):
        one_for_each_layout = {match.sampler: match for match in every}.values()
        if not any(_is_lagrangian(match, side=0) for match in one_for_each_layout):
            return ""
        found = f"{name} follows from a kinetic and a potential energy, as right equations do, but"
    elif nearest.has_a_right_row and not nearest.sampler.has_a_stepper:
        return ""
    else:
        found = f"{name} does not agree with the URDF, but it may only be that"
    return (
        f"{found} its masses and lengths are not the URDF's. Put in those that polestep derive "
        "lists, or check it against a URDF with its own."
    )


def _form_can_be_tested(match: Match) -> bool:
    """The test for a Lagrangian counts only where the URDF's own equations would pass it."""
    is_plain = not match.samples.is_linear and not match.sampler.has_a_stepper
    is_small = len(match.order) <= lagrangian.MOST_JOINTS
    return is_plain and is_small and _is_lagrangian(match, side=1)


def _is_lagrangian(match: Match, side: int) -> bool:
    """Test the function's accelerations, which are side 0 of the parts, or the right ones."""
    parts = (match.parts[part][side] for part in (GRAVITY, VELOCITY, INPUT))
    return lagrangian.is_lagrangian(match.q, match.v, match.samples.u, *parts)
