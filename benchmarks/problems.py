"""The seeded benchmark problems. None has an intercept: dense designs and responses are centred.

lasso         |y - Xw|^2 / 2n              + alpha |w|_1
l1-logistic   mean log(1 + exp(-y x'w))    + alpha |w|_1        y is -1 or +1
l2-logistic   mean log(1 + exp(-y x'w))    + alpha |w|^2 / 2

The other kinds are defined in `models.objective`.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

Array = NDArray[np.float64]
Kind = Literal[
    "lasso",
    "l1-logistic",
    "l2-logistic",
    "group-lasso",
    "l2-multinomial",
    "l1-multinomial",
    "hinge",
    "squared-hinge",
    "multi-task",
    "poisson",
    "quantile",
    "huber",
    "mcp",
    "sorted-l1",
]


@dataclass(frozen=True)
class Problem:
    """One fit, a path over decreasing `alphas` or, with `folds`, a cross-validation over them."""

    kind: Kind
    X: Any
    y: Array
    alphas: Array
    folds: int = 0

    @property
    def alpha(self) -> float:
        return float(self.alphas[-1])

    @property
    def C(self) -> float:
        return 1 / (len(self.y) * self.alpha)

    @property
    def is_convex(self) -> bool:
        return self.kind != "mcp"

    @property
    def is_path(self) -> bool:
        return len(self.alphas) > 1

    @property
    def is_sparse(self) -> bool:
        return bool(sp.issparse(self.X))

    @property
    def is_tall(self) -> bool:
        return bool(self.X.shape[0] > self.X.shape[1])

    def stored_by(self, order: str) -> "Problem":
        """The same problem with X stored by "rows" or by "columns"."""
        if self.is_sparse:
            return replace(self, X=self.X.asformat("csr" if order == "rows" else "csc"))
        return replace(self, X=np.asarray(self.X, order="C" if order == "rows" else "F"))

    def miniature(self) -> "Problem":
        """A quick problem with the same types, on which a JIT compiles what this one needs."""
        X = np.random.default_rng(0).standard_normal((100, 20))
        if self.is_sparse:
            X = sp.csr_matrix(X)
        return replace(self, X=X, y=self.y[:100], alphas=self.alphas[:3] / 2, folds=0)


def dense_lasso(
    n: int, p: int, nonzeros: int, ratio: float, points: int = 1, rho: float = 0.6
) -> Problem:
    rng = np.random.default_rng(0)
    X = correlated_design(rng, n, p, rho)
    truth = np.zeros(p)
    truth[rng.choice(p, nonzeros, replace=False)] = rng.standard_normal(nonzeros)
    return _penalized("lasso", X, noisy(rng, X @ truth, snr=3), ratio, points)


def text(kind: Kind, n: int = 20_000, p: int = 47_000, topics: int = 20) -> Problem:
    """Shaped like rcv1: about 75 Zipf words a row; topics correlate columns and drive labels."""
    rng = np.random.default_rng(0)
    zipf = (np.arange(p) + 30.0) ** -1.25
    topic = rng.integers(topics, size=n)
    length = np.maximum(5, rng.lognormal(4.25, 0.6, n)).astype(int)
    documents, words = [], []
    for t in range(topics):
        frequency = zipf * np.where(rng.random(p) < 0.03, 15, 1)
        members = np.flatnonzero(topic == t)
        documents.append(np.repeat(members, length[members]))
        words.append(rng.choice(p, len(documents[-1]), p=frequency / frequency.sum()))
    rows, columns = np.concatenate(documents), rng.permutation(p)[np.concatenate(words)]
    X = _tfidf(sp.csr_matrix((np.ones(len(rows)), (rows, columns)), shape=(n, p)))
    score = X @ (rng.standard_normal(p) * (rng.random(p) < 0.05))
    score = score / score.std() + np.where(topic % 2, 1, -1)
    return _penalized(kind, X, np.sign(noisy(rng, score, snr=10)), ratio=100)


def dense_logistic(n: int = 100_000, p: int = 100) -> Problem:
    rng = np.random.default_rng(0)
    X = correlated_design(rng, n, p, 0.6)
    score = X @ rng.standard_normal(p)
    y = np.sign(3 * score / score.std() + rng.logistic(size=n))
    return Problem("l2-logistic", X, y, np.array([1 / n]))  # C = 1


def wide_logistic(n: int, p: int) -> Problem:
    lasso = dense_lasso(n, p, nonzeros=40, ratio=1)
    return _penalized("l1-logistic", lasso.X, np.sign(lasso.y), ratio=30)


def leukemia(folder: Path) -> Problem:
    """Gene expressions from Bioconductor's ALL package: arrays X and y in all_leukemia.npz."""
    with np.load(folder / "all_leukemia.npz") as arrays:
        X, y = arrays["X"].astype(float), arrays["y"].astype(float)
    return _penalized("lasso", np.asfortranarray(_standardized(X)), y - y.mean(), 100, points=100)


def alpha_max(kind: Kind, X: Any, y: Array) -> float:
    """The least l1 penalty at which every coefficient is zero."""
    return float(np.abs(X.T @ y / len(y) / (1 if kind == "lasso" else 2)).max())


def correlated_design(rng: np.random.Generator, n: int, p: int, rho: float) -> Array:
    """Gaussian columns with correlation rho^|i - j|."""
    columns = rng.standard_normal((p, n))
    for j in range(1, p):
        columns[j] = rho * columns[j - 1] + np.sqrt(1 - rho**2) * columns[j]
    return _standardized(columns.T)


def _standardized(X: Array) -> Array:
    centred = X - X.mean(axis=0)
    return np.asarray(centred / centred.std(axis=0))


def noisy(rng: np.random.Generator, signal: Array, snr: float) -> Array:
    y = signal + rng.standard_normal(len(signal)) * signal.std() / np.sqrt(snr)
    return np.asarray(y - y.mean())


def _tfidf(X: Any) -> Any:
    """Counts, overwritten by log frequency times inverse document frequency in unit rows."""
    documents = np.bincount(X.indices, minlength=X.shape[1])
    X.data = (1 + np.log(X.data)) * np.log((1 + X.shape[0]) / (1 + documents))[X.indices]
    X.data /= np.repeat(np.sqrt(X.multiply(X).sum(axis=1).A1), np.diff(X.indptr))
    return X.tocsc()


def _penalized(kind: Kind, X: Any, y: Array, ratio: float, points: int = 1) -> Problem:
    """The problem at alpha_max / ratio, or a geometric path down to there."""
    top = alpha_max(kind, X, y)
    alphas = np.geomspace(top, top / ratio, points) if points > 1 else np.array([top / ratio])
    return Problem(kind, X, y, alphas)
