"""What `polestep check` knows of a URDF: its joints' names and units, and a starter file."""

from dataclasses import dataclass

from polestep.lab.check.machines.spec import Size
from polestep.mechanism.model import Mechanism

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
class UrdfSpec:
    """A mechanism to check equations for. The command uses it as it uses a rig's `CheckSpec`."""

    model: Mechanism
    name = "mechanism"

    @property
    def size(self) -> Size:
        """The mechanism's joints and motors."""
        joints = self.model.joints
        return Size(len(joints), driven=tuple(joints.index(motor) for motor in self.model.motors))

    @property
    def accelerations(self) -> tuple[str, ...]:
        """The label of each acceleration in the report."""
        return self.model.joints

    @property
    def units(self) -> list[str]:
        """The unit of each acceleration."""
        sliding = self.model.sliding_joints
        return ["m/s²" if joint in sliding else "rad/s²" for joint in self.model.joints]

    def template(self) -> str:
        """Return a file for the user to fill in."""
        positions = [f"q{joint + 1}" for joint in range(self.size.joints)]
        velocities = [f"{q}_dot" for q in positions]
        accelerations = [f"{q}_ddot" for q in positions]
        efforts = [f"tau{joint + 1}" for joint in self.size.driven]

        lines = [f"{', '.join(positions + velocities)} = state"]
        if efforts:
            lines.append(f"{', '.join(efforts)} = effort")
        lines.append("")
        for acceleration, joint in zip(accelerations, self.model.joints, strict=True):
            lines.append(f"{acceleration} = 0.0  # your equation for {joint!r}")
        lines.append(f"return {', '.join(accelerations)}")
        return _TEMPLATE.format("\n".join(f"    {line}".rstrip() for line in lines))
