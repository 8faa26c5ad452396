"""Losses. Each is a sum over its argument's entries or rows, never a mean."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenchel._arrays import numbers
from fenchel._functions.expression import Atom, OfMatrix, Split
from fenchel._operators.matrices import OperatorLike, read_operator
from fenchel._shapes import Shape, broadcasts, matches, mismatch, spread


class Equations(Atom):
    """An atom of Ax and b. With a matrix A, a b of k columns makes x a matrix of k columns."""

    _shown = ("A", "b")

    def __init__(self, A: OperatorLike, b: ArrayLike) -> None:
        self.b = self._values("b", b)
        given = self.b.shape if isinstance(self.b, np.ndarray) else None
        self.A = read_operator("A", A)._giving(given)
        self._contain(self.A)
        if given and not matches(given, self.A.output_shape):
            raise ValueError(
                f"b: has the shape {given}, but A gives the shape {self.A.output_shape}"
            )
        self._hint = self.A.input_shape

    def _check(self, shape: Shape) -> None:
        rows = self.A._fitted(shape).shape[0]
        if isinstance(self.b, np.ndarray) and rows != self.b.size:
            raise mismatch(self._hint, shape)


class LeastSquares(Equations):
    """½‖Ax − b‖², for a matrix or an operator A. If b is a matrix, so is x."""

    _may_lack_rows = True

    def _split(self, shape: Shape) -> Split:
        return Split(Residual(self.b), self.A._fitted(shape))


class Residual(Atom):
    """½‖z − b‖², for a b that is known to fit."""

    _shown = ("b",)

    def __init__(self, b: ArrayLike) -> None:
        self.b = b


class Quadratic(Atom):
    """½xᵀPx + qᵀx, for a symmetric matrix or operator P. It is convex if P is semidefinite."""

    _shown = ("P", "q")

    def __init__(self, P: OperatorLike, q: ArrayLike = 0.0) -> None:
        self.q = self._values("q", q)
        given = np.shape(self.q)
        self.P = read_operator("P", P)._giving(given)
        self._contain(self.P)
        if self.P.shape[0] != self.P.shape[1]:
            raise ValueError(f"P: must be square, not of the shape {self.P.shape}")
        if not (broadcasts(given, self.P.input_shape) or matches(given, self.P.input_shape)):
            raise ValueError(
                f"q: has the shape {given}, but P takes the shape {self.P.input_shape}"
            )
        self._hint = max(self.P.input_shape, given, key=len)

    def _check(self, shape: Shape) -> None:
        if self.P._fitted(shape).shape != self.P.shape and np.ndim(self.q):
            raise mismatch(self._hint, shape)

    def _arguments(self, shape: Shape, single: bool) -> tuple[Any, ...]:
        operator = self.P._fitted(shape)
        return operator._build(single), spread(self.q, operator.input_shape)


class Linear(Atom):
    """cᵀx. It alone may be negated or subtracted."""

    _is_odd = True

    def __init__(self, c: ArrayLike) -> None:
        super().__init__(c=c)


class Huber(Atom):
    """Σ h(xᵢ), with h(t) = ½t² for |t| ≤ delta and delta·(|t| − delta/2) beyond."""

    def __init__(self, delta: ArrayLike = 1.0) -> None:
        super().__init__(delta=delta)


class Logistic(Atom):
    """Σ ln(1 + exp(−labelsᵢ·xᵢ)), for labels of ±1."""

    _may_lack_rows = True

    def __init__(self, labels: ArrayLike) -> None:
        super().__init__(labels=labels)


class Multinomial(Atom):
    """Σᵢ ln Σⱼ exp(xᵢⱼ) − x[i, labelsᵢ], for scores of shape (n, k) and labels from 0 to k − 1."""

    _shown = ("labels",)

    def __init__(self, labels: ArrayLike) -> None:
        given = numbers("labels", labels, may_lack_rows=True)
        if given.ndim != 1:
            raise ValueError(f"labels: must have one dimension, not the shape {given.shape}")
        wrong = np.flatnonzero(~((given >= 0) & (given < 2**31) & (given == np.floor(given))))
        if wrong.size:
            raise ValueError(f"labels: entry {wrong[0]} is {given[wrong[0]]}, not a class from 0")
        self.labels = given.astype(np.uintp)
        self._lacks_rows = not given.size
        self._classes = int(self.labels.max(initial=0)) + 1
        self._hint = (len(given), max(self._classes, 2))

    def _check(self, shape: Shape) -> None:
        if len(shape) != 2 or shape[0] != len(self.labels) or shape[1] < self._classes:
            raise mismatch(self._hint, shape)

    def _arguments(self, shape: Shape, single: bool) -> tuple[Any, ...]:
        return self.labels, shape[1]


class Hinge(Atom):
    """Σ max(0, 1 − labelsᵢ·xᵢ), for labels of ±1."""

    _may_lack_rows = True

    def __init__(self, labels: ArrayLike) -> None:
        super().__init__(labels=labels)


class SquaredHinge(Atom):
    """Σ max(0, 1 − labelsᵢ·xᵢ)², for labels of ±1."""

    _may_lack_rows = True

    def __init__(self, labels: ArrayLike) -> None:
        super().__init__(labels=labels)


class Quantile(Atom):
    """Σ max(quantile·xᵢ, (quantile − 1)·xᵢ): the pinball loss of residuals x = y − prediction."""

    def __init__(self, quantile: ArrayLike = 0.5) -> None:
        super().__init__(quantile=quantile)


class Poisson(Atom):
    """Σ xᵢ − countsᵢ·ln xᵢ on x ≥ 0: the negative log-likelihood of the means x."""

    _may_lack_rows = True

    def __init__(self, counts: ArrayLike) -> None:
        super().__init__(counts=counts)


class LogBarrier(Atom):
    """−Σ ln xᵢ on x > 0."""

    def __init__(self) -> None: ...


class Entropy(Atom):
    """Σ xᵢ·ln xᵢ on x ≥ 0."""

    def __init__(self) -> None: ...


class LogDet(OfMatrix):
    """−ln det X on symmetric positive definite matrices."""

    _is_square = True

    def __init__(self) -> None: ...
