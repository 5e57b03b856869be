"""Write a simulated run as a GIF."""

from pathlib import Path

import numpy as np
from PIL import Image

from polestep.lab.simulate.side_view import SideView
from polestep.numerics.arrays import Array
from polestep.rig.config.loader import Config
from polestep.settings.conversion import read_number
from polestep.settings.errors import UserError
from polestep.settings.saving import saving

FRAME_RATE = 25  # a GIF counts in hundredths of a second, so this rate is exact
LONGEST_GIF = 60.0  # s of animation
_FAST_OCTREE = 2  # the quickest way to 256 colours; old and new Pillow name it differently


def write_gif(config: Config, time: Array, state: Array, path: Path, speed: float) -> None:
    """Draw a run from the side, and save it as a GIF, or raise UserError.

    Args:
        config: The rig and its settings.
        time: Seconds from 0 in equal steps, of shape (periods,).
        state: The positions and then the velocities, of shape (periods, 2 × joints).
        path: The file to write.
        speed: Simulated seconds for each second of the animation.
    """
    if path.suffix.lower() != ".gif":
        raise UserError(f"{path}: the animation is a GIF; end its name in .gif")
    if not path.parent.is_dir():
        raise UserError(f"{path}: there is no folder {path.parent}. Create it first.")
    length = time[-1] / read_number("speed", speed, above=0)
    if length > LONGEST_GIF:
        enough_speed = np.ceil(10 * time[-1] / LONGEST_GIF) / 10
        raise UserError(
            f"the animation would take {length:.0f} s, and the limit is {LONGEST_GIF:g} s; "
            f"raise speed to {enough_speed:g}"
        )
    period = time[1]
    frame_times = np.arange(0, time[-1], speed / FRAME_RATE)
    rows = np.round(frame_times / period).astype(int)
    poses = state[rows, : len(config.rig.joints)]
    view = SideView(config, poses)
    frames = (view.draw(pose, t) for pose, t in zip(poses, time[rows], strict=True))
    pictures = (Image.fromarray(frame).quantize(method=_FAST_OCTREE) for frame in frames)
    first = next(pictures)
    milliseconds = 1000 // FRAME_RATE
    with saving(path) as draft:
        first.save(draft, save_all=True, append_images=pictures, duration=milliseconds, loop=0)
