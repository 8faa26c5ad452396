from collections.abc import Iterator
from typing import Any

import numpy as np
import skglm
from skglm import datafits, penalties, solvers

from contenders import Variant
from models.losses import HUBER_DELTA
from models.penalties import GROUP_SIZE, MCP_GAMMA, sorted_weights
from problems import Array, Problem

METHODS = {
    "group-lasso": "block descent",
    "hinge": "dual",
    "multi-task": "block descent",
    "huber": "Anderson",
    "mcp": "Anderson",
    "sorted-l1": "FISTA",
}


def variants(problem: Problem) -> Iterator[Variant]:
    if problem.kind in METHODS:
        order = "rows" if problem.kind == "hinge" else "columns"
        yield Variant(METHODS[problem.kind], _solve, (order,), compiles=True)


def _solve(problem: Problem, tol: float, threads: int) -> Array:
    return np.asarray(_model(problem, tol).fit(problem.X, problem.y).coef_.T)


def _model(problem: Problem, tol: float) -> Any:
    alpha = problem.alpha
    options = {"tol": tol, "max_iter": 1000, "fit_intercept": False}
    match problem.kind:
        case "group-lasso":
            return skglm.GroupLasso(GROUP_SIZE, alpha, **options)
        case "hinge":
            return skglm.LinearSVC(problem.C, **options)
        case "multi-task":
            return skglm.MultiTaskLasso(alpha, **options)
        case "mcp":
            return skglm.MCPRegression(alpha, MCP_GAMMA, **options)
        case "huber":
            return skglm.GeneralizedLinearEstimator(
                datafits.Huber(HUBER_DELTA), penalties.L1(alpha), solvers.AndersonCD(**options)
            )
        case _:
            return skglm.GeneralizedLinearEstimator(
                datafits.Quadratic(),
                penalties.SLOPE(alpha * sorted_weights(problem.X.shape[1])),
                solvers.FISTA(max_iter=100_000, tol=tol, opt_strategy="fixpoint"),
            )
