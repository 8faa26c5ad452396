"""One module for each library. Its `variants(problem)` yields the ways it can solve a problem."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from problems import Array, Problem

FENCHEL = "Fenchel"

# Name: module and environment. Later peers are cut off by the earlier ones' times.
LIBRARIES = {
    "adelie": ("with_adelie", "adelie"),
    "scikit-learn": ("with_sklearn", "peers"),
    "snapml": ("with_snapml", "peers"),
    "liblinear": ("with_liblinear", "peers"),
    "skglm": ("with_skglm", "peers"),
    "celer": ("with_celer", "peers"),
    FENCHEL: ("with_fenchel", "peers"),
}

# From a problem, a tolerance and a thread count to a column of coefficients for each alpha.
Solve = Callable[[Problem, float, int], Array]


@dataclass(frozen=True)
class Variant:
    name: str
    solve: Solve
    orders: tuple[str, ...] = ("columns",)  # of X in memory, the likeliest winner first
    compiles: bool = False  # whether its first call runs a JIT compiler


def by_folds(path: Solve) -> Solve:
    """Extends a path solver to cross-validation, for libraries with none on given folds."""

    def solve(problem: Problem, tol: float, threads: int) -> Array:
        if not problem.folds:
            return path(problem, tol, threads)
        X, y = problem.X, problem.y
        errors = np.zeros(len(problem.alphas))
        for test in np.array_split(np.arange(len(y)), problem.folds):
            kept = np.asfortranarray(np.delete(X, test, axis=0))
            train = replace(problem, X=kept, y=np.delete(y, test), folds=0)
            errors += ((X[test] @ path(train, tol, threads) - y[test, None]) ** 2).mean(axis=0)
        refit = replace(problem, alphas=problem.alphas[[errors.argmin()]], folds=0)
        return path(refit, tol, threads)

    return solve
