from collections.abc import Iterator
from typing import Any

import numpy as np

import fenchel as fc
from contenders import Variant
from fenchel import linear_model as lm
from models.losses import HUBER_DELTA, QUANTILE
from models.penalties import GROUP_SIZE, MCP_GAMMA, sorted_weights
from problems import Array, Problem


def variants(problem: Problem) -> Iterator[Variant]:
    yield Variant("auto", _solve, ("columns", "rows"))


def _solve(problem: Problem, tol: float, threads: int) -> Array:
    model = _model(problem, fit_intercept=False, tol=tol, n_jobs=threads)
    return np.asarray(model.fit(problem.X, problem.y).coef_.T)


def _model(problem: Problem, **options: Any) -> Any:
    alpha, C = problem.alpha, problem.C
    match problem.kind:
        case "group-lasso":
            return lm.GroupLasso(GROUP_SIZE, alpha, **options)
        case "l2-multinomial" | "l1-multinomial":
            l1_ratio = float(problem.kind == "l1-multinomial")
            return lm.LogisticRegression(C=C, l1_ratio=l1_ratio, **options)
        case "hinge":
            return lm.LinearSVC(C=C, loss="hinge", **options)
        case "squared-hinge":
            return lm.LinearSVC(C=C, **options)
        case "multi-task":
            return lm.MultiTaskLasso(alpha, **options)
        case "poisson":
            return lm.PoissonRegressor(alpha=alpha, **options)
        case "quantile":
            return lm.QuantileRegressor(quantile=QUANTILE, alpha=alpha, **options)
        case "huber":
            return lm.GeneralizedLinearModel(fc.Huber(HUBER_DELTA), alpha * fc.L1(), **options)
        case "mcp":
            return lm.GeneralizedLinearModel(fc.SquaredL2(), fc.Mcp(alpha, MCP_GAMMA), **options)
        case _:
            penalty = fc.SortedL1(alpha * sorted_weights(problem.X.shape[1]))
            return lm.GeneralizedLinearModel(fc.SquaredL2(), penalty, **options)
