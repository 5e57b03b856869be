"""The robot that the bridge drives when the parameters name no joints: two legs of five servos.

This is only data: the joints' names, IDs and limits, and the legs' size. Every rig that has the
bridge shares these defaults. The legs' kinematics are in `polestep.biped`, which builds on them.
"""

from dataclasses import dataclass

from polestep.kondo.joints import Joint, Joints
from polestep.settings.fields import Settings, setting

# The limits, in rad. They are assumed, so check them on your frame.
_ROLL = (-0.7, 0.7)
_PITCH = (-1.7, 1.2)
_KNEE = (0.0, 2.3)
_YAW = (-0.6, 0.6)

# These joints have their defaults too, but exist only if `joint_names` lists them.
_OPTIONAL_JOINTS = {
    "l_hip_yaw": Joint(id=11, limits=_YAW),
    "r_hip_yaw": Joint(id=12, limits=_YAW),
}


class _DefaultJoints(Joints):
    def new_member(self, name: str) -> Joint:
        return _OPTIONAL_JOINTS.get(name, Joint())


DEFAULT_JOINTS = _DefaultJoints(
    {
        "l_hip_roll": Joint(id=1, limits=_ROLL),
        "l_hip_pitch": Joint(id=2, limits=_PITCH),
        "l_knee": Joint(id=3, limits=_KNEE),
        "l_ankle_pitch": Joint(id=4, limits=_PITCH),
        "l_ankle_roll": Joint(id=5, limits=_ROLL),
        "r_hip_roll": Joint(id=6, limits=_ROLL),
        "r_hip_pitch": Joint(id=7, limits=_PITCH),
        "r_knee": Joint(id=8, limits=_KNEE),
        "r_ankle_pitch": Joint(id=9, limits=_PITCH),
        "r_ankle_roll": Joint(id=10, limits=_ROLL),
    }
)
DEFAULT_JOINT_NAMES = tuple(DEFAULT_JOINTS)


@dataclass(frozen=True, kw_only=True)
class LegLengths(Settings):
    """Link lengths of one leg, top to bottom, in metres."""

    hip_offset: float = setting(0.038, "Hip roll axis to hip pitch axis", "m", low=0, high=1)
    thigh: float = setting(0.053, "Hip pitch axis to knee", "m", low=0.005, high=1)
    shank: float = setting(0.053, "Knee to ankle pitch axis", "m", low=0.005, high=1)
    ankle_offset: float = setting(0.038, "Ankle pitch axis to ankle roll axis", "m", low=0, high=1)
    sole: float = setting(0.022, "Ankle roll axis to the floor", "m", low=0, high=1)
