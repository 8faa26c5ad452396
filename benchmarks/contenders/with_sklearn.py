from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression, lars_path, lasso_path

from contenders import Variant, by_folds
from problems import Array, Problem


def variants(problem: Problem) -> Iterator[Variant]:
    if problem.kind == "l2-logistic":
        for solver in ("lbfgs", "newton-cholesky" if problem.is_tall else "newton-cg"):
            yield Variant(solver, partial(_logistic, solver=solver), ("rows", "columns"))
    elif problem.kind == "l1-logistic":
        yield Variant("liblinear", partial(_logistic, solver="liblinear", l1_ratio=1), ("rows",))
    else:
        if problem.is_tall:
            yield Variant("Gram", partial(_lasso, precompute=True))
        yield Variant("random order", partial(_lasso, selection="random", random_state=0))
        yield Variant("cyclic", _lasso)
        if not problem.is_sparse:
            yield Variant("LARS", by_folds(lars), ("columns", "rows"))


def _lasso(problem: Problem, tol: float, threads: int, **options: Any) -> Array:
    X, y = problem.X, problem.y
    options.update(tol=tol, max_iter=100_000, copy_X=False)
    if problem.folds:
        model = LassoCV(alphas=problem.alphas, cv=problem.folds, n_jobs=threads, **options)
    elif problem.is_path:
        return np.asarray(lasso_path(X, y, alphas=problem.alphas, **options)[1])
    else:
        model = Lasso(problem.alpha, **options)
    return np.asarray(model.set_params(fit_intercept=False).fit(X, y).coef_)


def lars(problem: Problem, tol: float, threads: int) -> Array:
    """Exact: the path is linear between the knots that LARS finds."""
    knots, _, path = lars_path(
        problem.X, problem.y, Gram="auto", alpha_min=problem.alpha, method="lasso", max_iter=5000
    )
    place = np.interp(-problem.alphas, -knots, np.arange(len(knots)))
    before = np.minimum(place.astype(int), len(knots) - 2)
    share = place - before
    return np.asarray(path[:, before] * (1 - share) + path[:, before + 1] * share)


def _logistic(problem: Problem, tol: float, threads: int, **options: Any) -> Array:
    model = LogisticRegression(
        C=problem.C, fit_intercept=False, tol=tol, max_iter=10_000, random_state=0, **options
    )
    return np.asarray(model.fit(problem.X, problem.y).coef_)
