from collections.abc import Iterator

import numpy as np
from skglm import Lasso, SparseLogisticRegression

from contenders import Variant, by_folds
from problems import Array, Problem


def variants(problem: Problem) -> Iterator[Variant]:
    if problem.kind == "lasso":
        yield Variant("Anderson", by_folds(_lasso), compiles=True)
    elif problem.kind == "l1-logistic":
        yield Variant("proximal Newton", _logistic, compiles=True)


def _lasso(problem: Problem, tol: float, threads: int) -> Array:
    model = Lasso(problem.alpha, fit_intercept=False, tol=tol, max_iter=1000)
    if problem.is_path:
        return np.asarray(model.path(problem.X, problem.y, problem.alphas)[1])
    return np.asarray(model.fit(problem.X, problem.y).coef_)


def _logistic(problem: Problem, tol: float, threads: int) -> Array:
    model = SparseLogisticRegression(problem.alpha, fit_intercept=False, tol=tol, max_iter=1000)
    return np.asarray(model.fit(problem.X, problem.y).coef_)
