from collections.abc import Iterator

import numpy as np
from celer import celer_path

from contenders import Variant, by_folds
from problems import Array, Problem


def variants(problem: Problem) -> Iterator[Variant]:
    if problem.kind != "l2-logistic":
        # celer's own LassoCV fails under scikit-learn 1.9.
        yield Variant("working sets", by_folds(_solve))


def _solve(problem: Problem, tol: float, threads: int) -> Array:
    is_lasso = problem.kind == "lasso"
    _, path, _ = celer_path(
        problem.X,
        problem.y,
        "lasso" if is_lasso else "logreg",
        alphas=problem.alphas * (1 if is_lasso else len(problem.y)),
        tol=tol,
        max_iter=1000,
        prune=True,
        use_PN=not is_lasso,
    )
    return np.asarray(path)
