"""Norms, and the squared distance."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenchel._arrays import numbers
from fenchel._functions.expression import Atom, OfMatrix, Split
from fenchel._native import Refusal
from fenchel._operators.catalogue import Gradient
from fenchel._parameters import integer, is_integer
from fenchel._shapes import Shape, broadcasts, matches, mismatch, spread


class L1(Atom):
    """Σ weightsᵢ·|xᵢ|"""

    weights: ArrayLike

    def __init__(self, weights: ArrayLike = 1.0) -> None:
        super().__init__(weights=weights)

    def __repr__(self) -> str:
        return "L1()" if np.array_equal(self.weights, 1) else super().__repr__()


class L2(Atom):
    """‖x‖₂"""

    def __init__(self) -> None: ...


class SquaredL2(Atom):
    """½‖x − c‖²"""

    _may_lack_rows = True

    def __init__(self, c: ArrayLike = 0.0) -> None:
        super().__init__(c=c)


class LInf(Atom):
    """maxᵢ |xᵢ|"""

    def __init__(self) -> None: ...


class GroupL2(Atom):
    """Σ w_g·‖x_g‖₂ over disjoint groups g of entries, with the `weights` w, by default 1.

    `groups` is the size of consecutive groups, or lists of indices into the flattened x. With
    `axis` in its place, the norms are those of `numpy.linalg.norm(x, axis=axis)`: along one axis,
    or over several that are adjacent.
    """

    _shown = ("groups", "axis", "weights")

    def __init__(
        self,
        groups: int | Sequence[ArrayLike] | None = None,
        *,
        axis: int | tuple[int, ...] | None = None,
        weights: ArrayLike | None = None,
    ) -> None:
        if (groups is None) == (axis is None):
            raise TypeError("groups: give either groups or axis")
        self.groups = None if groups is None else _read_groups(groups)
        given = () if axis is None else axis if isinstance(axis, tuple) and axis else (axis,)
        self._axes = tuple(integer("axis", each, least=-64, most=63) for each in given)
        self.axis = self._axes[0] if len(self._axes) == 1 else self._axes or None
        self.weights = None if weights is None else self._values("weights", weights)

    def _check(self, shape: Shape) -> None:
        for axis in self._axes:
            if not -len(shape) <= axis < len(shape):
                raise Refusal(f"axis: the shape {shape} has no axis {axis}")
        if (np.diff(self._sorted_axes(shape)) != 1).any():
            raise Refusal(f"axis: {self.axis} are not adjacent axes of the shape {shape}")
        if isinstance(self.groups, int) and prod(shape) % self.groups:
            raise Refusal(
                f"groups: the shape {shape} is no whole number of groups of {self.groups}"
            )
        given, norms = np.shape(self.weights), self._norms(shape)  # type: ignore[arg-type]
        if not (broadcasts(given, norms) or matches(given, norms)):
            raise Refusal(f"weights: have the shape {given}, but the groups have {norms}")

    def _sorted_axes(self, shape: Shape) -> list[int]:
        return sorted(axis % len(shape) for axis in self._axes)

    def _norms(self, shape: Shape) -> Shape:
        """The shape of the array of the groups' norms."""
        if self.groups is None:
            return tuple(np.delete(shape, self._axes).tolist())
        return (prod(shape) // self.groups if isinstance(self.groups, int) else len(self.groups),)

    def _arguments(self, shape: Shape, single: bool) -> tuple[Any, ...]:
        weights = 1.0 if self.weights is None else spread(self.weights, self._norms(shape))
        if self.axis is None:
            return shape, None, self.groups, weights
        first = self._sorted_axes(shape)[0]
        end = first + len(self._axes)
        return (*shape[:first], prod(shape[first:end]), *shape[end:]), first, weights


def _read_groups(groups: Any) -> int | list[tuple[int, ...]]:
    if is_integer(groups):
        return integer("groups", groups, least=1)
    if not np.iterable(groups):
        raise TypeError(f"groups: must be a size or lists of indices, not {groups!r}")
    read = [numbers(f"groups[{g}]", group) for g, group in enumerate(groups)]
    for g, group in enumerate(read):
        if group.ndim != 1 or group.dtype.kind not in "iu" or group.min() < 0:
            raise ValueError(f"groups[{g}]: must be a list of indices from 0, not {group}")
    return [tuple(group.tolist()) for group in read]


class SortedL1(Atom):
    """Σ weightsᵢ·|x|₍ᵢ₎, where |x|₍₁₎ ≥ |x|₍₂₎ ≥ … and the weights do not increase (SLOPE)."""

    def __init__(self, weights: ArrayLike) -> None:
        super().__init__(weights=weights)

    def _check(self, shape: Shape) -> None:
        if self._hint is not None and not matches(self._hint, shape):
            raise mismatch(self._hint, shape)

    def _arguments(self, shape: Shape, single: bool) -> tuple[Any, ...]:
        return *super()._arguments(shape, single), prod(shape)


class Nuclear(OfMatrix):
    """The sum of a matrix's singular values."""

    def __init__(self) -> None: ...


class TotalVariation(Atom):
    """Σ|xᵢ₊₁ − xᵢ| of a vector, with an exact prox in linear time.

    Of an array with several axes it is the isotropic `GroupL2(axis=0) @ Gradient(x.shape)`.
    """

    def __init__(self) -> None: ...

    def _split(self, shape: Shape) -> Split | None:
        is_line = sum(length > 1 for length in shape) <= 1
        return None if is_line else Split(GroupL2(axis=0), Gradient(shape))
