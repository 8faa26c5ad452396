from collections.abc import Iterator
from functools import partial

import numpy as np
from glum import GeneralizedLinearRegressor

from contenders import Variant
from problems import Array, Problem


def variants(problem: Problem) -> Iterator[Variant]:
    if problem.kind == "poisson":
        # Its IRLS solvers form a dense Hessian, which on the text would take 17 GB.
        for solver in ("lbfgs",) if problem.is_sparse else ("irls-ls", "lbfgs"):
            yield Variant(solver, partial(_solve, solver=solver), ("columns", "rows"))


def _solve(problem: Problem, tol: float, threads: int, solver: str) -> Array:
    model = GeneralizedLinearRegressor(
        family="poisson",
        alpha=problem.alpha,
        l1_ratio=0,
        fit_intercept=False,
        solver=solver,
        gradient_tol=tol,
        max_iter=10_000,
    )
    return np.asarray(model.fit(problem.X, problem.y).coef_)
