"""Reads the frames and series of pandas and polars, with errors that name the column.

Neither library is imported: whoever holds a frame has imported its own.
"""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _is(value: object, library: str, kind: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def is_frame(value: object) -> bool:
    if _is(value, "polars", "LazyFrame"):
        raise TypeError("a LazyFrame holds no data; call its collect() first")
    return _is(value, "pandas", "DataFrame") or _is(value, "polars", "DataFrame")


def is_series(value: object) -> bool:
    return _is(value, "pandas", "Series") or _is(value, "polars", "Series")


def names(value: Any) -> list[str]:
    """Those of a frame's columns or of a series, if all are text."""
    if is_series(value):
        given = [value.name] if value.name else []
    else:
        given = list(value.columns) if is_frame(value) else []
    return given if all(isinstance(name, str) for name in given) else []


def select(frame: Any, columns: int | list[int]) -> Any:
    """A series or a frame, by position."""
    return getattr(frame, "iloc", frame)[:, columns]


def is_missing(series: Any) -> NDArray[np.bool_]:
    return np.asarray(series.isna() if hasattr(series, "isna") else series.is_null())


def distinct(values: Any) -> tuple[Any, NDArray[np.intp]] | None:
    """A series of the distinct values, in order of appearance, and each row's position there.

    None unless `values` is a series of text, which its own library numbers far faster than Python.
    """
    if _is(values, "pandas", "Series") and values.dtype.kind == "O":
        codes, found = values.factorize(use_na_sentinel=False)
        return type(values)(found), codes
    if _is(values, "polars", "Series") and str(values.dtype).startswith(("String", "Cat", "Enum")):
        found = (texts := values.cast(str)).unique(maintain_order=True)
        return found, np.asarray(texts.replace_strict(found, np.arange(len(found))), np.intp)
    return None


def to_array(value: Any) -> NDArray[Any]:
    """The numbers of a frame or a series, with NaN for what is missing. A block is not copied."""
    if is_series(value):
        return to_numbers(value)
    whole: NDArray[Any] | None = _at_once(value)
    if whole is not None and whole.dtype.kind in "biuf":
        return whole
    columns = [to_numbers(select(value, position)) for position in range(value.shape[1])]
    return np.array(columns).T if columns else np.empty(value.shape)


def refuse_nonfinite(frame: Any, array: NDArray[Any]) -> None:
    """`array` holds the frame's numbers."""
    with np.errstate(all="ignore"):
        may_have_any = array.dtype.kind == "f" and not np.isfinite(array.sum())
    if may_have_any and not (is_finite := np.isfinite(array)).all():
        row, column = np.unravel_index(is_finite.argmin(), array.shape)
        found = "a missing value (NaN)" if np.isnan(array[row, column]) else "infinity"
        raise ValueError(
            f"the column {list(frame.columns)[column]!r} contains {found} at row {row} "
            "(counted from 0); fill it in, or drop the row"
        )


def _at_once(frame: Any) -> Any:
    """The frame's own conversion, if every column is of a numeric type."""
    types = set(frame.dtypes)
    if _is(frame, "polars", "DataFrame"):
        plain = [each.is_float() or each.is_integer() or str(each) == "Boolean" for each in types]
        return frame.to_numpy() if all(plain) else None
    if not (types and all(each.kind in "biuf" for each in types)):
        return None
    common = np.result_type(*(each.type for each in types))
    if all(isinstance(each, np.dtype) for each in types):
        return frame.to_numpy(common)
    return frame.to_numpy(np.result_type(common, np.float32), na_value=np.nan)


def to_numbers(series: Any, gaps: Callable[[Any], NDArray[np.bool_]] = is_missing) -> NDArray[Any]:
    """With NaN at the `gaps` of a series of objects."""
    values = np.asarray(series)
    if values.ndim == 1 and values.dtype.kind in "biuf":
        return values
    subject = "it" if series.name in (None, "") else f"the column {series.name!r}"
    remedy = "encode it as numbers, or leave it out"
    if values.ndim != 1 or values.dtype.kind not in "OU":
        raise ValueError(f"{subject} has the type {series.dtype}; {remedy}")
    entries = values.astype(object)
    entries[gaps(series)] = np.nan
    try:
        return np.fromiter(map(float, entries), np.float64, len(entries))
    except (TypeError, ValueError, OverflowError):
        row = next(row for row, entry in enumerate(entries) if not _is_number(entry))
    raise ValueError(
        f"{subject} holds {entries[row]!r:.60} at row {row} (counted from 0), "
        f"which is not a number; {remedy}"
    )


def _is_number(entry: Any) -> bool:
    try:
        float(entry)
    except (TypeError, ValueError, OverflowError):
        return False
    return True
