"""Lagrange's method, from the positions of the masses to the linearisation.

`sympy.simplify` is slow, and its answers change from release to release. Every result here is
expanded and then regrouped by a fixed rule instead.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import sympy as sp
from sympy.simplify.fu import TR8

from polestep.lab.derive.symbolic import Expr, SymbolicModel, g, sign

LONGEST_NUMERATOR = 4  # terms; an acceleration with more is written with r1 and r2


@dataclass(frozen=True)
class Step:
    """Equations under a heading. As Python, they are a function that returns the last few."""

    title: str
    equations: list[tuple[Expr, Expr]]
    function: str = ""
    returns: int = 1
    notes: dict[Expr, str] = field(default_factory=dict)  # beside the equations, by left side
    source: str = ""  # the function's body, in place of equations


def derive(rig: SymbolicModel, *, friction: bool = False) -> list[Step]:
    """Return the steps to M(q) q̈ + C(q, q̇) q̇ + G(q) = Q, its solution and its linearisation."""
    q, v, accel = sp.Matrix(rig.q), sp.Matrix(rig.q_dot), sp.Matrix(rig.q_ddot)
    constants = rig.inertias | rig.weights

    def rate(position: Expr) -> Expr:
        return (sp.Matrix([position]).jacobian(q) * v)[0]

    def tidy(value: Expr) -> Expr:
        return _group(value, constants or [*q, *v, *accel, *rig.efforts])

    T = sum(
        body.mass * (rate(body.x) ** 2 + rate(body.z) ** 2) / 2
        + body.inertia * rate(body.angle) ** 2 / 2
        for body in rig.bodies
    )
    T = _abbreviate(TR8(sp.expand(T)), rig.inertias)  # TR8 turns products of sines into sums
    U = _abbreviate(sum(body.mass * g * body.z for body in rig.bodies), rig.weights)

    on_joints = sp.Matrix([*rig.efforts, 0][:2])
    if friction:
        on_joints -= sp.diag(*rig.friction) * sp.Matrix([rate(joint) for joint in rig.joints])
    for index, size in enumerate(rig.coulomb):
        on_joints[index] -= size * sign(rate(rig.joints[index]))
    Q = sp.Matrix(rig.joints).jacobian(q).T * on_joints

    M = sp.hessian(T, v)
    slopes = (M * v).jacobian(q)
    C = (M.applyfunc(rate) + slopes - slopes.T) / 2  # Christoffel's symbols, summed over q̇
    G = sp.Matrix([U]).jacobian(q).T
    rest = Q - C * v - G

    # M⁻¹ = inverse / D, with the factors that cancel taken out of the determinant.
    common, determinant = _split(M.det(method="berkowitz"))
    inverse = (M.adjugate() / common).applyfunc(sp.cancel)
    D, D0, r1, r2 = sp.symbols("D D0 r1 r2")
    solved = [(D, tidy(determinant))]
    numerators = [_over(row, D, [*q, *v, *rig.efforts]) for row in inverse * rest]
    if any(len(sp.Add.make_args(sp.numer(row))) > LONGEST_NUMERATOR for row in numerators):
        solved += [(r1, tidy(rest[0])), (r2, tidy(rest[1]))]
        numerators = [_over(row, D, [r1, r2]) for row in inverse * sp.Matrix([r1, r2])]

    # `rest` is zero upright, so the slope of M⁻¹ drops out. Coulomb friction has no slope.
    upright = dict(zip([*q, *v], [*rig.upright, 0, 0], strict=True))
    smooth = rest.subs(dict.fromkeys(rig.coulomb, 0))
    slope = (inverse * smooth.jacobian([*q, *v, *rig.efforts])).subs(upright)
    slope = slope.applyfunc(lambda entry: sp.factor(sp.expand(entry)) / D0)
    A = sp.Matrix.vstack(sp.eye(4)[2:, :], slope[:, :4])
    B = sp.Matrix.vstack(sp.zeros(2, len(rig.efforts)), slope[:, 4:])

    places = [
        (f"{axis}_{body.name}", sp.sympify(getattr(body, axis)))
        for body in rig.bodies
        for axis in "xz"
    ]
    rows = zip(M * accel + C * v + G, Q, strict=True)
    steps = [
        Step("Centres of mass, with z up", places, "centres_of_mass", len(places)),
        Step("Constants", [(name, value) for name, (value, _) in constants.items()]),
        Step("Kinetic energy", [("T", tidy(T))], "kinetic_energy"),
        Step("Potential energy", [("U", tidy(U))], "potential_energy"),
        Step(
            "Generalised forces, from the virtual work of the efforts"
            + (" and of the viscous frictions k1 and k2" if friction else "")
            + (", and the Coulomb frictions f1 and f2" if rig.coulomb else ""),
            [("Q", Q)],
            "generalised_forces",
        ),
        Step("Lagrange's equations", [(_in_order(row, accel, tidy), force) for row, force in rows]),
        Step("Mass matrix", [("M(q)", M.applyfunc(tidy))], "mass_matrix"),
        Step("Coriolis and centrifugal matrix", [("C(q)", C.applyfunc(tidy))], "coriolis_matrix"),
        Step("Gravity terms", [("G(q)", G.applyfunc(tidy))], "gravity_terms"),
        Step("Accelerations", [*solved, *zip(accel, numerators, strict=True)], "accel", 2),
        Step(
            "Linearisation about upright: d(state)/dt = A (state - upright) + B effort",
            [(D0, sp.expand(determinant.subs(upright))), ("A", A), ("B", B)],
            "linearize",
            2,
        ),
    ]
    return [step for step in steps if step.equations]


def _abbreviate(value: Expr, constants: dict[Expr, tuple[Expr, Expr]]) -> Expr:
    """Bring in the constants, by solving each definition for the parameter that it replaces."""
    solutions: dict[Expr, Expr] = {}
    for name, (definition, parameter) in constants.items():
        solutions[parameter] = (name - definition.subs(parameter, 0)) / definition.diff(parameter)
    return sp.expand(value.subs(list(solutions.items()) * 2))  # one may bring another back


def _group(value: Expr, symbols: Iterable[Expr]) -> Expr:
    """Gather the terms that depend on `symbols` in the same way, and factor each coefficient."""
    groups = defaultdict(list)
    for term in sp.Add.make_args(sp.expand(value)):
        coefficient, key = term.as_independent(*symbols, as_Add=False)
        groups[key].append(coefficient)
    return sp.Add(*(_times(sp.factor(sp.Add(*terms)), key) for key, terms in groups.items()))


def _times(coefficient: Expr, key: Expr) -> Expr:
    return coefficient if key == 1 else coefficient * key  # 4 (M + m) * 1 would multiply out


def _in_order(row: Expr, accel: Expr, tidy: Expr) -> Expr:
    """Write one of Lagrange's equations with each acceleration once."""
    terms = [tidy(row.diff(a)) * a for a in accel]
    return sp.Add(*terms, tidy(row.subs(dict.fromkeys(accel, 0))))


def _split(determinant: Expr) -> tuple[Expr, Expr]:
    """Return a positive product of symbols, and the sum that it multiplies."""
    common, remainder = sp.factor_terms(sp.expand(determinant)).as_independent(sp.Add, as_Add=False)
    return common, sp.expand(remainder)


def _over(numerator: Expr, determinant: Expr, symbols: Iterable[Expr]) -> Expr:
    """Return numerator / determinant as one fraction."""
    top, bottom = sp.fraction(sp.cancel(numerator))
    scale, bottom = bottom.as_coeff_Mul()
    return _group(top / scale, symbols) / (bottom * determinant)
