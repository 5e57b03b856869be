"""A robot's joints by name: the servo that drives each, how it is mounted, and its limits."""

from dataclasses import dataclass

from polestep.settings import Named, SettingError, Settings, setting


@dataclass(frozen=True, kw_only=True)
class Joint(Settings):
    """One joint and its servo."""

    id: int = setting(0, "ICS ID of the servo", low=0, high=31)
    direction: int = setting(1, "1 if the count rises with the angle, else -1", choices=(1, -1))
    zero: int = setting(7500, "Servo position at angle 0", "counts", low=3500, high=11500)
    limits: tuple[float, float] = setting(
        (-1.0, 1.0), "Lowest and highest angle", "rad", low=-2.356, high=2.356
    )

    def _check(self) -> None:
        if self.limits[0] >= self.limits[1]:
            raise SettingError("limits", f"is {list(self.limits)}, but the lower one comes first")


class Joints(Named[Joint]):
    """The joints on one bus, in the order in which they are served."""

    def _check(self) -> None:
        owners: dict[int, str] = {}
        for name, joint in self.items():
            if (other := owners.setdefault(joint.id, name)) != name:
                raise SettingError(
                    f"{name}.id", f"is {joint.id}, as is {other}.id; give each servo its own ID"
                )
