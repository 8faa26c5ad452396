"""Measurements of functions and operators, and the limits of working in parallel."""

from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import floats
from fenchel._functions.expression import Expression, read_function
from fenchel._operators.matrices import OperatorLike, read_operator
from fenchel._parameters import integer, real

__all__ = [
    "amdahl",
    "check_adjoint",
    "check_gradient",
    "coordinate_damping",
    "delay_step_limit",
    "operator_norm",
]


def operator_norm(operator: OperatorLike) -> float:
    """The largest singular value ‖L‖₂, from above and within about half a percent."""
    return _native.operator_norm(read_operator("operator", operator)._built(single=False))


def check_adjoint(operator: OperatorLike, *, seed: int = 0) -> float:
    """The relative error in uᵀ(Lx) = (Lᵀu)ᵀx for random x and u."""
    built = read_operator("operator", operator)._built(single=False)
    return _native.check_adjoint(built, integer("seed", seed))


def check_gradient(function: Expression, x: ArrayLike, *, seed: int = 0) -> float:
    """The relative error of the gradient at x, against finite differences of the value."""
    point = floats("x", x).astype(float, copy=False)
    built = read_function("function", function)._built(point)
    return _native.check_gradient(built, point, integer("seed", seed))


def amdahl(serial: float, cores: float) -> float:
    """The speed-up on so many `cores` of work of which the share `serial` runs on one."""
    return _native.amdahl(real("serial", serial), real("cores", cores))


def coordinate_damping(p: int, tau: int, omega: float) -> float:
    """β = 1 + (ω − 1)(τ − 1)/(p − 1), by which steps shrink when `tau` of `p` blocks move at once.

    No row of the matrix may touch more than `omega` blocks.
    """
    return _native.coordinate_damping(integer("p", p), integer("tau", tau), real("omega", omega))


def delay_step_limit(delay: float) -> float:
    """The largest stable step times L, if each gradient is `delay` steps old: 2 sin(π/(4τ + 2))."""
    return _native.delay_step_limit(real("delay", delay))
