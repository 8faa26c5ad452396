"""Puts the caller's arrays in the layouts that the extension borrows.

Arrays already in such a layout are passed on unread: the extension checks the values, in a pass
that it makes anyway. Nothing here writes to the caller's data.
"""

from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.utils import check_array

from fenchel._parameters import naming

Floats = NDArray[np.floating[Any]]
Vector = NDArray[np.float64]
Indices = NDArray[np.uintp]

_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))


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


def is_unlabelled(X: object) -> bool:
    """Whether X is of a type that cannot carry feature names."""
    return isinstance(X, np.ndarray) or bool(sp.issparse(X))


def as_matrix(X: Any) -> Matrix:
    """X in single precision if it is so already, and otherwise in double."""
    if sp.issparse(X):
        return _compressed(X)
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in _FLOATS):
        X = _numbers("X", X, dtype=_precision(X), ensure_2d=True, accept_sparse=True)
        if sp.issparse(X):  # a frame of sparse columns
            return _compressed(X)
    borrowable = X.flags.aligned and (X.flags.c_contiguous or X.flags.f_contiguous)
    matrix: Floats = X if borrowable else X.copy(order="K")
    return matrix


def take_rows(X: Matrix, rows: Indices) -> Any:
    """Some rows of a matrix, as a NumPy or SciPy array."""
    if isinstance(X, Compressed):
        kind = sp.csr_array if X.by_rows else sp.csc_array
        return kind((X.values, X.indices, X.offsets), shape=X.shape)[rows]
    return X[rows]


def as_doubles(name: str, values: Any) -> Vector:
    """Contiguous doubles with at least one dimension."""
    if not (type(values) is np.ndarray and values.dtype.kind in "biuf"):
        values = _numbers(name, [values] if np.isscalar(values) else values, dtype=np.float64)
    return _flat(values, np.float64)


def as_vector(name: str, values: Any) -> Vector:
    vector = as_doubles(name, values)
    if vector.ndim != 1:
        raise ValueError(f"{name}: must have one dimension, not the shape {vector.shape}")
    return vector


def _compressed(X: Any) -> Compressed:
    # SciPy's astype would sort the caller's matrix and sum its duplicates, in place.
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise ValueError(f"X: must be a matrix of real numbers, not {X.ndim}-D {X.dtype}")
    if X.format not in ("csr", "csc"):
        X = X.tocsc()
    index = np.int32 if X.indices.itemsize == X.indptr.itemsize == 4 else np.int64
    stored = X.indptr[-1]
    return Compressed(
        _flat(X.data[:stored], _precision(X)),
        _flat(X.indices[:stored], index),
        _flat(X.indptr, index),
        X.shape,
        X.format == "csr",
    )


def _precision(X: Any) -> Any:
    """The type to convert to. For frames and lists, the types for scikit-learn to choose from."""
    if not is_unlabelled(X):
        return _FLOATS
    return np.float32 if X.dtype.type is np.float32 else np.float64


def _flat(values: NDArray[Any], dtype: Any) -> NDArray[Any]:
    values = np.ascontiguousarray(values, dtype)
    return values if values.flags.aligned else values.copy()


def _numbers(name: str, values: Any, dtype: Any, ensure_2d: bool = False, **rules: bool) -> Any:
    if np.ma.is_masked(values):
        place = np.argwhere(np.ma.getmaskarray(values))[0].tolist()
        raise ValueError(f"{name}: the entry at {place} is masked; fill it in or drop its row")
    with naming(name):
        return check_array(
            values, dtype=dtype, ensure_2d=ensure_2d, ensure_all_finite=False, **rules
        )
