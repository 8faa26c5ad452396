"""The tests that every function and operator of the catalogue passes, for your own."""

from math import prod

import numpy as np

from fenchel import _native
from fenchel._functions.expression import Expression, read_function
from fenchel._functions.lowering import Lowered, infer_shape, lower
from fenchel._operators.catalogue import ShapeLike
from fenchel._operators.matrices import OperatorLike, read_operator
from fenchel._parameters import integer, real
from fenchel._shapes import as_shape

__all__ = ["check_function", "check_operator"]


def check_function(
    function: Expression, shape: ShapeLike | None = None, *, tol: float = 1e-6, seed: int = 0
) -> None:
    """Tests whatever the function offers on random arguments of `shape`, at several scales.

    The prox must meet its definition and, if the function is convex, be firmly nonexpansive and
    obey Moreau's identity. The gradient must fit the value and its Lipschitz constant. A failure
    raises `AssertionError`. The relative tolerance `tol` suits a prox that iterates; a closed form
    meets 1e-10. `seed` fixes the arguments.
    """
    terms = read_function("function", function)._terms
    settled = infer_shape(terms) if shape is None else as_shape("shape", shape)
    if settled is None:
        raise ValueError("shape: is needed, since the function does not fix it")
    whole = function._built(np.empty(settled))
    parts = [Lowered(whole, None, settled)]
    if whole.calls_python:
        # A prox that the caller did not give would only put the solvers to the test.
        parts = lower(terms, settled, single=False)
    for built, _, given in parts:
        _native.check_function(built, prod(given), integer("seed", seed), real("tol", tol))


def check_operator(operator: OperatorLike, *, seed: int = 0) -> None:
    """Tests linearity, the adjoint, and what the operator says of its norm and its structure.

    A failure raises `AssertionError`. `seed` fixes the random arguments.
    """
    built = read_operator("operator", operator)._built(single=False)
    _native.check_operator(built, integer("seed", seed))
