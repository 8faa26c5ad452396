from collections.abc import Iterator
from functools import partial

import numpy as np
import snapml

from contenders import Variant
from problems import Array, Problem


def variants(problem: Problem) -> Iterator[Variant]:
    if problem.kind == "l2-logistic":
        yield Variant("dual", partial(_solve, dual=True), ("rows",))
    if not problem.is_path:
        yield Variant("primal", partial(_solve, dual=False))


def _solve(problem: Problem, tol: float, threads: int, dual: bool) -> Array:
    estimator = snapml.LinearRegression if problem.kind == "lasso" else snapml.LogisticRegression
    model = estimator(
        regularizer=1 / problem.C,
        penalty="l2" if problem.kind == "l2-logistic" else "l1",
        dual=dual,
        tol=tol,
        max_iter=2000,
        n_jobs=threads,
        random_state=0,
    )
    model.fit(problem.X, problem.y)
    return np.asarray(model.coef_, dtype=float)
