"""A frame as the features of a model that the command line fitted to text, or to gaps."""

from collections.abc import Collection
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from fenchel import _frames, _native
from fenchel._arrays import Matrix
from fenchel._warnings import warn
from fenchel.linear_model._data import as_matrix


def encode(
    model: _native.Model, frame: Any, categories: dict[str, list[str]], means: list[float] | None
) -> tuple[_native.Model, Matrix]:
    """The model for the levels that `frame` has, and a matrix with a column for each of those.

    The frame has the model's columns, in order. `categories` has the levels that it was fitted to.
    """
    rows, fills = len(frame), iter(means or [])
    # As in a file, a marker that is a level of any column is a gap in none, in any letter case.
    kept = {level.lower() for levels in categories.values() for level in levels if level}
    blocks, found = [], []
    for at, name in enumerate(model.columns()):
        series = _frames.select(frame, at)
        if name in categories:
            levels, codes = _levels(series)
            is_missing = _are_gaps(levels, kept)[codes]
            blocks.append(sp.csr_array((np.ones(rows), codes, np.arange(rows + 1))).tocsc())
            found.append(levels)
        else:
            numbers = _frames.to_numbers(series, _gaps).astype(np.float64)
            is_missing = np.isnan(numbers)
            blocks.append(sp.csc_array(np.where(is_missing, next(fills, 0.0), numbers)[:, None]))
        if means is None and is_missing.any():
            raise ValueError(
                f"the column {name!r} lacks a value at row {is_missing.argmax()} (counted from 0), "
                "and the model was not fitted with --missing mean"
            )
    model, notes = model.with_levels(found)
    for note in notes:
        warn(note, UserWarning)
    return model, as_matrix(sp.hstack(blocks, format="csc"))


def _levels(series: Any) -> tuple[list[str], NDArray[np.intp]]:
    """The distinct texts, of which a null is blank, and each row's position among them."""
    series, codes = _frames.distinct(series) or (series, slice(None))
    texts = np.array(list(map(str, series.to_list())), object)
    texts[_frames.is_missing(series)] = ""
    positions = {text: at for at, text in enumerate(dict.fromkeys(texts))}
    places = np.fromiter(map(positions.__getitem__, texts), np.intp, len(texts))
    return list(positions), places[codes]


def _are_gaps(texts: list[str], kept: Collection[str] = ()) -> NDArray[np.bool_]:
    """Which texts stand for a missing value in a file, and in lower case are not `kept`."""
    pairs = zip(texts, _native.are_missing(texts), strict=True)
    return np.array([is_gap and text.strip().lower() not in kept for text, is_gap in pairs])


def _gaps(series: Any) -> NDArray[np.bool_]:
    texts, codes = _levels(series)
    return _are_gaps(texts)[codes]
