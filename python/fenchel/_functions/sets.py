"""Indicators of sets: zero inside, infinite outside. Their prox is the projection."""

from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenchel._functions.expression import Atom, OfMatrix, Parametric
from fenchel._functions.losses import Equations
from fenchel._parameters import integer, real
from fenchel._shapes import Shape, spread


class Box(Atom):
    """The set lower ≤ x ≤ upper. A bound may be infinite, or None for no bound."""

    def __init__(self, lower: ArrayLike | None = None, upper: ArrayLike | None = None) -> None:
        super().__init__(
            lower=-np.inf if lower is None else lower, upper=np.inf if upper is None else upper
        )


class NonNegative(Atom):
    """The set x ≥ 0."""

    def __init__(self) -> None: ...


class L1Ball(Parametric):
    """The set ‖x‖₁ ≤ radius."""

    def __init__(self, radius: float = 1.0) -> None:
        super().__init__(radius=real("radius", radius))


class L2Ball(Parametric):
    """The set ‖x‖₂ ≤ radius."""

    def __init__(self, radius: float = 1.0) -> None:
        super().__init__(radius=real("radius", radius))


class Simplex(Parametric):
    """The set x ≥ 0, Σxᵢ = radius."""

    def __init__(self, radius: float = 1.0) -> None:
        super().__init__(radius=real("radius", radius))


class HalfSpace(Atom):
    """The set aᵀx ≤ b."""

    def __init__(self, a: ArrayLike, b: float) -> None:
        self.b = real("b", b)
        super().__init__(a=a)
        self._shown = ("a", "b")

    def _arguments(self, shape: Shape, single: bool) -> tuple[Any, ...]:
        return super()._arguments(shape, single)[0], prod(shape), self.b


class Affine(Equations):
    """The set Ax = b, for a matrix or an operator A."""

    def _arguments(self, shape: Shape, single: bool) -> tuple[Any, ...]:
        operator = self.A._fitted(shape)
        return operator._build(single), spread(self.b, operator.output_shape)


class SecondOrderCone(Atom):
    """The set x[0] ≥ ‖x[1:]‖₂."""

    def __init__(self) -> None: ...


class PsdCone(OfMatrix):
    """The set of symmetric positive semidefinite matrices."""

    _is_square = True

    def __init__(self) -> None: ...


class SparsityAtMost(Parametric):
    """The set of arrays with at most k entries other than zero. It is not convex."""

    def __init__(self, k: int) -> None:
        super().__init__(k=integer("k", k))


class RankAtMost(OfMatrix):
    """The set of matrices of rank at most k. It is not convex."""

    _shown = ("k",)

    def __init__(self, k: int) -> None:
        self.k = integer("k", k)
