"""What a motion must know from a robot's calibration: its name, and how its sides mirror."""

from collections.abc import Mapping
from typing import NamedTuple

_OUTWARD = ".outward"


class RobotIdentity(NamedTuple):
    """The robot that a motion is about to move. An emulated robot's `name` is empty.

    `outward` has a sign for joints that are one of a pair, left and right. The two are mirror
    images of each other when angle × sign is the same for both.
    """

    name: str
    outward: Mapping[str, int]

    @classmethod
    def from_report(cls, values: Mapping[str, str]) -> "RobotIdentity":
        """Read what `report` gave, among the bridge's other diagnostics."""
        outward = {}
        for key, value in values.items():
            if key.endswith(_OUTWARD) and value in ("1", "-1"):
                outward[key.removesuffix(_OUTWARD)] = int(value)
        return cls(values.get("robot", ""), outward)

    @property
    def is_real(self) -> bool:
        """Whether the servos are real, so that a wrong motion could do harm."""
        return bool(self.name)

    def report(self) -> dict[str, str]:
        """Return values for the bridge's diagnostics, since the player may be on another host."""
        signs = {joint + _OUTWARD: str(sign) for joint, sign in self.outward.items()}
        return {"robot": self.name, **signs}


EMULATED_ROBOT = RobotIdentity("", {})
