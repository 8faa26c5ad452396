"""What the extension is asked to solve. It reads these fields by name."""

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from fenchel._arrays import Matrix, Vector
from fenchel._parameters import naming
from fenchel.linear_model._data import as_vector


class Objective(NamedTuple):
    loss: Literal["squared", "logistic"]
    # The strength is the lasso's alpha, Ridge's alpha or C.
    scale: Literal["per-sample", "summed", "inverse"]
    strength: float
    l1_ratio: float


class Dataset(NamedTuple):
    x: Matrix
    y: Vector
    weights: Vector | None


class Options(NamedTuple):
    fit_intercept: bool
    standardize: bool
    positive: bool
    penalty_weights: Vector | None
    start: tuple[Vector, float] | None
    solver: str
    tol: float
    max_iter: int | None
    time_limit: float | None
    threads: int | None
    seed: int


def sample_weights(sample_weight: Any, rows: int) -> Vector | None:
    """A number stands for that weight on every row."""
    if sample_weight is None:
        return None
    weights = as_vector("sample_weight", sample_weight)
    if np.isscalar(sample_weight):
        return np.full(rows, weights[0])
    check_length("sample_weight", weights, rows)
    return weights


def check_length(name: str, values: NDArray[Any], rows: int) -> None:
    if len(values) != rows:
        raise ValueError(f"{name}: has {len(values)} entries, but X has {rows} rows")


def require_target(y: Any) -> Any:
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    return y


def single_target(y: Any) -> NDArray[Any]:
    """y as a vector of any type. A single column is accepted with a warning, as in scikit-learn."""
    require_target(y)
    with naming("y"):
        vector: NDArray[Any] = column_or_1d(y, warn=True)
    return vector
