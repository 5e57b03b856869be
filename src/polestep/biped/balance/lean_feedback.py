"""Correct the foot targets by the body's lean e, which is its roll and pitch by the IMU.

1. Levelling. The feet are placed on an estimated slope γ, from `levelling.py`.
2. Damping. Both soles tilt and shift by k_p e + k_d ė + k_u u, where u is `Catcher.excess`.
3. The swinging foot turns back against the pitch, so that it clears the floor and lands flat.
4. Bracing. A robot that tips sideways from a stand lengthens the leg on that side.
5. Stepping, which is in `catching.py`.

The gains were searched for in simulation, on other varied robots than the benchmark's. Without an
IMU the corrections fade, but γ stays, since the robot may be standing on that slope.
Feedback that comes late rocks the body, so a loop that runs late only levels.
"""

import math
from collections.abc import Sequence

import numpy as np

from polestep.biped.balance.levelling import Leveller
from polestep.biped.balance.push_recovery import Catcher
from polestep.biped.imu.attitude import Attitude
from polestep.biped.legs.robot import Feet, Sole
from polestep.biped.legs.rotations import from_angles, lean_of, turned
from polestep.biped.settings import MotionSettings
from polestep.biped.walking.gait import Walker
from polestep.numerics.arrays import Array, Pair

_LEVEL_WITHIN = math.radians(6)
# The rows are for the roll and for the pitch. The columns are k_p, k_d and k_u.
_TILT_GAINS = np.array([[-0.03, 0.037, 0.0], [0.1, 0.0095, 15.5]])  # rad, of rad, rad/s and m
_SHIFT_GAINS = np.array([[0.11, 0.0, 0.0], [0.047, 0.0008, 0.52]])  # m
# The shares of k_d for the roll and for the pitch. On both feet, servos with no play make the frame
# so stiff that all of k_d, coming a period late, would start a shiver that grows.
_DAMPING_IN_A_STAND = (0.25, 0.6)
_TIPS_FROM = math.radians(1.5)  # of lean, past which the soles lift and all of k_d is needed
_MOST_TILT, _MOST_SHIFT = 0.3, 0.03  # rad and m
_SWING_LEAD, _SWING_FADE = 0.045, 0.05  # s: to allow for the delays, and after it has landed
_SWING_TILT, _SWING_REACH, _SWING_RISE = 1.17, 0.085, 0.54  # times the pitch; the second in m
_BRACING_GAIN = 0.4  # times u
_FADE_TIME = 0.1  # s


