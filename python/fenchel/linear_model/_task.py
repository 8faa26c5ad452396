"""Reads what a model is to learn: its targets, weights and offsets."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from fenchel import _frames
from fenchel._arrays import Matrix, Vector, unlabelled
from fenchel._parameters import naming
from fenchel.linear_model._data import as_doubles, as_vector
from fenchel.linear_model._request import Dataset
from fenchel.linear_model._site import ALONE, Site


class Task(NamedTuple):
    data: Dataset
    # As splitters and scorers see them: labels not encoded, and no class weights.
    y: NDArray[Any]
    sample_weight: Vector | None
    # The shape of `intercept_`: empty for a single target, or else the number of outputs.
    shape: tuple[int, ...] = ()
    classes: NDArray[Any] | None = None
    site: Site = ALONE
    # What a model file calls them.
    target_names: Sequence[str] = ()
    offset_name: str | None = None

    @property
    def rows(self) -> int:
        return len(self.y)

    @property
    def columns(self) -> int:
        return int(self.data.x.shape[1])

    def with_offset(self, offset: Any) -> "Task":
        offsets = per_row("offset", offset, self.rows) if self.rows else None
        name = None if offset is None else next(iter(_frames.names(offset)), "offset")
        return self._replace(data=self.data._replace(offsets=offsets), offset_name=name)


def one_target(x: Matrix, y: Any, weights: Vector | None) -> Task:
    return _numeric(x, as_vector("y", single_target(unlabelled("y", y))), weights)


def any_targets(x: Matrix, y: Any, weights: Vector | None) -> Task:
    """y is a vector, or has a column for each target."""
    y = as_doubles("y", require_target(y))
    if y.ndim > 2 or y.shape[1:] == (0,):
        raise ValueError(f"y: must be a vector or have a column for each target, not {y.shape}")
    return _numeric(x, y, weights)


def _numeric(x: Matrix, y: Vector, weights: Vector | None) -> Task:
    check_length("y", y, x.shape[0])
    return Task(Dataset(x, y.ravel(), weights), y, weights, y.shape[1:])


def single_target(y: Any) -> NDArray[Any]:
    """y as a vector of any type. A single column is accepted with a warning, as in scikit-learn."""
    if type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biuf":
        return y
    require_target(y)
    with naming("y"):
        if _frames.is_series(y) and (missing := _frames.is_missing(y)).any():
            raise ValueError(
                f"has a missing value (NaN) at row {missing.argmax()} (counted from 0)"
            )
        vector: NDArray[Any] = column_or_1d(y, warn=True)
    return vector


def per_row(name: str, values: Any, rows: int) -> Vector | None:
    """A number stands for that value on every row."""
    if values is None:
        return None
    vector = as_vector(name, values)
    if np.isscalar(values):
        return np.full(rows, vector[0])
    check_length(name, vector, rows)
    return vector


def check_length(name: str, values: NDArray[Any], rows: int) -> None:
    if len(values) != rows:
        raise ValueError(f"{name}: has {len(values)} entries, but X has {rows} rows")


def require_target(y: Any) -> Any:
    if y is None:
        raise ValueError("fitting requires y to be passed, but the target y is None")
    return y
