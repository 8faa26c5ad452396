"""Each kind of problem as mean(loss) + alpha * penalty, with no intercept."""

import numpy as np

from models import losses, penalties
from problems import Array, Problem


class Objective:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.loss, self.penalty = {
            "group-lasso": (losses.SQUARED, penalties.GROUPS),
            "l2-multinomial": (losses.MULTINOMIAL, penalties.L2),
            "l1-multinomial": (losses.MULTINOMIAL, penalties.L1),
            "hinge": (losses.HINGE, penalties.L2),
            "squared-hinge": (losses.SQUARED_HINGE, penalties.L2),
            "multi-task": (losses.SQUARED, penalties.TASKS),
            "poisson": (losses.POISSON, penalties.L2),
            "quantile": (losses.PINBALL, penalties.L1),
            "huber": (losses.HUBER, penalties.L1),
            "mcp": (losses.SQUARED, penalties.L1),  # which MCP equals near zero
            "sorted-l1": (losses.SQUARED, penalties.sorted_l1(problem.X.shape[1])),
        }[problem.kind]
        y = problem.y
        if self.loss is losses.MULTINOMIAL:
            y = (y[:, None] == np.unique(y)).astype(float)
        self.targets = y.reshape(len(y), -1)
        self.shape = (problem.X.shape[1], self.targets.shape[1])

    def __call__(self, coefficients: Array) -> float:
        w, alpha = np.reshape(coefficients, self.shape), self.problem.alpha
        is_convex = self.problem.is_convex
        penalty = alpha * self.penalty.value(w) if is_convex else penalties.mcp(w, alpha)
        terms = self.loss.terms(self.targets, self.problem.X @ w)
        return float(terms.sum() / len(self.targets) + penalty)

    def slopes(self, scores: Array) -> Array:
        """The gradient of the mean loss with respect to the scores."""
        return self.loss.slopes(self.targets, scores) / len(scores)

    def gradient(self, w: Array) -> Array:
        return np.asarray(self.problem.X.T @ self.slopes(self.problem.X @ w))

    def alpha_max(self) -> float:
        """The least strength at which every coefficient is zero."""
        if self.penalty.dual_norm is None:
            raise ValueError(f"no strength zeroes the coefficients of {self.problem.kind}")
        return float(self.penalty.dual_norm(self.gradient(np.zeros(self.shape))))
