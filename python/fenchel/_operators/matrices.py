"""Arrays, sparse matrices and SciPy's `LinearOperator`, as operators."""

from copy import copy
from typing import Any, TypeAlias

import numpy as np

from fenchel import _arrays
from fenchel._arrays import Floats, compressed, in_either_order, is_sparse, numbers, unlabelled
from fenchel._native import Refusal
from fenchel._node import Node, data_precision, show
from fenchel._operators.algebra import Operator
from fenchel._shapes import as_shape

# An operator, a dense or sparse matrix, or anything with `shape`, `matvec` and `rmatvec`.
OperatorLike: TypeAlias = Any


def as_operator(operator: OperatorLike) -> Operator:
    """`operator`, a matrix or a SciPy `LinearOperator`, with the algebra of an `Operator`."""
    return read_operator("operator", operator)


def read_operator(name: str, value: OperatorLike) -> Operator:
    if isinstance(value, Operator):
        return value
    if isinstance(value, Node):
        raise TypeError(f"{name}: must be an operator or a matrix, not the function {value}")
    return Foreign(name, value) if hasattr(value, "matvec") else Matrix(name, value)


class Flat(Operator):
    """A map of vectors. It also takes an array flattened, or each column of a matrix."""

    _columns = 1

    def _on_columns(self, count: int) -> Operator | None:
        if len(self.input_shape) > 1:
            return None
        wide = copy(self)
        wide._columns = count
        wide.input_shape, wide.output_shape = (
            (*self.input_shape, count),
            (*self.output_shape, count),
        )
        return wide


class Matrix(Flat):
    def __init__(self, name: str, value: Any) -> None:
        self.entries: _arrays.Matrix
        if type(value) is not np.ndarray and is_sparse(value):
            self.entries = compressed(name, value)
        else:
            if type(value) is not np.ndarray:
                value = unlabelled(name, value, finite=True)
            value = numbers(name, value, may_lack_rows=True)
            if value.ndim != 2:
                raise ValueError(f"{name}: must be a matrix, not of the shape {value.shape}")
            self.entries = in_either_order(value)
        self._precision = data_precision(value)
        rows, columns = value.shape
        self._lacks_rows = not rows
        if not columns:
            raise ValueError(f"{name}: has no entries; its shape is {value.shape}")
        self.output_shape, self.input_shape = (int(rows),), (int(columns),)

    def _arguments(self, single: bool) -> tuple[Any, ...]:
        if self._lacks_rows:
            raise Refusal(f"the matrix has no entries; its shape is {self.entries.shape}")
        return self.entries, self._columns

    def __repr__(self) -> str:
        return show(self.entries)


class Foreign(Flat):
    def __init__(self, name: str, operator: Any) -> None:
        if not hasattr(operator, "rmatvec"):
            raise TypeError(f"{name}: has no rmatvec, which applies its adjoint")
        self._name, self.operator = name, operator
        if np.dtype(getattr(operator, "dtype", None)).kind not in "biuf":
            raise TypeError(f"{name}: must be real, not {operator.dtype}")
        shape: Any = getattr(operator, "shape", ())
        if np.shape(shape) != (2,):
            raise ValueError(f"{name}: must have the shape of a matrix, not {shape}")
        self.output_shape, self.input_shape = (as_shape(name, length) for length in shape)
        self._precision = data_precision(operator)

    def _arguments(self, single: bool) -> tuple[Any, ...]:
        return (
            *self.shape,
            lambda x: self._each_column("matvec", x, self.output_shape[0]),
            lambda u: self._each_column("rmatvec", u, self.input_shape[0]),
        )

    def _each_column(self, method: str, x: Floats, length: int) -> Floats:
        name, apply = f"{self._name}.{method}", getattr(self.operator, method)
        if self._columns == 1:
            return _arrays.returned(name, apply(x), (length,), x.dtype)
        out = np.empty((length, self._columns), x.dtype)
        for j, column in enumerate(x.reshape(-1, self._columns).T):
            out[:, j] = _arrays.returned(name, apply(column.copy()), (length,), x.dtype)
        return out.ravel()

    def __repr__(self) -> str:
        return f"<{self.output_shape[0]}×{self.input_shape[0]} LinearOperator>"