class Balancer:
    """Call `update`, step the walker, call `follow_the_swing`, and then `correct` its feet."""

    def __init__(self, settings: MotionSettings, walker: Walker) -> None:
        self._walker, self._catcher = walker, Catcher(settings, walker)
        self._dt, self._floor = 1 / settings.rate, settings.crouch - settings.model.length
        self._leveller = Leveller(self._dt, self._catcher.steadiness)
        self.reset()

    def reset(self) -> None:
        """Correct nothing, and take the floor to be level."""
        self._leveller.reset()
        self._errors = np.zeros((2, 3))  # e, ė and u, for the roll and for the pitch
        self._swing_pitches = [0.0, 0.0]  # that each foot turns back against

    @property
    def slope(self) -> Array:
        """γ: the floor's roll and pitch, as seen from an upright body, in rad."""
        return self._leveller.slope

    @property
    def is_idle(self) -> bool:
        """Whether it corrects nothing."""
        return not (self.slope.any() or self._errors.any() or any(self._swing_pitches))

    @property
    def is_on_a_slope(self) -> bool:
        """Whether the robot would lean much without the levelling."""
        return math.hypot(*self.slope) > _LEVEL_WITHIN

    def fits(self, sole_rotations: Sequence[Array]) -> bool:
        """Say whether measured soles still lie as the slope has them."""
        normal = from_angles(*self.slope)[:, 2]
        return all(sole[:, 2] @ normal > math.cos(_LEVEL_WITHIN) for sole in sole_rotations)

    def update(
        self, attitude: Attitude | None, may_step: bool, lets_go: bool, is_prompt: bool
    ) -> None:
        """Advance by one period. With `lets_go` the slope fades too. A late loop only levels."""
        self._walker.rise = max(0.0, -float(self.slope[1]))
        if attitude is None:
            self._errors = _faded(self._errors, self._dt, _FADE_TIME)
            self._leveller.pause()
            if lets_go:
                self._leveller.fade()
            return
        lean = lean_of(attitude.up)
        if is_prompt:
            self._react(lean, attitude.rate, may_step)
        else:
            self._errors = _faded(self._errors, self._dt, _FADE_TIME)
        self._leveller.update(lean, attitude.heading, self._walker.walking, is_prompt)

    def follow_the_swing(self) -> None:
        """Call this once the walker has taken its step."""
        pitch, pitch_rate, _ = self._errors[1].tolist()
        for side, before in enumerate(self._swing_pitches):
            swings = self._walker.swing == side
            faded = _faded(before, self._dt, _SWING_FADE)
            self._swing_pitches[side] = pitch + _SWING_LEAD * pitch_rate if swings else float(faded)

    def correct(self, feet: Feet) -> Feet:
        """Return the foot targets with every correction."""
        if self.is_idle:
            return feet
        roll, pitch = self.slope + np.clip(
            (_TILT_GAINS * self._errors).sum(1), -_MOST_TILT, _MOST_TILT
        )
        aside, back = np.clip((_SHIFT_GAINS * self._errors).sum(1), -_MOST_SHIFT, _MOST_SHIFT)
        floor, soles, feet = from_angles(*self.slope), [], self._braced(feet)
        for sole, other, swing in zip(feet, feet[::-1], self._swing_pitches, strict=True):
            rise = max(0.0, _SWING_RISE * swing * (sole.x - other.x))
            x, y, z = self._turned_about_the_floor(sole._replace(z=sole.z + rise), floor)
            tilt = turned(roll, pitch - _SWING_TILT * swing, -sole.yaw)
            values = (x - back + _SWING_REACH * swing, y + aside, z, *tilt, sole.yaw)
            soles.append(Sole(*map(float, values)))
        return soles[0], soles[1]

    def on_a_level_floor(self, feet: Feet) -> Feet:
        """Undo the levelling."""
        back = from_angles(*self.slope).T
        left, right = (Sole(*self._turned_about_the_floor(s, back), yaw=s.yaw) for s in feet)
        return left, right

    def _react(self, lean: Pair, rate: Array, may_step: bool) -> None:
        (roll, pitch), (roll_rate, pitch_rate, _) = lean, rate.tolist()
        left = forward = 0.0
        if may_step:
            self._catcher.update(lean, (roll_rate, pitch_rate))
            left, forward = self._catcher.excess
        is_on_both_feet = self._walker.plan.steps[0].swing is None  # also as a walk settles
        if is_on_both_feet and math.hypot(roll, pitch) < _TIPS_FROM:
            roll_rate *= _DAMPING_IN_A_STAND[0]
            pitch_rate *= _DAMPING_IN_A_STAND[1]
        self._errors = np.array([[roll, roll_rate, -left], [pitch, pitch_rate, forward]])

    def _braced(self, feet: Feet) -> Feet:
        """The legs cannot cross to catch a fall to the side, but the loaded one can push back."""
        if self._walker.walking:
            return feet
        (left, right), to_the_right = feet, _BRACING_GAIN * float(self._errors[0, 2])
        return (
            left._replace(z=left.z - max(0.0, -to_the_right)),
            right._replace(z=right.z - max(0.0, to_the_right)),
        )

    def _turned_about_the_floor(self, sole: Sole, rotation: Array) -> tuple[float, float, float]:
        """Turn a sole's position about the point of the floor below the base."""
        x, y, z = (rotation @ (sole.x, sole.y, sole.z - self._floor)).tolist()
        return x, y, z + self._floor


def _faded(values: Array | float, dt: float, time: float) -> Array:
    """Return the values after one period of a lag towards zero, which they do reach."""
    faded = np.multiply(values, time / (time + dt))
    return np.where(np.abs(faded) < 1e-4, 0.0, faded)
