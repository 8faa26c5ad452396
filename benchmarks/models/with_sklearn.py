from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.linear_model import (
    LogisticRegression,
    MultiTaskLasso,
    PoissonRegressor,
    QuantileRegressor,
)
from sklearn.svm import LinearSVC

from contenders import Variant
from models.losses import QUANTILE
from problems import Array, Problem

EITHER = ("rows", "columns")


def variants(problem: Problem) -> Iterator[Variant]:
    """Its HuberRegressor also fits a scale, which is another objective."""
    alpha, C = problem.alpha, problem.C
    cholesky = [] if problem.is_sparse else ["newton-cholesky"]
    match problem.kind:
        case "l2-multinomial":
            for solver in ("lbfgs", "newton-cg", *cholesky):
                yield _variant(solver, LogisticRegression(C=C, solver=solver), EITHER)
        case "l1-multinomial":
            yield _variant("saga", LogisticRegression(C=C, l1_ratio=1, solver="saga"))
        case "hinge":
            yield _variant("dual", LinearSVC(C=C, loss="hinge"))
        case "squared-hinge":
            yield _variant("primal", LinearSVC(C=C, dual=False))
            yield _variant("dual", LinearSVC(C=C, dual=True))
        case "multi-task":
            for order in ("random", "cyclic"):
                model = MultiTaskLasso(alpha, selection=order, copy_X=False)
                if not problem.is_sparse or model.__sklearn_tags__().input_tags.sparse:
                    yield _variant(f"{order} order", model, ("columns",))
        case "poisson":
            for solver in ("lbfgs", *cholesky):
                yield _variant(solver, PoissonRegressor(alpha=alpha, solver=solver), EITHER)
        case "quantile":
            for solver in ("highs-ipm", "highs-ds"):
                model = QuantileRegressor(quantile=QUANTILE, alpha=alpha, solver=solver)
                yield _variant(solver, model, ("columns",))


def _variant(name: str, model: Any, orders: tuple[str, ...] = ("rows",)) -> Variant:
    fixed = {"fit_intercept": False, "max_iter": 10**7, "random_state": 0}
    model.set_params(**{key: fixed[key] for key in fixed.keys() & model.get_params()})

    def solve(problem: Problem, tol: float, threads: int) -> Array:
        if hasattr(model, "tol"):
            model.tol = tol
        return np.asarray(model.fit(problem.X, problem.y).coef_.T)

    return Variant(name, solve, orders)
