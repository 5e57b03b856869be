"""The parameters of `bag_recorder` and `bag_player`."""

from dataclasses import dataclass

from polestep.settings.fields import Settings, setting


@dataclass(frozen=True, kw_only=True)
class RecorderSettings(Settings):
    """Where a run is recorded."""

    directory: str = setting("polestep-bag", "Folder of the bag; a taken name gets a number")
    enable_stamped_cmd_vel: bool = setting(False, "Record cmd_vel as TwistStamped")


@dataclass(frozen=True, kw_only=True)
class PlayerSettings(Settings):
    """Which bag is shown, and how."""

    bag: str = setting("", "Folder of the bag, or one .db3 or .mcap file")
    rig_namespace: str = setting("", "Which rig to show, if the bag holds several; / is the root")
    offset: float = setting(0.0, "Where to start, from the bag's first message", "s", low=0)
    speed: float = setting(1.0, "Seconds of the bag a second", low=0.01, high=20)
    loop: bool = setting(True, "Start again from `offset` at the end")
