"""The parameters of `krs3301_bridge`."""

from dataclasses import dataclass

from polestep.biped.joints import Joints
from polestep.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class BridgeSettings(Settings):
    """How the bridge reaches the servos and guards them."""

    rate: float = setting(50.0, "Cycles over all ten servos", "Hz", low=1, high=1000)
    port: str = setting("emulator", "Serial device, pyserial URL, or `emulator`")
    baud: int = setting(115200, "Speed of the line", "bit/s", choices=(115200, 625000, 1250000))
    emulated: bool = setting(False, "The port is the pty of a simulator, not real servos")
    joints: Joints = Joints()
