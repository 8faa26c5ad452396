"""Minimize ½xᵀPx + qᵀx with l ≤ Ax ≤ u: the test set, generated problems, and their check."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io
import scipy.sparse as sp

from problems import Array


@dataclass(frozen=True)
class Program:
    """P and A are both arrays or both CSC matrices, and P has both triangles."""

    P: Any
    q: Array
    A: Any
    lower: Array
    upper: Array

    @property
    def nonzeros(self) -> int:
        return int((self.P != 0).sum() + (self.A != 0).sum())

    def error(self, x: Array, y: Array) -> float:
        """The largest of the primal residual, the dual residual and the gap, all absolute."""
        if not (np.isfinite(x).all() and np.isfinite(y).all()):
            return np.inf
        bound = np.where(y > 0, self.upper, self.lower)
        y = np.where(np.isfinite(bound), y, 0)  # no multiplier presses on a missing bound
        rows, slopes = self.A @ x, self.P @ x
        primal = np.max(np.maximum(self.lower - rows, rows - self.upper), initial=0)
        dual = np.max(np.abs(slopes + self.q + self.A.T @ y))
        gap = x @ slopes + self.q @ x + bound[y != 0] @ y[y != 0]
        return float(max(primal, dual, abs(gap)))


def load(path: Path) -> Program:
    """One of the Maros–Mészáros problems, from a .mat file with P, q, A, l and u."""
    data = scipy.io.loadmat(path)
    q, lower, upper = (data[name].astype(float).ravel() for name in "qlu")
    lower[lower < -1e19], upper[upper > 1e19] = -np.inf, np.inf
    P, A = (sp.csc_matrix(data[name], dtype=float) for name in "PA")
    return Program(P, q, A, lower, upper)


def _around_a_point(P: Any, A: Any, rng: np.random.Generator, equations: int) -> Program:
    rows = A @ rng.standard_normal(A.shape[1])
    below, above = rng.random((2, len(rows))) * (np.arange(len(rows)) >= equations)
    return Program(P, rng.standard_normal(A.shape[1]), A, rows - below, rows + above)


def dense(n: int, m: int, is_linear: bool = False) -> Program:
    rng = np.random.default_rng(0)
    F = rng.standard_normal((n, n))
    P = np.zeros((n, n)) if is_linear else F @ F.T / n + 0.01 * np.eye(n)
    return _around_a_point(P, rng.standard_normal((m, n)), rng, n // 10)


def scattered(n: int) -> Program:
    """A few entries in each row, at random places, so that a factor fills in."""
    rng = np.random.default_rng(0)

    def matrix(k: int) -> Any:
        places = (np.repeat(np.arange(n), k), rng.integers(0, n, n * k))
        return sp.csc_matrix((rng.standard_normal(n * k), places), shape=(n, n))

    F = matrix(3)
    return _around_a_point((F.T @ F + 0.01 * sp.eye(n)).tocsc(), matrix(5), rng, 0)


def transport(k: int) -> Program:
    """The cheapest way to move one unit from each of k points in the plane to k others."""
    rng = np.random.default_rng(0)
    costs = np.linalg.norm(rng.random((k, 1, 2)) - rng.random((1, k, 2)), axis=2).ravel()
    ones, identity = np.ones((1, k)), sp.eye(k)
    A = sp.vstack([sp.kron(identity, ones), sp.kron(ones, identity), sp.eye(k * k)]).tocsc()
    lower, upper = (np.r_[np.ones(2 * k), np.full(k * k, bound)] for bound in (0, np.inf))
    return Program(sp.csc_matrix((k * k, k * k)), costs, A, lower, upper)


def frontier(n: int) -> Iterator[Program]:
    """Long-only portfolios, for a growing appetite for risk."""
    rng = np.random.default_rng(0)
    loadings = 0.08 * rng.standard_normal((n, 5))
    P = loadings @ loadings.T + np.diag(rng.uniform(0.1, 0.3, n) ** 2)
    returns, A = rng.normal(0.06, 0.02, n), np.vstack([np.ones(n), np.eye(n)])
    for appetite in np.geomspace(0.01, 10, 101):
        yield Program(P, -appetite * returns, A, np.r_[1, np.zeros(n)], np.ones(n + 1))


def drift(first: Program) -> Iterator[Program]:
    """The costs and the rows' bounds walk at random, by about a hundredth a step."""
    rng, program = np.random.default_rng(1), first
    for _ in range(101):
        yield program
        costs, point = 0.01 * rng.standard_normal((2, len(first.q)))
        shift = first.A @ point
        lower, upper = program.lower + shift, program.upper + shift
        program = replace(program, q=program.q + costs, lower=lower, upper=upper)


GENERATED: dict[str, Callable[[], Program]] = {
    "dense QP 20×30": partial(dense, 20, 30),
    "dense QP 100×200": partial(dense, 100, 200),
    "dense QP 1000×500": partial(dense, 1000, 500),
    "dense QP 50×3000": partial(dense, 50, 3000),
    "dense LP 300×600": partial(dense, 300, 600, is_linear=True),
    "transport LP 150×150": partial(transport, 150),
    "random sparse QP 2000×2000": partial(scattered, 2000),
}

SEQUENCES: dict[str, Callable[[], Iterator[Program]]] = {
    "frontier, 20 assets": partial(frontier, 20),
    "frontier, 200 assets": partial(frontier, 200),
    "drifting dense QP 10×20": lambda: drift(dense(10, 20)),
    "drifting dense QP 50×100": lambda: drift(dense(50, 100)),
    "drifting sparse QP 300×300": lambda: drift(scattered(300)),
}
