"""A frame as the features of a model that the command line fitted to text, or to gaps."""

import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp

from fenchel import _frames, _native
from fenchel._arrays import Matrix
from fenchel.linear_model._data import as_matrix


def encode(
    model: _native.Model, frame: Any, categories: set[str], means: list[float] | None
) -> tuple[_native.Model, Matrix]:
    """The model for the levels that `frame` has, and a matrix with a column for each of those."""
    names, rows = model.columns(), len(frame)
    fills = iter(means or [])
    blocks, found = [], []
    for name, at in zip(names, _native.find_columns(_frames.names(frame), names), strict=True):
        series = _frames.select(frame, at)
        if name in categories:
            values, is_missing = series.to_list(), _frames.is_missing(series)
        else:
            numbers = _frames.to_array(series).astype(np.float64)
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
