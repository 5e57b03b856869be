"""Turn commands into targets that are safe to send: limits, ramps and the command time-out.

A *command* is the angle that a node asks for, and the *goal* is that angle within the limits. The
*target* is what the servo is sent, and it moves towards the goal at a limited speed. Angles are in
rad. This module reads no clock: the caller gives the time, `now`, in s.
"""

import math
from collections.abc import Mapping

from polestep.kondo.calibration.mounting import count_limits, to_angle
from polestep.kondo.joints import Joint
from polestep.kondo.safety.pull_back import SLACK, STILL, PullBack
from polestep.kondo.settings import BridgeSettings

RAMP_SPEED = 0.9  # rad/s. It stays under 1 when a step is rounded to whole counts.
_LEAST_RAMP = 0.25  # s after a stop, since the first commands may have been under way before it
_LEAST_PERIOD = 0.02  # s. At any rate, one step may cover this much time.
_NEAR_ENOUGH = 1e-3  # rad past a limit for which a command is cut with no warning


class Limiter:
    """One joint's target, from the moment at which its servo takes hold at `angle`.

    The target ramps until it has caught up with a command, and again after commands lapse. In
    between, `max_speed` applies. A target that starts outside the limits only moves inwards.
    With no command in force, the target holds still, or backs away from an obstacle.
    """

    def __init__(self, joint: Joint, settings: BridgeSettings, angle: float, now: float) -> None:
        self.target = angle
        self.ramping = True  # the target moves at RAMP_SPEED at most
        self._measured = angle
        self._settings = settings
        limits = [to_angle(joint, count) for count in count_limits(joint)]
        self._low = min(limits)
        self._high = max(limits)
        self._goal: float | None = None  # None while no command is in force
        self._pull_back: PullBack | None = None  # only while there is no command
        self._is_still = True  # the joint did not move between the last two readings
        self._has_slipped = False  # the joint left its target, which has yet to ramp back
        self._last_gap = 0.0  # from the target to the goal, at the last step
        self._ramps_until = now  # the ramp lasts at least until then
        self._started_at = now  # when the present run of commands began
        self._commanded_at = now  # when the last command came
        self._sent_at = now  # when the last target went out
        self._close_at = now  # when the joint was last within `stall_angle` of its target

    def command(self, angle: float, now: float) -> bool:
        """Head for a finite angle. Return whether it is within the limits, or near enough."""
        self._lapse(now)
        if self._goal is None:
            self._started_at = now
        self._goal = self._limited(angle)
        self._commanded_at = now
        self._pull_back = None
        return abs(self._goal - angle) < _NEAR_ENOUGH

    def stop(self) -> None:
        """Forget the command, and go no further."""
        self._goal = None
        self.ramping = True
        if self._pull_back is None:
            self._start_pull_back()

    def resume(self, now: float) -> None:
        """Go on after a stop or a fault. With no command, only a target past a limit moves."""
        self._ramps_until = now + _LEAST_RAMP
        if not self._is_within_limits():
            self._pull_back = None

    def slipped(self, target: float) -> None:
        """Ramp back from where a joint was caught, after it had left its target by itself."""
        self.target = target
        self.ramping = True
        self._has_slipped = True
        self._last_gap = 0.0

    def following(self, now: float) -> bool:
        """Return whether a command is in force."""
        return self._goal is not None and now - self._commanded_at <= self._settings.command_timeout

    def started_with(self, other: "Limiter") -> bool:
        """Return whether two joints' commands began together, or either joint has none."""
        if self._goal is None or other._goal is None:
            return True
        return abs(self._started_at - other._started_at) <= self._settings.command_timeout

    def gap(self, now: float) -> float:
        """Return the angle from the target to where it is heading."""
        self._lapse(now)
        if self._pull_back:
            return 0.0  # it is part of no ramp
        if self._goal is None:
            return self._limited(self.target) - self.target
        return self._goal - self.target

    def advance(self, now: float, longest: float) -> None:
        """Move the target one step towards its goal.

        Args:
            now: The time, in s.
            longest: The largest gap among the joints that ramp with this one, in rad, or 0. This
                joint slows down in proportion, so that they all arrive together.
        """
        settings = self._settings
        gap = self.gap(now)
        period = max(1 / settings.rate, _LEAST_PERIOD)
        elapsed = max(0.0, min(now - self._sent_at, period))  # a late cycle is never made up for
        is_slow = self.ramping or longest > 0
        if self._pull_back:
            gap = self._pull_back.goal - self.target
            is_slow = self._has_slipped
        speed = min(settings.max_speed, RAMP_SPEED) if is_slow else settings.max_speed
        max_step = elapsed * speed

        # The ramp ends when the target meets the goal. A goal that moves faster than the ramp can
        # pass the target between two cycles, and that counts too.
        passed = gap * self._last_gap < 0 and abs(gap) <= elapsed * settings.max_speed
        self._last_gap = gap
        if abs(gap) <= max_step or passed:
            self.ramping = self._goal is None or now < self._ramps_until
            self._has_slipped = False
        if max_step < abs(gap) < longest:
            max_step *= abs(gap) / longest

        # The target waits for a joint that is held back, which would otherwise leap when let go.
        lag = self.target - self._measured
        may_lead = abs(lag) <= settings.stall_angle + settings.max_speed * period
        reduces_the_lag = gap * lag < 0
        is_pulling_back = self._pull_back is not None and not self._has_slipped
        if may_lead or reduces_the_lag or is_pulling_back:
            self.target += max(-max_step, min(max_step, gap))

    def sent(self, now: float, measured: float) -> None:
        """Note that the target went out at `now`, and that the joint was then at `measured`."""
        self._is_still = abs(measured - self._measured) <= STILL
        self._sent_at = now
        self._measured = measured
        if abs(self.target - measured) <= self._settings.stall_angle:
            self._close_at = now
        if self._pull_back:
            self._watch(self._pull_back)

    def eased_target(self) -> float | None:
        """Return a target close to the joint, if it stands still far from its present target.

        The driver sends this as the last target after a fault. For any other joint it is None.
        """
        lag = self.target - self._measured
        if self._is_still and abs(lag) > max(self._settings.stall_angle, SLACK):
            return self._measured + math.copysign(SLACK, lag)
        return None

    @property
    def is_at_rest(self) -> bool:
        """Whether the target will stay as it is until the next command."""
        pull_back = self._pull_back
        return pull_back is not None and pull_back.is_over and self._is_at(pull_back.goal)

    @property
    def stalled(self) -> bool:
        """Whether the joint has stayed far from its target."""
        return self._sent_at - self._close_at > self._settings.stall_time

    def _lapse(self, now: float) -> None:
        """Drop a command that is older than `command_timeout`."""
        if self.following(now):
            return
        self._goal = None
        self.ramping = True
        if self._is_within_limits() or self.stalled:  # or else it first ramps into the limits
            self.stop()

    def _start_pull_back(self) -> None:
        self._pull_back = PullBack(self.target, self._measured, self._settings.stall_angle)
        self._has_slipped = False

    def _watch(self, pull_back: PullBack) -> None:
        if self.stalled and (self._has_slipped or pull_back.is_outdated(self._measured)):
            self._start_pull_back()
        elif self._is_at(pull_back.goal):
            pull_back.watch(self._sent_at, self._measured)

    def _is_at(self, angle: float) -> bool:
        return math.isclose(self.target, angle, abs_tol=1e-9)

    def _is_within_limits(self) -> bool:
        return self._is_at(self._limited(self.target))

    def _limited(self, angle: float) -> float:
        return max(self._low, min(self._high, angle))


def longest_ramps(limiters: Mapping[str, Limiter], now: float) -> dict[str, float]:
    """Return, for each joint, the largest angle still to cover in the ramp that it is part of.

    That is 0 for a joint that was following its commands before the ramp began. So a head that
    starts to move does not slow the legs in mid-step.
    """
    gaps = {name: abs(limiter.gap(now)) for name, limiter in limiters.items()}
    ramping = [limiter for name, limiter in limiters.items() if limiter.ramping and gaps[name]]
    in_ramp = []
    for name, limiter in limiters.items():
        if any(map(limiter.started_with, ramping)):
            in_ramp.append(name)
    longest = max((gaps[name] for name in in_ramp), default=0.0)
    ramps = dict.fromkeys(limiters, 0.0)
    for name in in_ramp:
        ramps[name] = longest
    return ramps
