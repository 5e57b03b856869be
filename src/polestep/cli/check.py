"""Judge your own equations of motion: the function accel(state, effort, model) in FILE.

FILE is executed, with your rights, so check only files that you trust. The exit code is 0 for right
equations (in any convention that is named), 1 for wrong ones, and 2 for a file that cannot be run.
"""

import argparse
from pathlib import Path

from polestep.arm import checking as arm
from polestep.cartpole import checking as cartpole
from polestep.equations import swing
from polestep.equations.process import check_file
from polestep.equations.report import report
from polestep.errors import UserError
from polestep.optional import require

CHECKS = {"cartpole": cartpole.CHECKS, "arm": arm.CHECKS}
PICTURES = (".png", ".svg", ".pdf")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("rig", choices=CHECKS)
    file = parser.add_argument(
        "file", type=Path, metavar="FILE", help="a Python file, which is executed"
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
        "--timeout",
        type=float,
        default=3.0,
        metavar="S",
        help="how long loading FILE, or one call, may take (default: %(default)g)",
    )


def run(args: argparse.Namespace) -> int:
    rig, file = CHECKS[args.rig], args.file
    if args.template:
        file = file or Path(f"my_{rig.name}.py")
        if file.exists():
            raise UserError(f"{file} exists already. Give the starter file another name.")
        file.write_text(rig.template(), encoding="utf-8")
        print(
            f"Wrote {file}. Fill in its two equations, then give it to: polestep check {rig.name}"
        )
        return 0
    if file is None:
        raise UserError(f"name the file first, as in: polestep check {rig.name} FILE.py --plot")
    if not file.is_file():
        raise UserError(f"{file} is not a file. To write a starter file, add --template.")
    if not 0 < args.timeout <= 3600:
        raise UserError(f"--timeout is {args.timeout:g}, but must be above 0 and at most 3600 s")
    picture = None if args.plot is None else _picture(Path(args.plot or f"{file.stem}_energy.png"))
    verdict = check_file(rig, file, timeout=args.timeout, swings=bool(picture))
    print(report(rig, verdict, str(file)))
    if picture:
        swing.plot(verdict.swings, picture)
        print(f"\nWrote {picture}")
    return 0 if verdict.right else 1


def _picture(path: Path) -> Path:
    if path.suffix.lower() not in PICTURES:
        raise UserError(f"--plot is {path}, but must end in one of: {', '.join(PICTURES)}")
    if not path.parent.is_dir():
        raise UserError(f"--plot is {path}, but there is no folder {path.parent}")
    require("--plot", "matplotlib")
    return path
