"""Optima found without Fenchel, and each contender's distance from them."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import LinearConstraint, milp

from accuracy import GOAL
from models.losses import QUANTILE
from models.objective import Objective
from models.penalties import mcp_violation
from problems import Array, Problem

PRECISION = GOAL / 100


def excess(problem: Problem, coefficients: Array, optima: Array) -> float:
    """The relative suboptimality or, with no optimum, the stationarity as a share of alpha_max."""
    objective = Objective(problem)
    w = np.reshape(coefficients, objective.shape)
    if not problem.is_convex:
        return mcp_violation(w, objective.gradient(w), problem.alpha) / objective.alpha_max()
    above = float(objective(w) / optima[0] - 1)
    if above < -PRECISION:
        raise ArithmeticError(f"a solution is {-above:.1e} below the supposed optimum")
    return above


def optimum(problem: Problem) -> Array:
    """The optimum to a hundredth of the goal, if the problem is convex."""
    if not problem.is_convex:
        return np.array([])
    solve = {"hinge": _by_liblinear, "quantile": _by_dual_program}.get(problem.kind, _by_fista)
    return np.array([solve(Objective(problem))])


def _by_liblinear(objective: Objective) -> float:
    from sklearn.svm import LinearSVC

    problem = objective.problem
    model = LinearSVC(
        loss="hinge", C=problem.C, fit_intercept=False, tol=1e-7, max_iter=10**7, random_state=0
    )
    return objective(model.fit(problem.X, problem.y).coef_)


def _by_dual_program(objective: Objective) -> float:
    problem = objective.problem
    n = len(problem.y)
    box = LinearConstraint(sp.csc_array(problem.X.T), -n * problem.alpha, n * problem.alpha)
    result = milp(-problem.y, constraints=box, bounds=(QUANTILE - 1, QUANTILE))
    if not result.success:
        raise ArithmeticError(f"the reference solver failed: {result.message}")
    return float(-result.fun / n)


def _by_fista(objective: Objective) -> float:
    """Runs of FISTA on the features that can move, until convexity proves the value."""
    X, alpha, penalty = objective.problem.X, objective.problem.alpha, objective.penalty
    w, step = np.zeros(objective.shape), 1e4
    for _ in range(500):
        gradient = objective.gradient(w)
        if _gap(objective, w, gradient) <= PRECISION * objective(w):
            return objective(w)
        moves = (w != 0) | (penalty.prox(w - step * gradient, step * alpha) != 0)
        blocks = moves.reshape(len(w) // penalty.features_per_block, -1).any(axis=1)
        kept = blocks.repeat(penalty.features_per_block)
        w[kept], step = _fista(objective, X if kept.all() else X[:, kept], w[kept], 2 * step)
    raise ArithmeticError("the reference solver did not converge")


def _gap(objective: Objective, w: Array, gradient: Array) -> float:
    alpha, penalty = objective.problem.alpha, objective.penalty
    if penalty.dual_norm is None:
        return float(((gradient + alpha * w) ** 2).sum() / (2 * alpha))
    # The loss lies above its tangent, and the optimum's penalty is at most the present objective.
    overshoot = max(0, penalty.dual_norm(gradient) / alpha - 1)
    return float(np.vdot(gradient, w) + alpha * penalty.value(w) + overshoot * objective(w))


def _fista(objective: Objective, X: Any, w: Array, step: float) -> tuple[Array, float]:
    """Some iterations with backtracking and restarts. Returns the point and the last step."""
    scores, age = X @ w, 0
    ahead, ahead_scores = w, scores
    for _ in range(100):
        slopes = objective.slopes(ahead_scores)
        gradient = X.T @ slopes
        while True:
            new = objective.penalty.prox(ahead - step * gradient, step * objective.problem.alpha)
            new_scores, move = X @ new, new - ahead
            with np.errstate(all="ignore"):  # a long step overflows Poisson's exponential
                bend = np.vdot(objective.slopes(new_scores) - slopes, new_scores - ahead_scores)
            if step * bend <= np.vdot(move, move) + 1e-28:
                break
            step /= 2
        age = 0 if np.vdot(move, new - w) < 0 else age + 1
        momentum = age / (age + 3)
        ahead = new + momentum * (new - w)
        ahead_scores = new_scores + momentum * (new_scores - scores)
        w, scores = new, new_scores
    return w, step
