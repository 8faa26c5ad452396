"""Suboptimality, computed outside every solver, against optima that duality proves."""

import numpy as np
from scipy.special import entr, expit

from problems import Array, Problem

GOAL = 1e-6


def suboptimality(problem: Problem, coefficients: Array, optima: Array) -> float:
    """The worst relative excess over the path. `coefficients` has a column for each alpha.

    A cross-validation returns one column, which is judged at the alpha that suits it best.
    """
    columns = np.reshape(coefficients, (problem.X.shape[1], -1))
    excess = _objectives(problem, columns) / optima - 1
    return float(excess.min() if problem.folds else excess.max())


def proven_optima(problem: Problem) -> Array:
    """A lower bound on each optimum that is tight to a hundredth of the goal."""
    coefficients = _solve_tightly(problem).reshape(problem.X.shape[1], -1)
    bounds = _dual_objectives(problem, coefficients)
    gap = np.max(_objectives(problem, coefficients) / bounds - 1)
    if not 0 <= gap + 1e-12 <= GOAL / 100:
        raise ArithmeticError(f"the reference solution has a relative gap of {gap:.1e}")
    return bounds


def _objectives(problem: Problem, w: Array) -> Array:
    y, scores = problem.y[:, None], problem.X @ w
    loss = (y - scores) ** 2 / 2 if problem.kind == "lasso" else np.logaddexp(0, -y * scores)
    penalty = w**2 / 2 if problem.kind == "l2-logistic" else np.abs(w)
    return np.asarray(loss.mean(axis=0) + problem.alphas * penalty.sum(axis=0))


def _dual_objectives(problem: Problem, w: Array) -> Array:
    y, scores = problem.y[:, None], problem.X @ w
    dual = y - scores if problem.kind == "lasso" else y * expit(-y * scores)
    correlations = problem.X.T @ dual / len(y)
    if problem.kind == "l2-logistic":
        conjugate = (correlations**2).sum(axis=0) / (2 * problem.alphas)
    else:
        conjugate = 0
        dual = dual / np.maximum(1, np.abs(correlations).max(axis=0) / problem.alphas)
    if problem.kind == "lasso":
        return np.asarray((dual * (y - dual / 2)).mean(axis=0))
    return np.asarray((entr(y * dual) + entr(1 - y * dual)).mean(axis=0) - conjugate)


def _solve_tightly(problem: Problem) -> Array:
    """Any solver would do: the bound is worked out here, and holds whatever the point."""
    from fenchel.linear_model import LogisticRegression, lasso_path  # not in every environment

    X, y = problem.X, problem.y
    if problem.kind == "lasso":
        return np.asarray(lasso_path(X, y, alphas=problem.alphas, solver="cd", tol=1e-11)[1])
    l1_ratio = float(problem.kind == "l1-logistic")
    model = LogisticRegression(
        C=problem.C, l1_ratio=l1_ratio, fit_intercept=False, solver="cd", tol=1e-11
    )
    return np.asarray(model.fit(X, y).coef_[0])
