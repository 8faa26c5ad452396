"""Least squares that selects whole groups of features."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fenchel._parameters import integer, is_integer
from fenchel.linear_model._one_strength import AtOneStrength
from fenchel.linear_model._regression import LeastSquares
from fenchel.linear_model._regression_cv import LeastSquaresCV
from fenchel.linear_model._request import Penalty
from fenchel.linear_model._task import Task


@dataclass(repr=False, eq=False)
class _Grouped(LeastSquares):
    groups: int | Sequence[ArrayLike] = 1

    def _penalty(self, task: Task, l1_ratio: float) -> Penalty:
        return Penalty("groups", l1_ratio, groups=group_numbers(self.groups, task.columns))


@dataclass(repr=False, eq=False)
class GroupLasso(_Grouped, AtOneStrength):
    """Minimizes ``|y - Xw - b|^2 / 2n + alpha sum_g ((1 - l1_ratio) |w_g| + l1_ratio |w_g|_1)``.

    `groups` is the size of consecutive groups, or disjoint lists of columns; a column in no group
    is not penalized. An `l1_ratio` above 0 also selects within groups. `penalty_weights` has an
    entry for each group, or else for each feature. The rest is as in `Lasso`.
    """

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.0


@dataclass(repr=False, eq=False)
class GroupLassoCV(_Grouped, LeastSquaresCV):
    """`GroupLasso` on these `groups`, with alpha and `l1_ratio` chosen as in `ElasticNetCV`."""

    _: KW_ONLY
    l1_ratio: ArrayLike = 0.0


def group_numbers(groups: Any, columns: int) -> NDArray[np.int64]:
    """Each column's group, or -1 for none."""
    if is_integer(groups):
        size = integer("groups", groups, least=1)
        if columns % size:
            raise ValueError(f"groups: {columns} columns are no whole number of groups of {size}")
        return np.arange(columns, dtype=np.int64) // size

    sizes, members = _members(groups)
    if members.min() < 0 or members.max() >= columns:
        outside = members[(members < 0) | (members >= columns)][0]
        raise ValueError(f"groups: names column {outside}, but X has columns 0 to {columns - 1}")
    numbers = np.full(columns, -1, np.int64)
    numbers[members] = np.repeat(np.arange(len(sizes)), sizes)
    if np.count_nonzero(numbers >= 0) < len(members):
        repeated = np.bincount(members.astype(np.intp)).argmax()
        raise ValueError(f"groups: must not overlap, but column {repeated} is named more than once")
    return numbers


def _members(groups: Any) -> tuple[list[int], NDArray[Any]]:
    """The groups' sizes, and their columns one group after another."""
    expected = "groups: must be a size, or lists of column numbers"
    try:
        lists = [group if isinstance(group, np.ndarray) else list(group) for group in groups]
        sizes, members = [len(group) for group in lists], np.concatenate(lists)
    except (TypeError, ValueError):
        raise TypeError(expected) from None
    if 0 in sizes:
        raise ValueError(f"groups: group {sizes.index(0)} is empty")
    if members.ndim != 1 or members.dtype.kind not in "iu":
        raise TypeError(expected)
    return sizes, members
