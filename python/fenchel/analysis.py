"""Measurements of functions and operators."""

from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import floats
from fenchel._functions.expression import Expression, read_function
from fenchel._operators.matrices import OperatorLike, read_operator
from fenchel._parameters import integer

__all__ = ["check_adjoint", "check_gradient", "operator_norm"]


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
