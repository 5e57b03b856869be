"""The starts of files for `polestep check`. Each has right equations, for a test to wrap."""

CART = """
import numpy as np
from numpy import sin, cos
M, m, l, g = 1.3, 0.25, 0.45, 9.81
"""
# The body of a function that has th, w and F, and goes on to use ax and aw.
CART_BODY = """
    ax = (F + m * sin(th) * (l * w * w - g * cos(th))) / (M + m * sin(th) ** 2)
    aw = (g * sin(th) - ax * cos(th)) / l
"""
CART_MACHINE = "M + m = 1.55 kg, m lg = 0.1125 kg·m, I + m lg² = 0.0506"
ARM = """
import numpy as np
from numpy import sin, cos
m1, m2, l1, l2, g = 0.9, 0.6, 0.7, 0.5, 9.81
def mass(q):
    k, d = m2 * l1 * l2 * cos(q[1]), m2 * l2**2
    return np.array([[(m1 + m2) * l1**2 + d + 2 * k, d + k], [d + k, d]])
def coriolis(q, dq):
    h = m2 * l1 * l2 * sin(q[1])
    return np.array([-h * dq[1] * (2 * dq[0] + dq[1]), h * dq[0] ** 2])
def gravity(q):
    tip = m2 * g * l2 * cos(q[0] + q[1])
    return np.array([(m1 + m2) * g * l1 * cos(q[0]) + tip, tip])
"""
ARM_MACHINE = "a = 0.735, b = 0.21 and d = 0.15 kg·m²; g1 = 10.3 and g2 = 2.943 N·m"
# With the sizes of the shipped acrobot, and without its friction.
ACROBOT = """
import numpy as np
from numpy import sin, cos
m1, m2, l1, r1, r2, I1, I2, g = 0.52346, 0.62557, 0.2, 0.2, 0.25569, 0.031887, 0.05087, 9.81
def mass(q):
    k = m2 * l1 * r2 * cos(q[1])
    return np.array([[I1 + I2 + m2 * l1**2 + 2 * k, I2 + k], [I2 + k, I2]])
def coriolis(q, dq):
    h = m2 * l1 * r2 * sin(q[1])
    return np.array([-h * dq[1] * (2 * dq[0] + dq[1]), h * dq[0] ** 2])
def gravity(q):
    tip = m2 * g * r2 * sin(q[0] + q[1])
    return np.array([(m1 * r1 + m2 * l1) * g * sin(q[0]) + tip, tip])
"""
FURUTA = """
import numpy as np
J, m, r, l, g = 0.002, 0.05, 0.15, 0.12, 9.81
def rhs(t, y, tau):
    _, p, u, w = y
    s, c = np.sin(p), np.cos(p)
    M = [[J + m * r * r + m * l * l * s * s, -m * r * l * c], [-m * r * l * c, m * l * l]]
    first = tau - 2 * m * l * l * s * c * u * w - m * r * l * s * w * w
    return [u, w, *np.linalg.solve(M, [first, m * l * l * s * c * u * u + m * g * l * s])]
"""


def cart(header="def rhs(t, y, F):", before="", result="[v, ax, w, aw]"):
    """Return a cart-pole with one function, which has the lines `before` its equations."""
    return f"{CART}{header}\n    x, v, th, w = y\n    {before}{CART_BODY}    return {result}\n"


def solved(header="def rhs(t, y, tau):", before="", forces="tau"):
    """Return a function to follow ARM or ACROBOT."""
    return (
        f"{header}\n    q, dq = y[:2], y[2:]\n    {before}\n"
        f"    return [*dq, *np.linalg.solve(mass(q), {forces} - coriolis(q, dq) - gravity(q))]\n"
    )


def edited(source, *changes):
    """Replace each old text, which must occur once, with the new one that follows it."""
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert source.count(old) == 1, old
        source = source.replace(old, new)
    return source
