"""The parameters that every controller of a simulated plant has."""

from dataclasses import dataclass

import numpy as np

from polestep.numerics.arrays import Array
from polestep.settings import setting
from polestep.simulation.settings import LoopSettings


@dataclass(frozen=True, kw_only=True)
class FeedbackSettings(LoopSettings):
    """A controller. Its `model`, `sensor` and `command_delay` are what it believes of the plant."""

    observer: str = setting(
        "auto",
        "When to use the Kalman filter; `auto` is when velocities are missing or readings noisy",
        choices=("auto", "always"),
    )
    process_noise: float = setting(
        3.0,
        "Unknown acceleration that the filter allows for, s.d.",
        "m/s² or rad/s²",
        low=1e-3,
        high=1e4,
    )

    def filter_dynamics(self) -> Array:
        """Return the A of ẋ = A x that the filter's gain is designed on: joints that coast."""
        joints = len(self.model.joints)
        return np.eye(2 * joints, k=joints)
