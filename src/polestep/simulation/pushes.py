"""How hard to push a joint, so that the push is plain to see on a machine of any size."""

from polestep.simulation.plant import dry_friction, joint_slopes
from polestep.simulation.settings import SimSettings

MOTOR_SHARE = 0.6  # of a motor's limit
_TURNING_SPEED, _SLIDING_SPEED = 0.5, 0.2  # rad/s and m/s that a push gives a free joint


def push_efforts(settings: SimSettings) -> tuple[float, ...]:
    """Return the force (N) or the torque (N·m) of a push on each joint.

    A driven joint gets a share of its motor's limit. A free joint gets the effort

        I v / T + b v / 2 + c

    which brings it to about the speed v in the time T that a push lasts. I is its inertia at the
    start, with the other joints free, and b and c are its viscous and its Coulomb friction.
    """
    plant = settings.model
    count = len(plant.joints)
    limits = plant.joint_efforts(settings.effort_limits)
    slopes = joint_slopes(plant, settings.initial_state, (0.0,) * count)
    coulomb = [friction.size for friction in dry_friction(plant)] or [0.0] * count
    efforts = []
    for index, joint in enumerate(plant.joints):
        acceleration = slopes[index, 2 * count + index]  # for a unit of effort, so 1 / I
        if limits[index] or not acceleration > 0:
            efforts.append(MOTOR_SHARE * limits[index])
        else:
            speed = _SLIDING_SPEED if joint in plant.sliding_joints else _TURNING_SPEED
            friction = plant.viscous_friction[index] * speed / 2 + coulomb[index]
            efforts.append(speed / (acceleration * settings.command_timeout) + friction)
    return tuple(map(float, efforts))
