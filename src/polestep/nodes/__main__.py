"""Make `python -m polestep.nodes NAME` the same as `ros2 run polestep NAME`."""

import sys

from polestep.nodes import start

start(sys.argv.pop(1) if len(sys.argv) > 1 else "")
