from collections.abc import Iterator
from functools import partial
from typing import Any

import adelie
import numpy as np

from contenders import Variant, by_folds
from problems import Array, Problem, alpha_max


def variants(problem: Problem) -> Iterator[Variant]:
    orders = ("columns",) if problem.is_sparse else ("columns", "rows")
    if problem.kind == "lasso" and problem.is_tall:
        yield Variant("Gram", _gram, orders)
    if not problem.is_path and problem.kind != "l2-logistic":
        # Screening works best when a single fit is reached by a short path.
        top = alpha_max(problem.kind, problem.X, problem.y)
        for length in (10, 4):
            approach = np.geomspace(top, problem.alpha, length)[:-1].tolist()
            yield Variant(f"by a path of {length}", partial(_grpnet, approach=approach), orders)
    yield Variant("direct", by_folds(partial(_grpnet, approach=[])), orders)


def _grpnet(problem: Problem, tol: float, threads: int, approach: list[float]) -> Array:
    is_lasso = problem.kind == "lasso"
    state = adelie.grpnet(
        matrix(problem, threads),
        adelie.glm.gaussian(problem.y) if is_lasso else adelie.glm.binomial((problem.y + 1) / 2),
        alpha=0 if problem.kind == "l2-logistic" else 1,
        lmda_path=np.append(approach, problem.alphas),
        intercept=False,
        irls_tol=tol,
        **settings(tol, threads),
    )
    return np.asarray(state.betas[-len(problem.alphas) :].toarray().T)


def _gram(problem: Problem, tol: float, threads: int) -> Array:
    X, n = problem.X, len(problem.y)
    state = adelie.gaussian_cov(
        (X.T @ X / n).T, X.T @ problem.y / n, lmda_path=problem.alphas, **settings(tol, threads)
    )
    return np.asarray(state.betas.toarray().T)


def matrix(problem: Problem, threads: int) -> Any:
    wrap = adelie.matrix.sparse if problem.is_sparse else adelie.matrix.dense
    return wrap(problem.X, n_threads=threads)


def settings(tol: float, threads: int) -> dict[str, Any]:
    return {"tol": tol, "n_threads": threads, "early_exit": False, "progress_bar": False}
