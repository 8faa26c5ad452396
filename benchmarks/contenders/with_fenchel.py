from collections.abc import Iterator
from typing import Any

import numpy as np

from contenders import Variant
from fenchel.linear_model import Lasso, LassoCV, LogisticRegression, lasso_path
from problems import Array, Problem


def variants(problem: Problem) -> Iterator[Variant]:
    yield Variant("auto", _solve, ("columns", "rows"))


def _solve(problem: Problem, tol: float, threads: int) -> Array:
    X, y = problem.X, problem.y
    options: dict[str, Any] = {"tol": tol, "n_jobs": threads}
    if problem.folds:
        model = LassoCV(alphas=problem.alphas, cv=problem.folds, fit_intercept=False, **options)
        return np.asarray(model.fit(X, y).coef_)
    if problem.is_path:
        return np.asarray(lasso_path(X, y, alphas=problem.alphas, **options)[1])
    if problem.kind == "lasso":
        return np.asarray(Lasso(problem.alpha, fit_intercept=False, **options).fit(X, y).coef_)
    options.update(C=problem.C, l1_ratio=float(problem.kind == "l1-logistic"))
    return np.asarray(LogisticRegression(fit_intercept=False, **options).fit(X, y).coef_)
