"""Puts the caller's arrays in the layouts that the extension borrows.

Arrays already in such a layout are passed on unread: the extension checks the values, in a pass
that it makes anyway. Nothing here writes to the caller's data, or imports SciPy.
"""

import sys
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fenchel import _frames
from fenchel._parameters import naming

Floats = NDArray[np.floating[Any]]
Vector = NDArray[np.float64]
Indices = NDArray[np.uintp]

FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


class Compressed(NamedTuple):
    """The parts of a CSR or CSC matrix."""

    values: Floats
    indices: NDArray[np.signedinteger[Any]]
    offsets: NDArray[np.signedinteger[Any]]
    shape: tuple[int, int]
    by_rows: bool

    @property
    def dtype(self) -> np.dtype[np.floating[Any]]:
        return self.values.dtype


Matrix = Floats | Compressed


def is_sparse(value: object) -> bool:
    # Whoever holds a sparse matrix has imported its module.
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def numbers(name: str, value: Any, *, may_lack_rows: bool = False) -> NDArray[Any]:
    """An array of booleans, integers or floats, in whatever layout it has."""
    if type(value) is not np.ndarray:
        if is_sparse(value):
            raise TypeError(f"{name}: must be a dense array, not a sparse one")
        value = unlabelled(name, value)
        with naming(name):
            value = np.asarray(value)
    array: NDArray[Any] = value
    if array.dtype.kind == "O" and all(isinstance(entry, Real | np.bool_) for entry in array.flat):
        array = array.astype(np.float64)
    if array.dtype.kind not in "biuf":
        found = type(array.item()).__name__ if array.ndim == 0 else f"an array of {array.dtype}"
        raise TypeError(f"{name}: must be real numbers, not {found}")
    if not (array.size or (may_lack_rows and all(array.shape[1:]))):
        raise ValueError(f"{name}: has no entries; its shape is {array.shape}")
    return array


def floats(name: str, value: Any) -> Floats:
    """Row-major floats: single if they are so already, and otherwise double."""
    if type(value) is np.ndarray and value.dtype in FLOATS and value.flags.carray and value.size:
        return value
    array = numbers(name, value)
    return contiguous(array, float_type(array))


def per_axis(name: str, value: Any, axes: int) -> tuple[float, ...]:
    """One number for all of so many axes, or one for each."""
    given = numbers(name, value)
    return tuple(map(float, [given] * axes if given.ndim == 0 else given.ravel()))


def unlabelled(name: str, value: Any, *, finite: bool = False) -> Any:
    """The numbers of a frame or a series, and anything else as it is, unless it is masked.

    The extension knows no names, so a frame that must be `finite` is checked here.
    """
    with naming(name):
        is_frame = _frames.is_frame(value)
        if is_frame or _frames.is_series(value):
            array = _frames.to_array(value)
            if finite and is_frame:
                _frames.refuse_nonfinite(value, array)
            return array
    if hasattr(value, "mask") and np.ma.is_masked(value):
        place = np.argwhere(np.ma.getmaskarray(value))[0].tolist()
        raise ValueError(f"{name}: the entry at {place} is masked; fill it in or drop its row")
    return value


def float_type(array: Any) -> Any:
    return np.float32 if array.dtype.type is np.float32 else np.float64


def contiguous(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    values = np.asarray(values, dtype, order="C")
    return values if values.flags.aligned else values.copy()


def in_either_order(array: NDArray[Any]) -> Floats:
    """As `floats`, but column-major ones are not copied either."""
    matrix = np.asarray(array, float_type(array))
    flags = matrix.flags
    borrowable = flags.aligned and (flags.c_contiguous or flags.f_contiguous)
    return matrix if borrowable else matrix.copy(order="K")


def compressed(name: str, matrix: Any) -> Compressed:
    # SciPy's astype would sort the caller's matrix and sum its duplicates, in place.
    if matrix.ndim != 2 or matrix.dtype.kind not in "biuf":
        raise ValueError(
            f"{name}: must be a matrix of real numbers, not {matrix.ndim}-D {matrix.dtype}"
        )
    if matrix.format not in ("csr", "csc"):
        matrix = matrix.tocsc()
    index = np.int32 if matrix.indices.itemsize == matrix.indptr.itemsize == 4 else np.int64
    stored = matrix.indptr[-1]
    return Compressed(
        contiguous(matrix.data[:stored], float_type(matrix)),
        contiguous(matrix.indices[:stored], index),
        contiguous(matrix.indptr, index),
        matrix.shape,
        matrix.format == "csr",
    )


def returned(name: str, value: Any, shape: tuple[int, ...], dtype: Any) -> Floats:
    """What the caller's code returned, as a flat array for the extension."""
    if type(value) is np.ndarray and value.shape == shape and value.dtype == dtype:
        if value.flags.carray:
            return value.reshape(-1)
    elif not shape and isinstance(value, float):
        return np.array([value], dtype)
    array = numbers(f"the result of {name}", value)
    if array.shape != shape and not (array.size == 1 and set(shape) <= {1}):
        expected = f"the shape {shape}" if shape else "one number"
        raise ValueError(f"{name}: must return {expected}, not the shape {array.shape}")
    return contiguous(array, dtype).reshape(-1)
