"""Gives every rank's rows the columns, the classes and the folds of all rows together."""

import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier

from fenchel._arrays import Compressed, Indices, Matrix, Vector
from fenchel.linear_model._data import as_matrix
from fenchel.linear_model._labels import Labels
from fenchel.linear_model._site import Site
from fenchel.linear_model._task import per_row, require_target


def align(
    site: Site, model: Any, X: Any, y: Any, sample_weight: Any
) -> tuple[Matrix, Any, Vector | None]:
    """X, y and the weights of this rank. For a classifier, y comes back as `Labels`."""
    classifies = is_classifier(model)
    rows = X.shape[0] if hasattr(X, "shape") and X.shape else len(X)
    x = as_matrix(X) if rows else None
    weights = per_row("sample_weight", sample_weight, rows) if rows else None
    own: dict[str, Any] = {}
    if x is not None:
        names = getattr(X, "columns", None)
        own = {
            "columns": int(x.shape[1]),
            "is_sparse": isinstance(x, Compressed),
            "is_single": bool(x.dtype == np.float32),
            "names": None if names is None else zlib.crc32(repr(list(names)).encode()),
        }
        if classifies:
            y = Labels.read(y, rows)
            own["classes"] = y.classes.tolist(), y.classes.dtype.str, y.totals(weights).tolist()
        else:
            own["targets"] = np.shape(require_target(y))[1:]
    elif y is not None and len(y):
        raise ValueError(f"y: has {len(y)} entries, but X has 0 rows")

    settings, all_rows = zip(*site.gather([_settings(model), own]), strict=True)
    _check_alike(settings)
    shards = {rank: shard for rank, shard in enumerate(all_rows) if shard}
    if not shards:
        raise ValueError("X: has no rows on any rank")
    columns = _common_width(shards)
    if x is None:
        is_single = all(shard["is_single"] for shard in shards.values())
        x = np.empty((0, columns), np.float32 if is_single else np.float64)
    if classifies:
        y = _with_all_classes(y if rows else None, [shard["classes"] for shard in shards.values()])
    elif not rows:
        y = np.empty((0, *next(iter(shards.values()))["targets"]))
    return _widened(x, columns), y, weights


def _settings(model: Any) -> dict[str, str]:
    """Those that the extension, which compares the others, does not see."""
    given = {name: getattr(model, name, None) for name in ("class_weight", "scoring", "rule")}
    if isinstance(given["class_weight"], dict):
        given["class_weight"] = sorted((str(k), float(v)) for k, v in given["class_weight"].items())
    if callable(given["scoring"]):
        given["scoring"] = "a function"
    kind = type(model).__name__ + (" for labels" if is_classifier(model) else "")
    return {"model": kind, **{name: repr(value) for name, value in given.items()}}


def _check_alike(settings: tuple[dict[str, str], ...]) -> None:
    for rank, own in enumerate(settings):
        for name, value in own.items():
            if value != settings[0][name]:
                raise ValueError(
                    f"{name}: must be the same on all ranks, "
                    f"but rank 0 has {settings[0][name]} and rank {rank} has {value}"
                )


def _common_width(shards: dict[int, dict[str, Any]]) -> int:
    """A sparse shard may lack the last columns, as one that was read from a LIBSVM file does."""
    widest = max(shards, key=lambda rank: shards[rank]["columns"])
    columns: int = shards[widest]["columns"]
    named = next((rank for rank, shard in shards.items() if shard["names"] is not None), None)
    for rank, shard in shards.items():
        if shard["columns"] < columns and not shard["is_sparse"]:
            raise ValueError(
                f"X: has {columns} columns on rank {widest}, but {shard['columns']} on rank {rank}"
            )
        if named is not None and shard["names"] not in (None, shards[named]["names"]):
            raise ValueError(
                f"X: the columns of ranks {named} and {rank} differ in their names or their order"
            )
    return columns


def _widened(x: Matrix, columns: int) -> Matrix:
    if not isinstance(x, Compressed) or x.shape[1] == columns:
        return x
    offsets = x.offsets if x.by_rows else np.pad(x.offsets, (0, columns - x.shape[1]), "edge")
    return x._replace(offsets=offsets, shape=(x.shape[0], columns))


def _with_all_classes(own: Labels | None, shards: list[Any]) -> Labels:
    if len({isinstance(classes[0], str) for classes, _, _ in shards}) > 1:
        raise ValueError("y: the labels are text on some ranks, and numbers on others")
    named = np.concatenate([np.array(classes, dtype) for classes, dtype, _ in shards])
    classes, places = np.unique(named, return_inverse=True)
    totals: Any = np.bincount(places, np.concatenate([totals for _, _, totals in shards]))
    if own is None:
        return Labels(classes[:0], classes, places[:0], totals)
    numbers = own.numbers
    if len(own.classes) < len(classes):
        numbers = classes.searchsorted(own.classes).take(numbers)
    return Labels(own.y, classes, numbers, totals)


def consecutive_folds(
    site: Site, strata: NDArray[Any], count: int | None
) -> list[tuple[Indices, Indices]]:
    """This rank's part of the folds that `StratifiedKFold` makes of all ranks' rows.

    With one stratum those are `KFold`'s. The default `count` is five, if some stratum is as large.
    """
    names, first, places, sizes = np.unique(strata, True, True, True)
    order = first.argsort()
    shards = site.gather(list(zip(names[order].tolist(), sizes[order].tolist(), strict=True)))
    totals: dict[Any, int] = {}
    before: dict[Any, int] = {}
    for rank, shard in enumerate(shards):
        if site.comm is not None and rank == site.comm.rank:
            before = dict(totals)
        for name, size in shard:
            totals[name] = totals.get(name, 0) + size
    largest = max(totals.values())
    count = min(max(largest, 2), 5) if count is None else count
    if count > largest:
        raise ValueError(f"cannot make {count} folds of {largest} samples, the most of one class")

    # The rows, sorted by stratum, are dealt in turn; that sets each fold's share of each stratum.
    ends = dict(zip(totals, np.cumsum(list(totals.values())).tolist(), strict=True))
    owners, turns = np.empty(len(strata), np.intp), np.arange(count)
    for place, name in enumerate(names.tolist()):
        start, end = ends[name] - totals[name], ends[name]
        shares = (turns - start) // count - (turns - end) // count
        members = before.get(name, 0) + np.arange(sizes[place])
        owners[places == place] = shares.cumsum().searchsorted(members, "right")
    rows = np.arange(len(strata), dtype=np.uintp)
    return [(rows[owners != fold], rows[owners == fold]) for fold in range(count)]
