"""Ratings to complete, each with a test set that no fit sees."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_matrix


class Split(NamedTuple):
    known: Any
    test: Any

    def error(self, predict: Callable[[Any, Any], Any], clip: bool = False) -> float:
        """The root mean squared error. With `clip`, predictions are kept in the known range."""
        predictions = np.asarray(predict(self.test.row, self.test.col))
        if clip:
            predictions = predictions.clip(self.known.data.min(), self.known.data.max())
        return float(np.sqrt(np.mean((predictions - self.test.data) ** 2)))


def synthetic(
    users: int, items: int, count: int, rank: int, skew: float = 0.0, stars: bool = False
) -> Split:
    """A mean, biases, random factors and noise. Log-popularity has the deviation `skew`.

    `stars` are rounded to a scale from 1 to 5, with more noise and components of falling size.
    """
    rng, total = np.random.default_rng(0), count + min(count // 5, 100_000)
    odds = [np.exp(skew * rng.standard_normal(size)) for size in (users, items)]
    i, j = (rng.choice(len(p), 3 * total // 2, p=p / p.sum()) for p in odds)
    i, j = np.divmod(rng.permutation(np.unique(i * items + j))[:total], items)
    sizes = np.arange(1, rank + 1) ** (-0.7 if stars else 0.0)
    sizes *= (0.7 if stars else 1.0) / np.linalg.norm(sizes)
    y = 3.5 + 0.4 * rng.standard_normal(users)[i] + 0.4 * rng.standard_normal(items)[j]
    for size in sizes:
        y += size * rng.standard_normal(users)[i] * rng.standard_normal(items)[j]
    y += (0.8 if stars else 0.5) * rng.standard_normal(len(y))
    return _split(i, j, y.round().clip(1, 5) if stars else y, (users, items), count)


def insteval(path: Path) -> Split:
    """Lecture ratings at ETH Zürich, from the R package lme4. A fifth is the test set."""
    data = np.load(path)
    order = np.random.default_rng(0).permutation(len(data["rating"]))
    i, j, y = (data[name][order] for name in ("row", "col", "rating"))
    return _split(i, j, y.astype(float), tuple(data["shape"]), 4 * len(y) // 5)


def _split(i: Any, j: Any, y: Any, shape: tuple[int, int], count: int) -> Split:
    parts = (slice(count), slice(count, None))
    return Split(*(coo_matrix((y[part], (i[part], j[part])), shape) for part in parts))
