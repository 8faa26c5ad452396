"""Puts the known entries of a matrix, and labels, in the forms that the extension takes."""

import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fenchel import _frames, _native
from fenchel._arrays import Vector, compressed, contiguous, in_either_order, is_sparse, numbers
from fenchel._parameters import naming

Places = NDArray[np.uint32]
# Integers, or the distinct texts and each id's place among them.
Ids = NDArray[np.int64] | tuple[list[str], Places]
Labels = list[Any] | None
# So many rows show the type of a column.
_SAMPLE = 1000


def read(observed: Any) -> tuple[Any, tuple[Labels, Labels]]:
    """The entries, and the labels of each side where their texts would not restore them."""
    if hasattr(observed, "columns") or type(observed) is dict:
        observed = _from_frame(observed)
    if isinstance(observed, tuple) and len(observed) == 3:
        return _table(*observed)
    if not is_sparse(observed):
        return _dense(observed), (None, None)
    if observed.format in ("csr", "csc") or observed.ndim != 2:
        return compressed("observed", observed), (None, None)
    # Converting to a compressed format would add up repeated pairs.
    entries = observed.tocoo()
    places = (contiguous(index, np.uint32) for index in (entries.row, entries.col))
    return (entries.shape, *places, _values(entries.data)), (None, None)


def ids(name: str, values: Any) -> tuple[Ids, Labels]:
    """Labels are matched by their text, in which 7, 7.0 and "7" are alike."""
    with naming(name):
        values, codes = _frames.distinct(values) or (values, slice(None))
    array = as_array(name, values).ravel()
    if array.dtype.kind in "iuf" and np.all((abs(array) < 2**63 - 1) & (array == array.round())):
        return contiguous(array[codes], np.int64), None
    labels = (array.astype("datetime64[us]") if array.dtype.kind == "M" else array).tolist()
    with naming(name):
        texts = {label: _text(label) for label in dict.fromkeys(labels)}
    first = {text: label for label, text in reversed(texts.items())}
    numbered = {text: place for place, text in enumerate(dict.fromkeys(texts.values()))}
    place_of = {label: numbered[text] for label, text in texts.items()}
    places = np.fromiter(map(place_of.__getitem__, labels), np.uint32, len(labels))
    return (list(numbered), places[codes]), [first[text] for text in numbered]


def as_array(name: str, values: Any) -> NDArray[Any]:
    """A list keeps its own objects, such as tuples, where NumPy would convert them."""
    if isinstance(values, list | tuple) and not all(type(entry) in (int, list) for entry in values):
        return np.fromiter(values, object, len(values))
    with naming(name):
        array = np.asarray(values)
    # Integers past 2⁶³ beside smaller ones would be rounded.
    is_rounded = isinstance(values, list | tuple) and array.dtype.kind == "f"
    return np.array(values, object) if is_rounded else array


def _text(label: Any) -> str:
    # pandas's NA is neither equal to itself nor unequal.
    if label is None or str(label == label) != "True":
        raise ValueError(f"an id is missing ({label})")
    if isinstance(label, datetime.date | np.datetime64) and not getattr(label, "tzinfo", None):
        return str(np.array(label, "datetime64[us]")).removesuffix("T00:00:00.000000")
    if isinstance(label, float | np.floating):
        return str(int(label) if float(label).is_integer() else float(label))
    return str(label)


def _table(rows: Any, columns: Any, values: Any) -> tuple[Any, tuple[Labels, Labels]]:
    (row_ids, users), (column_ids, items) = ids("observed", rows), ids("observed", columns)
    return (row_ids, column_ids, _values(values)), (users, items)


def _values(values: Any) -> Vector:
    array = np.zeros(0) if len(values) == 0 else numbers("observed", _with_nan(values))
    return contiguous(array.ravel(), np.float64)


def _dense(observed: Any) -> Any:
    array = numbers("observed", _with_nan(observed))
    if array.ndim != 2:
        raise ValueError(f"observed: must be a matrix, not of shape {array.shape}")
    for table in (array, array.T):
        is_long = table.shape[1] == 3 and len(table) > 3
        is_whole = is_long and np.isfinite(table).all() and not (table[:, :2] % 1).any()
        if is_whole and 2 * len(np.unique(table[:, :2], axis=0)) > len(table):
            raise ValueError(
                "observed: has no hole, and looks like users, items and ratings; pass those as a "
                "tuple of three sequences, or a full matrix as a sparse one"
            )
    return in_either_order(array)


def _with_nan(values: Any) -> Any:
    """NaN for each hole that is marked in another way."""
    if isinstance(values, np.ma.MaskedArray):
        return np.ma.filled(values.astype(np.float64), np.nan)
    with naming("observed"):
        if hasattr(values, "isna"):
            return values.to_numpy(np.float64, na_value=np.nan)
        array = np.asarray(values)
        return array.astype(np.float64) if array.dtype.kind == "O" else array


def _from_frame(frame: Any) -> tuple[Any, Any, Any]:
    """The columns of user, item and rating, which are found as in a file."""
    names = list(getattr(frame, "columns", frame))
    found = _native.find_rating_columns(list(map(str, names))) or []
    columns = tuple(frame[names[position]] for position in found)
    if not columns or any(np.asarray(ids[:_SAMPLE]).dtype.kind == "f" for ids in columns[:2]):
        raise ValueError(
            "observed: a frame must have three columns, a user, an item and a rating, with no "
            "missing id; select those, or pass frame.to_numpy() if it is a matrix with holes"
        )
    return columns[0], columns[1], columns[2]
