"""Make `python -m polestep` the same as `polestep`."""

import sys

from polestep.cli import main

sys.exit(main())
