"""The figures and plots of a run of the cart-pole."""

import math
from typing import Any

import numpy as np

from polestep.cartpole.balance import furthest_target
from polestep.cartpole.settings import CartPoleSimSettings
from polestep.numerics.arrays import Array, wrap
from polestep.rig.figures.measures import jumps, peak, settling_times
from polestep.rig.figures.recording import Recording
from polestep.rig.figures.summary import (
    Plot,
    Summary,
    duration,
    quantity,
    settling_figures,
    with_energy,
)

POLE_BAND, CART_BAND = math.radians(5), 0.02  # rad, m


def read_cart_target(message: Any, arrival: int) -> tuple[float]:
    """Return the target."""
    return (message.data,)


def summary(run: Recording, settings: CartPoleSimSettings) -> Summary:
    """Say when the pole was up and the cart in place, and how near the limits they came."""
    t, x, force = run.time, run.position[:, 0], run.effort[:, 0]
    when, targets = _cart_targets(run, settings)
    angle, target = wrap(run.position[:, 1]), run.newest(when, targets, before=0.0)
    events = np.concatenate([run.rows("disturbance")[:, 0], when, jumps(t, x), jumps(t, angle)])
    upright = (np.abs(angle) <= POLE_BAND) & ~run.unanswered
    settled = upright & (np.abs(x - target) <= CART_BAND)
    figures = [
        duration("upright_time", "Pole within 5° after", settling_times(t, upright, events)[0]),
        *settling_figures(t, settled, events, "5°, 2 cm"),
        quantity("peak_force", "Peak force", peak(force), "N", settings.force_limit),
        quantity("cart_travel", "Cart travel", peak(x), "m", settings.track_limit),
    ]
    # Unwrapped, a swing through the bottom is one line. Whole turns are dropped at the top.
    shown = np.unwrap(np.nan_to_num(angle))
    turns = np.round(shown / math.tau)
    next_top = np.searchsorted(np.flatnonzero(upright), np.arange(len(t)))
    shown -= math.tau * np.append(turns[upright], turns[-1])[next_top]
    plots = [
        Plot("Pole angle (°)", {"pole": (t, np.degrees(shown))}),
        Plot("Cart position (m)", {"cart": (t, x), "wanted": (t, target)}),
        Plot("Force (N)", {"force": (t, force)}, limits=(settings.force_limit,)),
        Plot("Pole speed (rad/s)", {"pole": (t, run.velocity[:, 1])}),
    ]
    return with_energy(run, Summary(figures, plots, {"cart_target": target}, events, settled))


def _cart_targets(run: Recording, settings: CartPoleSimSettings) -> tuple[Array, Array]:
    """Return when the target changed and to what, once it is kept away from the rail's ends."""
    furthest = settings.track_limit
    if "cartpole_lqr" in run.nodes or not run.nodes:  # another controller may go right to the end
        furthest = furthest_target(furthest, settings.model)
    when, asked = run.rows("cart_target").T
    when, targets = when[np.isfinite(asked)], asked[np.isfinite(asked)].clip(-furthest, furthest)
    new = np.diff(targets, prepend=0.0) != 0
    return when[new], targets[new]
