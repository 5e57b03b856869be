"""Judge your own equations of motion: the function in FILE that gives the accelerations.

FILE is executed, with your rights, so check only files that you trust. The exit code is 0 for right
equations, 1 for wrong ones, and 2 for a file that cannot be run or read with certainty. Those of
the cart-pole and the arm are right in any convention that is named. Those of a URDF must have its
zeros and signs.
"""

import argparse
import shlex
from functools import partial
from pathlib import Path

from polestep.cli._machine import add_machine_arguments, named_mechanism
from polestep.lab.check.adapters import drafts as adapters
from polestep.lab.check.judging import energy_runs as swing
from polestep.lab.check.judging.rig_check import rig_judge
from polestep.lab.check.machines import arm, cartpole
from polestep.lab.check.machines.urdf import UrdfCheck
from polestep.lab.check.process import check_file
from polestep.lab.check.reading import notebook
from polestep.lab.check.reporting.report import report
from polestep.lab.check.request import CheckRequest
from polestep.settings.errors import UserError, printable, suggest
from polestep.settings.optional import require
from polestep.settings.saving import save

CHECKS = {"cartpole": cartpole.CHECKS, "arm": arm.CHECKS}
PICTURES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_machine_arguments(parser, CHECKS)
    file = parser.add_argument(
        "file",
        metavar="FILE",
        help="a Python file or a notebook, which is executed; or FILE.py:FUNCTION",
    )
    file.required = False  # unlike nargs="?", this lets an option stand between RIG and FILE
    action = parser.add_mutually_exclusive_group()
    action.add_argument(
        "--template", action="store_true", help="write a starter FILE (default: my_RIG.py)"
    )
    action.add_argument(
        "--plot",
        nargs="?",
        const="",
        metavar="PICTURE",
        help="plot energy over time, for your equations and the right ones "
        "(default: NAME_energy.png for NAME.py)",
    )
    parser.add_argument(
        "--zero",
        choices=dict.fromkeys(zero for rig in CHECKS.values() for zero in rig.zeros),
        help="the pose at which your angles are 0; equations with another zero are then wrong",
    )
    parser.add_argument(
        "--timeout",
        type=float,
        default=3.0,
        metavar="S",
        help="the time for one call; loading FILE gets four times that (default: %(default)g)",
    )


def run(args: argparse.Namespace) -> int:
    model, (file, function) = named_mechanism(args, CHECKS), _file_and_function(args.file)
    rig = UrdfCheck(model) if model else CHECKS[args.rig]
    command = printable(shlex.join(["polestep", "check", args.rig]))
    if args.template:
        file = file or Path(f"my_{rig.name}.py")
        if file.exists():
            raise UserError(f"{file} exists already. Give the starter file another name.")
        save(file, rig.template())
        print(f"Wrote {file}. Fill in its equations, then give it to: {command}")
        return 0
    if file is None:
        raise UserError(f"name the file first, as in: {command} FILE.py --plot")
    if not file.is_file():
        raise UserError(f"{file} is not a file. To write a starter file, add --template.")
    if not 0 < args.timeout <= 3600:
        raise UserError(f"--timeout is {args.timeout:g}, but must be above 0 and at most 3600 s")
    picture = None if args.plot is None else _picture(Path(args.plot or f"{file.stem}_energy.png"))
    if args.zero and args.zero not in rig.zeros:
        advice = (
            "a URDF states its own, so leave it out" if model else suggest(args.zero, rig.zeros)
        )
        raise UserError(f"--zero is {args.zero}; {advice}")
    if file.suffix == adapters.MATLAB_SUFFIX:
        raise UserError(adapters.advice_for_matlab(file.resolve(), rig.size))
    request = CheckRequest(file.resolve(), function, args.zero or "", args.timeout, bool(picture))
    make_judge = rig.make_judge if isinstance(rig, UrdfCheck) else partial(rig_judge, rig.address)
    found = check_file(make_judge, request)
    print(report(rig, found, str(file)))
    if picture and found.swings:
        swing.plot(found.swings, picture)
        print(f"\nWrote {picture}")
    elif picture:
        print("\nThere is no picture, since these equations have no energy to compare.")
    return 0 if found.right else 1


def _file_and_function(text: str | None) -> tuple[Path | None, str]:
    """Split FILE.py:FUNCTION. A colon may also be part of a file's name, as in C:\\mine.py."""
    if text is None:
        return None, ""
    file, _, function = text.rpartition(":")
    if file.endswith((".py", notebook.SUFFIX)):
        return Path(file), function
    return Path(text), ""


def _picture(path: Path) -> Path:
    if path.suffix.lower() not in PICTURES:
        raise UserError(f"--plot is {path}, but must end in one of: {', '.join(PICTURES)}")
    if not path.parent.is_dir():
        raise UserError(f"--plot is {path}, but there is no folder {path.parent}")
    require("--plot", "matplotlib")
    return path
