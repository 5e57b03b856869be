"""Try each of preflight's motions in physics, on the robot as its parameters describe it."""

import math
from typing import NamedTuple

from polestep.biped.bench_motions import fade_time
from polestep.biped.physics.offline import OfflineBiped
from polestep.biped.walking.gait import Velocity
from polestep.rig.config.loader import Config
from polestep.settings.errors import UserError

_CYCLES = 2  # of a bench motion at its full size
_WALK_TIME = 4.0  # s, each way
_TO_STAND = 2.5  # s


class Trial(NamedTuple):
    """What went wrong in a motion, if anything, and the body's worst tilt in degrees."""

    fault: str
    tilt: float = math.nan


def try_in_physics(config: Config, motion: str | Velocity, use_imu: bool) -> Trial:
    """Play a built-in motion, or walk at a velocity and back, and come to a stand."""
    try:
        biped = OfflineBiped("motion=stand", f"use_imu={use_imu}", config=config)
        if biped.fell:
            return Trial("it falls while it stands")
        start, settings = biped.now, biped.settings
        if isinstance(motion, Velocity):
            biped.sources.drive(biped.now, *motion)  # raises if the legs cannot step
            began = _has_begun(biped.run(_WALK_TIME, motion))
            biped.run(_WALK_TIME, [-speed for speed in motion])
        else:
            biped.play(motion)
            began = _has_begun(biped.run(fade_time(settings) + _CYCLES * settings.period))
            biped.play("stand")
        biped.run(_TO_STAND)
    except UserError as error:
        return Trial(str(error).partition(". Make the motion smaller")[0])
    if biped.fell:
        return Trial(f"it falls after {biped.now - start:.1f} s")
    if not began:
        return Trial("it never begins, since the legs sag too far from the standing pose")
    return Trial("", biped.worst_tilt)


def _has_begun(biped: OfflineBiped) -> bool:
    return not biped.supervisor.doing.startswith("waiting")
