"""The biped's ten joints: their names and limits, and the servo that drives each."""

from dataclasses import dataclass

from polestep.settings import SettingError, Settings, setting

LEG_JOINTS = ("hip_roll", "hip_pitch", "knee", "ankle_pitch", "ankle_roll")
JOINTS = tuple(f"{side}_{joint}" for side in "lr" for joint in LEG_JOINTS)


@dataclass(frozen=True, kw_only=True)
class Joint(Settings):
    """One joint. Its angle is zero with the leg straight down."""

    id: int = setting(0, "ICS ID of the servo", low=0, high=31)
    direction: int = setting(1, "1 if the count rises with the angle, else -1", choices=(1, -1))
    zero: int = setting(7500, "Servo position at angle 0", "counts", low=3500, high=11500)
    limits: tuple[float, float] = setting(
        (-1.0, 1.0), "Lowest and highest angle", "rad", low=-2.356, high=2.356
    )

    def _check(self) -> None:
        if self.limits[0] >= self.limits[1]:
            raise SettingError("limits", f"is {list(self.limits)}, but the lower one comes first")


_ROLL, _PITCH, _KNEE = (-0.7, 0.7), (-1.7, 1.2), (0.0, 2.3)


@dataclass(frozen=True, kw_only=True)
class Joints(Settings):
    """Every joint, in the order of JOINTS. The limits are assumed: check them on your frame."""

    l_hip_roll: Joint = Joint(id=1, limits=_ROLL)
    l_hip_pitch: Joint = Joint(id=2, limits=_PITCH)
    l_knee: Joint = Joint(id=3, limits=_KNEE)
    l_ankle_pitch: Joint = Joint(id=4, limits=_PITCH)
    l_ankle_roll: Joint = Joint(id=5, limits=_ROLL)
    r_hip_roll: Joint = Joint(id=6, limits=_ROLL)
    r_hip_pitch: Joint = Joint(id=7, limits=_PITCH)
    r_knee: Joint = Joint(id=8, limits=_KNEE)
    r_ankle_pitch: Joint = Joint(id=9, limits=_PITCH)
    r_ankle_roll: Joint = Joint(id=10, limits=_ROLL)

    def by_name(self) -> dict[str, Joint]:
        """Return the joints, in order."""
        return {name: getattr(self, name) for name in JOINTS}

    def _check(self) -> None:
        owners: dict[int, str] = {}
        for name, joint in self.by_name().items():
            if (other := owners.setdefault(joint.id, name)) != name:
                raise SettingError(
                    f"{name}.id", f"is {joint.id}, as is {other}.id; give each servo its own ID"
                )
