"""A frame as the features of a model that the command line fitted to text, or to gaps."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fenchel import _frames, _native
from fenchel._arrays import Matrix
from fenchel.linear_model._data import as_matrix

_GAPS = frozenset(["", "na", "n/a", "#n/a", "<na>", "nan", "null", "?", "."])


def encode(
    model: _native.Model, frame: Any, categories: set[str], means: list[float] | None
) -> tuple[_native.Model, Matrix]:
    """The model for the levels that `frame` has, and a matrix with a column for each of those.

    The frame has the model's columns, in order.
    """
    rows, fills = len(frame), iter(means or [])
    blocks, found = [], []
    for at, name in enumerate(model.columns()):
        series = _frames.select(frame, at)
        if name in categories:
            values, is_missing = series.to_list(), _gaps(series)
        else:
            numbers = _frames.to_numbers(series, _gaps).astype(np.float64)
            is_missing = np.isnan(numbers)
        if means is None and is_missing.any():
            raise ValueError(
                f"the column {name!r} lacks a value at row {is_missing.argmax()} (counted from 0), "
                "and the model was not fitted with --missing mean"
            )
        if name in categories:
            levels: dict[str, int] = {}
            labels = ("" if gap else str(v) for v, gap in zip(values, is_missing, strict=True))
            codes = [levels.setdefault(label, len(levels)) for label in labels]
            blocks.append(sp.csr_array((np.ones(rows), codes, np.arange(rows + 1))).tocsc())
            found.append(list(levels))
        else:
            blocks.append(sp.csc_array(np.where(is_missing, next(fills, 0.0), numbers)[:, None]))
    model, notes = model.with_levels(found)
    for note in notes:
        warnings.warn(note, stacklevel=4)
    return model, as_matrix(sp.hstack(blocks, format="csc"))


def _gaps(series: Any) -> NDArray[np.bool_]:
    """Where a value is missing, or is text that stands for that in a file."""
    spelled = [str(value).strip().lower() in _GAPS for value in series.to_list()]
    return np.asarray(_frames.is_missing(series) | np.array(spelled))
