"""Derive the equations of motion of a rig or a URDF, by Lagrange's method."""

import argparse

from polestep.cli._machine import add_machine_arguments, named_mechanism
from polestep.settings.errors import UserError
from polestep.settings.optional import require

_RIGS = ("cartpole", "arm")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_machine_arguments(parser, _RIGS)
    parser.add_argument(
        "--absolute", action="store_true", help="take both of the arm's angles from the horizontal"
    )
    parser.add_argument("--friction", action="store_true", help="include viscous friction")
    parser.add_argument(
        "--full",
        action="store_true",
        help="include both kinds of friction, and the pole's centre and inertia or the payload",
    )
    language = parser.add_mutually_exclusive_group()
    language.add_argument("--latex", action="store_true", help="print a LaTeX document")
    language.add_argument(
        "--python", action="store_true", help="print a Python module, which `check` accepts"
    )


def run(args: argparse.Namespace) -> int:
    if args.absolute and args.rig != "arm":
        raise UserError("--absolute is for the arm alone, so leave it out.")
    require("polestep derive", "sympy")
    from polestep.lab.derive import arm, cartpole, lagrange, render
    from polestep.lab.derive.mechanism import derivation

    write = render.as_latex if args.latex else render.as_python if args.python else render.as_text
    if model := named_mechanism(args, _RIGS):  # which has whatever friction its URDF has
        print(write(*derivation(model, for_python=args.python)))
        return 0
    if args.rig == "arm":
        rig = arm.symbolic_model(absolute=args.absolute, full=args.full)
    else:
        rig = cartpole.symbolic_model(full=args.full)
    print(write(rig, lagrange.derive(rig, friction=args.friction or args.full)))
    return 0
