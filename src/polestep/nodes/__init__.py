"""One thin module per executable. Only this package imports rclpy."""

import os
import signal
import sys
from pathlib import Path

# When this import is the start of a node's own process (`-m`, or its script), prepare that process
# before the slow imports: Ctrl-C during them is a clean exit, and BLAS starts no idle threads.
_program = Path(sys.argv[0]).name if sys.argv else ""
if _program == "-m" or Path(__file__).with_name(f"{_program}.py").is_file():
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for _signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(_signal, lambda *_: os._exit(0))
