"""Try one of preflight's motions in physics, on the robot as its parameters describe it."""

import math
from typing import NamedTuple

from polestep.biped.bench_motions import fade_time
from polestep.biped.physics.offline import OfflineBiped
from polestep.biped.rehearsal import MotionOutOfReach
from polestep.biped.walking.gait import Velocity
from polestep.rig.config.loader import Config
from polestep.settings.errors import UserError

_CYCLES = 2  # of a bench motion at its full size
_WALK_TIME = 4.0  # s, each way
_TIME_TO_STAND = 2.5  # s


class PhysicsTrial(NamedTuple):
    """How a motion went in physics."""

    fault: str  # what went wrong, or an empty text
    tilt: float = math.nan  # the body's worst, in degrees


def try_in_physics(config: Config, motion: str | Velocity, use_imu: bool) -> PhysicsTrial:
    """Play a built-in motion, or walk at a velocity and back, and come to a stand."""
    try:
        biped = OfflineBiped("motion=stand", f"use_imu={use_imu}", config=config)
        if biped.fell:
            return PhysicsTrial("it falls while it stands")
        start = biped.now
        began = _walk(biped, motion) if isinstance(motion, Velocity) else _play(biped, motion)
        biped.run(_TIME_TO_STAND)
    except MotionOutOfReach as error:
        return PhysicsTrial(error.problem)
    except UserError as error:
        return PhysicsTrial(str(error))
    if biped.fell:
        return PhysicsTrial(f"it falls after {biped.now - start:.1f} s")
    if not began:
        return PhysicsTrial("it never begins, since the legs sag too far from the standing pose")
    return PhysicsTrial("", biped.worst_tilt)


def _walk(biped: OfflineBiped, velocity: Velocity) -> bool:
    """Walk there and back. Return whether the walk began."""
    biped.sources.drive(biped.now, *velocity)  # raises if the legs cannot step
    biped.run(_WALK_TIME, velocity)
    began = not biped.sources.is_waiting
    biped.run(_WALK_TIME, velocity.scaled(-1))
    return began


def _play(biped: OfflineBiped, motion: str) -> bool:
    """Play a built-in motion, and ask for a stand. Return whether the motion began."""
    biped.play(motion)
    biped.run(fade_time(biped.settings) + _CYCLES * biped.settings.period)
    began = not biped.sources.is_waiting
    biped.play("stand")
    return began
