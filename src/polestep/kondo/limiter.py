"""From commands to targets that are safe to send: limits, ramps and the watchdog. No clock."""

from collections.abc import Mapping

from polestep.kondo.joints import Joint
from polestep.kondo.mounting import count_limits, to_angle
from polestep.kondo.settings import BridgeSettings

RAMP_SPEED = 0.9  # rad/s. It stays under 1 when a step is rounded to whole counts.


class Limiter:
    """One joint's target, from the moment at which its servo takes hold at `angle`.

    The target ramps until it has caught up with a command, and again after commands lapse. In
    between, `max_speed` applies. A target that starts outside the limits only moves inwards.
    """

    def __init__(self, joint: Joint, settings: BridgeSettings, angle: float, now: float) -> None:
        self.target = self._measured = angle
        self._settings = settings
        self._low, self._high = sorted(to_angle(joint, count) for count in count_limits(joint))
        self._goal: float | None = None
        self.ramping, self._last_gap = True, 0.0
        self._commanded_at = self._sent_at = self._close_at = self._started_at = now

    def command(self, angle: float, now: float) -> bool:
        """Head for a finite angle. Return whether it is within the limits, or near enough."""
        self._lapse(now)
        if self._goal is None:
            self._started_at = now
        self._goal, self._commanded_at = self._limited(angle), now
        return abs(self._goal - angle) < 1e-3

    def following(self, now: float) -> bool:
        """Say whether a command is in force."""
        return self._goal is not None and now - self._commanded_at <= self._settings.command_timeout

    def started_with(self, other: "Limiter") -> bool:
        """Say whether two joints' commands began together. A joint with none goes with any."""
        apart = abs(self._started_at - other._started_at)
        return None in (self._goal, other._goal) or apart <= self._settings.command_timeout

    def gap(self, now: float) -> float:
        """Return the angle from the target to where it is heading."""
        self._lapse(now)
        return (self._limited(self.target) if self._goal is None else self._goal) - self.target

    def advance(self, now: float, longest: float) -> None:
        """Take one step. Joints keep pace with the `longest` ramp, and so arrive together."""
        settings, gap = self._settings, self.gap(now)
        period = max(1 / settings.rate, 0.02)
        elapsed = max(0.0, min(now - self._sent_at, period))  # a late cycle is never made up for
        slow = self.ramping or longest
        reach = elapsed * (min(settings.max_speed, RAMP_SPEED) if slow else settings.max_speed)
        # A command that moves faster than the ramp can pass the target between two cycles.
        passed = gap * self._last_gap < 0 and abs(gap) <= elapsed * settings.max_speed
        self._last_gap = gap
        if abs(gap) <= reach or passed:
            self.ramping = self._goal is None
        if abs(gap) > reach and longest > abs(gap):
            reach *= abs(gap) / longest
        # The target waits for a joint that is held back, which would otherwise leap when let go.
        lag = self.target - self._measured
        if abs(lag) <= settings.stall_angle + settings.max_speed * period or gap * lag < 0:
            self.target += max(-reach, min(reach, gap))

    def sent(self, now: float, measured: float) -> None:
        """Note that the target went out, and where the joint was."""
        self._sent_at, self._measured = now, measured
        if abs(self.target - measured) <= self._settings.stall_angle:
            self._close_at = now

    @property
    def stalled(self) -> bool:
        """Whether the joint has stayed far from its target."""
        return self._sent_at - self._close_at > self._settings.stall_time

    def _lapse(self, now: float) -> None:
        if not self.following(now):
            self._goal, self.ramping = None, True

    def _limited(self, angle: float) -> float:
        return max(self._low, min(self._high, angle))


def longest_ramps(limiters: Mapping[str, Limiter], now: float) -> dict[str, float]:
    """Return, for each joint, the largest angle still to cover in the ramp that it is part of.

    That is 0 for a joint that was following its commands before the ramp began. So a head that
    starts to move does not slow the legs in mid-step.
    """
    gaps = {name: abs(limiter.gap(now)) for name, limiter in limiters.items()}
    ramping = [limiter for name, limiter in limiters.items() if limiter.ramping and gaps[name]]
    in_ramp = [name for name, each in limiters.items() if any(map(each.started_with, ramping))]
    longest = max((gaps[name] for name in in_ramp), default=0.0)
    return dict.fromkeys(limiters, 0.0) | dict.fromkeys(in_ramp, longest)
