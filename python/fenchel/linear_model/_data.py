"""Reads arguments as scikit-learn does, into the layouts that the extension borrows."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_array

from fenchel._arrays import (
    FLOATS,
    Compressed,
    Indices,
    Matrix,
    Vector,
    compressed,
    contiguous,
    float_type,
    in_either_order,
    unlabelled,
)
from fenchel._parameters import naming


def is_unlabelled(X: object) -> bool:
    """Whether X is of a type that cannot carry feature names."""
    return isinstance(X, np.ndarray) or bool(sp.issparse(X))


def as_matrix(X: Any) -> Matrix:
    """X in single precision if it is so already, and otherwise in double."""
    if sp.issparse(X):
        return compressed("X", X)
    if type(X) is not np.ndarray:
        if hasattr(X, "sparse") and X.ndim == 2 and X.size:  # a frame of sparse columns
            return compressed("X", X.sparse.to_coo())
        X = unlabelled("X", X, finite=True)
    if not (type(X) is np.ndarray and X.ndim == 2 and X.size and X.dtype in FLOATS):
        X = _numbers("X", X, dtype=_precision(X), ensure_2d=True)
    return in_either_order(X)


def take_rows(X: Matrix, rows: Indices) -> Any:
    """Some rows of a matrix, as a NumPy or SciPy array."""
    if isinstance(X, Compressed):
        kind = sp.csr_array if X.by_rows else sp.csc_array
        return kind((X.values, X.indices, X.offsets), shape=X.shape)[rows]
    return X[rows]


def as_doubles(name: str, values: Any) -> Vector:
    """Contiguous doubles with at least one dimension."""
    if type(values) is not np.ndarray:
        values = unlabelled(name, values, finite=name == "y")
    if not (type(values) is np.ndarray and values.dtype.kind in "biuf"):
        values = _numbers(name, [values] if np.isscalar(values) else values, dtype=np.float64)
    return contiguous(values, np.float64)


def as_vector(name: str, values: Any) -> Vector:
    vector = as_doubles(name, values)
    if vector.ndim != 1:
        raise ValueError(f"{name}: must have one dimension, not the shape {vector.shape}")
    return vector


def some_values(name: str, values: Any) -> Vector:
    vector = as_vector(name, values)
    if not len(vector):
        raise ValueError(f"{name}: is empty")
    return vector


def _precision(X: Any) -> Any:
    """The type to convert to. For lists, the types for scikit-learn to choose from."""
    if not is_unlabelled(X):
        return FLOATS
    return float_type(X)


def _numbers(name: str, values: Any, dtype: Any, ensure_2d: bool = False) -> Any:
    with naming(name):
        return check_array(values, dtype=dtype, ensure_2d=ensure_2d, ensure_all_finite=False)
