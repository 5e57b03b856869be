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
from polestep.lab.check.adapters.advice import MATLAB_SUFFIX, matlab_advice
from polestep.lab.check.judging.judges import judge_for_rig, judge_for_urdf
from polestep.lab.check.machines import arm, cartpole
from polestep.lab.check.machines.spec import CheckSpec
from polestep.lab.check.machines.urdf import UrdfSpec
from polestep.lab.check.reading import notebook
from polestep.lab.check.reporting.energy_plot import plot_energy
from polestep.lab.check.reporting.report import report
from polestep.lab.check.request import CheckRequest
from polestep.lab.check.running.process import check_file
from polestep.settings.errors import UserError, printable, suggest
from polestep.settings.optional import require
from polestep.settings.saving import save

CHECKS = {"cartpole": cartpole.CHECKS, "arm": arm.CHECKS}
_PICTURE_SUFFIXES = (".png", ".svg", ".pdf")
_LONGEST_TIMEOUT = 3600  # s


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
        choices=list({**cartpole.CHECKS.zeros, **arm.CHECKS.zeros}),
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
    model = named_mechanism(args, CHECKS)
    machine = CHECKS[args.rig] if model is None else UrdfSpec(model)
    file, function = _file_and_function(args.file)
    command = printable(shlex.join(["polestep", "check", args.rig]))
    if args.template:
        _write_template(machine, file, command)
        return 0

    if file is None:
        raise UserError(f"name the file first, as in: {command} FILE.py --plot")
    if not file.is_file():
        raise UserError(f"{file} is not a file. To write a starter file, add --template.")
    if not 0 < args.timeout <= _LONGEST_TIMEOUT:
        raise UserError(
            f"--timeout is {args.timeout:g}, but must be above 0 and at most {_LONGEST_TIMEOUT} s"
        )
    picture = _picture(args.plot, file)
    zero = _zero(args.zero, machine)
    if file.suffix == MATLAB_SUFFIX:
        raise UserError(matlab_advice(file.resolve(), machine.size))

    request = CheckRequest(file.resolve(), function, zero, args.timeout, picture is not None)
    if isinstance(machine, UrdfSpec):
        found = check_file(partial(judge_for_urdf, machine.model), request)
    else:
        found = check_file(partial(judge_for_rig, machine.address), request)
    print(report(machine, found, str(file)))
    if picture and found.swings:
        plot_energy(found.swings, picture)
        print(f"\nWrote {picture}")
    elif picture:
        print("\nThere is no picture, since these equations have no energy to compare.")
    return 0 if found.right else 1


def _write_template(machine: CheckSpec | UrdfSpec, file: Path | None, command: str) -> None:
    if file is None:
        file = Path(f"my_{machine.name}.py")
    if file.exists():
        raise UserError(f"{file} exists already. Give the starter file another name.")
    save(file, machine.template())
    print(f"Wrote {file}. Fill in its equations, then give it to: {command}")


def _zero(option: str | None, machine: CheckSpec | UrdfSpec) -> str:
    """Return the zero that `--zero` states, or "" if it states none."""
    if option is None:
        return ""
    if isinstance(machine, UrdfSpec):
        raise UserError(f"--zero is {option}; a URDF states its own, so leave it out")
    if option not in machine.zeros:
        raise UserError(f"--zero is {option}; {suggest(option, machine.zeros)}")
    return option


def _file_and_function(text: str | None) -> tuple[Path | None, str]:
    """Split FILE.py:FUNCTION. A colon may also be part of a file's name, as in C:\\mine.py."""
    if text is None:
        return None, ""
    file, _, function = text.rpartition(":")
    if file.endswith((".py", notebook.SUFFIX)):
        return Path(file), function
    return Path(text), ""


def _picture(option: str | None, file: Path) -> Path | None:
    """Return the picture that `--plot` asks for. With no name, it is named after the file."""
    if option is None:
        return None
    path = Path(option) if option else Path(f"{file.stem}_energy.png")
    if path.suffix.lower() not in _PICTURE_SUFFIXES:
        suffixes = ", ".join(_PICTURE_SUFFIXES)
        raise UserError(f"--plot is {path}, but must end in one of: {suffixes}")
    if not path.parent.is_dir():
        raise UserError(f"--plot is {path}, but there is no folder {path.parent}")
    require("--plot", "matplotlib")
    return path
