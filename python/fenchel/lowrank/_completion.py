"""A completed matrix."""

import json
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fenchel import _native
from fenchel._arrays import Vector, contiguous
from fenchel._frames import is_series
from fenchel._parameters import FilePath, existing_path, integer, naming, required_path
from fenchel._result import Trace
from fenchel.lowrank._known import Labels, Places, as_array, ids

_NAMES = ("rows", "columns")


class Completion:
    """The matrix `mean + biases[0][:, None] + biases[1] + factors[0] @ factors[1].T`.

    - `shape`, `rank`, `method`, `alpha`, `count_power`, `bias_weights`: the model and its penalty.
    - `labels`: the ids of the rows and of the columns, if the data had any.
    - `bounds`: the ends of the ratings' scale, within which predictions are kept, or None.
    - `held_out_error`, `baseline_error`: the root mean squared error on held-out entries, and that
      of the biases alone. None if nothing had to be chosen.
    - `repeats`: how many values repeated an earlier pair.
    - `fun`, `nit`, `gap`, `residual`, `infeasibility`, `status`, `message`, `trace`: as in
      `fenchel.Result`. Only the nuclear method has a gap.

    `complete` and `load` make it, from the extension's `model`.
    """

    def __init__(
        self,
        model: _native.CompletionModel,
        labels: tuple[Labels, Labels] = (None, None),
        trace: Trace | None = None,
    ) -> None:
        self._model, self._given_labels, self.trace = model, labels, trace
        (rows, columns), self.rank, self.mean, (low, high) = model.outline()
        self.shape, self.bounds = (rows, columns), (low, high)
        text, self.message = model.summary()
        summary = json.loads(text)
        held_out = summary["held_out"] or {}
        self.method: str = summary["method"]
        self.alpha: float = summary["alpha"]
        self.count_power: float = summary["count_power"]
        self.bias_weights: list[float] | None = summary["bias_weights"]
        self.held_out_error: float | None = held_out.get("error")
        self.baseline_error: float | None = held_out.get("baseline_error")
        self.repeats: int = summary["repeats"]
        self.fun: float = summary["objective"]
        self.nit: int = summary["iterations"]
        self.gap: float | None = summary["gap"]
        self.residual: float = summary["residual"]
        self.infeasibility: float = summary["infeasibility"]
        self.status: str = summary["status"]

    @property
    def success(self) -> bool:
        """Whether the fit met its tolerance."""
        return self.status == "converged"

    @cached_property
    def factors(self) -> tuple[Vector, Vector]:
        """U and V, with a row for each row and for each column, the largest component first."""
        u, v = (self._model.factors(s).reshape(self.shape[s], self.rank) for s in (0, 1))
        return u, v

    @cached_property
    def biases(self) -> tuple[Vector, Vector]:
        """Those of the rows, and those of the columns."""
        return self._model.biases(0), self._model.biases(1)

    @cached_property
    def labels(self) -> tuple[Labels, Labels]:
        """The ids of the rows and of the columns, in the factors' order; None for a matrix."""

        def of(side: int) -> Labels:
            if (stored := self._model.labels(side)) is None:
                return None
            return self._given_labels[side] or list(map(int if stored[1] else str, stored[0]))

        return of(0), of(1)

    @property
    def x(self) -> Vector:
        """The whole matrix, which is formed only here. `numpy.asarray(result)` gives it too."""
        rows, columns = (np.arange(count, dtype=np.uint32) for count in self.shape)
        return self._predict(rows[:, None], columns)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.asarray(self.x, dtype)

    def predict(self, rows: Any, columns: Any) -> Vector:
        """The entries at these `rows` and `columns`, which broadcast against each other.

        They are labels if the data had any, and else positions. An unseen user gets the mean plus
        the item's bias, and an unseen item the mean plus the user's.
        """
        return self._predict(self._places(0, rows), self._places(1, columns))[()]

    def recommend(self, row: Any, count: int = 10) -> list[tuple[Any, float]]:
        """The `count` best items that this `row` has not rated, each with its predicted rating."""
        if isinstance(row, list) or np.ndim(row) > isinstance(row, tuple):
            raise TypeError("row: must be one row; recommend_all takes them all")
        return self._recommend(self._places(0, [row]), count)[0]

    def recommend_all(self, count: int = 10) -> dict[Any, list[tuple[Any, float]]]:
        """The `count` best items of every row, as `recommend` gives them."""
        found = self._recommend(np.arange(self.shape[0], dtype=np.uint32), count)
        return dict(zip(self.labels[0] or range(self.shape[0]), found, strict=True))

    def save(self, path: FilePath) -> None:
        """Writes it to `path`, for `load` and `fenchel predict`."""
        self._model.save(required_path("path", path))

    def __repr__(self) -> str:
        names = ("status", "method", "shape", "rank", "alpha", "held_out_error", "baseline_error")
        values = {name: getattr(self, name) for name in (*names, "nit", "fun", "gap", "residual")}
        shown = {name: f"{v:.6g}" if isinstance(v, float) else v for name, v in values.items()}
        return "\n".join(f"{name:>14}: {value}" for name, value in shown.items())

    def _predict(self, rows: Places, columns: Places) -> Vector:
        with naming("columns"):
            pair = np.broadcast_arrays(rows, columns)
        flat = (contiguous(places, np.uint32).ravel() for places in pair)
        return self._model.predict(*flat).reshape(pair[0].shape)

    def _recommend(self, rows: Places, count: int) -> list[list[tuple[Any, float]]]:
        found, items = self._model.recommend(rows, integer("count", count)), self.labels[1]
        return found if items is None else [[(items[j], y) for j, y in best] for best in found]

    def _places(self, side: int, given: Any) -> Places:
        name, count = _NAMES[side], self.shape[side]
        if self.labels[side] is not None and is_series(given):
            return self._model.find(side, ids(name, given)[0])
        array = as_array(name, given)
        if self.labels[side] is not None:
            return self._model.find(side, ids(name, array)[0]).reshape(array.shape)
        array = np.asarray(array.tolist()) if array.dtype.kind == "O" else array
        if array.size and array.dtype.kind not in "iu":
            raise TypeError(f"{name}: must be integers, not {array.dtype}")
        if array.size and not 0 <= array.min() <= array.max() < count:
            outside = array.min() if array.min() < 0 else array.max()
            raise ValueError(f"{name}: must be from 0 to {count - 1}, not {outside}")
        return array.astype(np.uint32)


def load(path: FilePath) -> Completion:
    """Reads the file at `path`, which `Completion.save` or `fenchel complete -o` wrote."""
    return Completion(_native.CompletionModel.load(existing_path("path", path)))
