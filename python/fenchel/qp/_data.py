"""Puts a program's data in the layouts that the extension borrows, and checks."""

from typing import Any

import numpy as np

from fenchel._arrays import (
    FLOATS,
    Compressed,
    Matrix,
    Vector,
    compressed,
    contiguous,
    in_either_order,
    is_sparse,
    numbers,
)


def matrix(name: str, value: Any) -> Matrix:
    if _is_plain(value, 2):
        return value  # type: ignore[no-any-return]
    if is_sparse(value):
        return compressed(name, value)
    array = _numbers(name, value)
    if array.ndim != 2:
        raise ValueError(f"{name}: must be a matrix, not of shape {array.shape}")
    return in_either_order(array)


def zeros(rows: int, columns: int) -> Matrix:
    offsets = np.zeros(rows + 1, np.int32)
    return Compressed(np.zeros(0), offsets[:0], offsets, (rows, columns), True)


def vector(name: str, value: Any, length: int | None = None) -> Vector:
    """One number stands for `length` of them."""
    if _is_plain(value, 1):
        return value  # type: ignore[no-any-return]
    array = _numbers(name, value)
    if array.ndim == 0 and length is not None:
        return np.full(length, array, np.float64)
    if array.ndim != 1:
        if array.ndim != 2 or 1 not in array.shape:
            raise ValueError(f"{name}: must be a vector, not of shape {array.shape}")
        array = array.ravel()
    return contiguous(array, np.float64)


def _is_plain(value: Any, axes: int) -> bool:
    """The usual array skips the conversions, which are a good part of a small program's time."""
    is_doubles = type(value) is np.ndarray and value.dtype == FLOATS[0]
    return is_doubles and value.ndim == axes and value.flags.carray


def _numbers(name: str, value: Any) -> Any:
    """A program may have no rows."""
    is_empty = (
        value.size == 0 if isinstance(value, np.ndarray) else type(value) is list and not value
    )
    return np.zeros(np.shape(value)) if is_empty else numbers(name, value)
