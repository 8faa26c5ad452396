"""Test problems, with objectives and optima that owe nothing to Fenchel."""

import warnings
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from scipy.special import expit

from fenchel.linear_model import ElasticNet, LogisticRegression

MODELS = {
    "lasso": {"logistic": False, "l1_ratio": 1.0},
    "elastic-net": {"logistic": False, "l1_ratio": 0.4},
    "ridge": {"logistic": False, "l1_ratio": 0.0},
    "l1-logistic": {"logistic": True, "l1_ratio": 1.0},
    "mixed-logistic": {"logistic": True, "l1_ratio": 0.4},
    "l2-logistic": {"logistic": True, "l1_ratio": 0.0},
}


def data(rows=70, columns=9, logistic=False, seed=0):
    """Correlated columns with 40 % zeros, and a target that depends on the first few."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns)) + 0.7 * rng.normal(size=(rows, 1))
    X *= rng.random(X.shape) < 0.6
    signal = X[:, :5] @ np.array([1.5, -2, 0.7, 0, -0.4])[:columns]
    y = signal + 0.5 + rng.normal(size=rows)
    return X, (y > 0).astype(int) if logistic else y


@dataclass
class Problem:
    """mean loss + alpha sum_j penalty_weights_j (l1_ratio |w_j| + (1 - l1_ratio) w_j^2 / 2)"""

    X: Any
    y: Any
    logistic: bool
    l1_ratio: float
    alpha: float = 0.03
    weights: Any = None
    penalty_weights: Any = None
    fit_intercept: bool = True
    positive: bool = False

    @classmethod
    def of(cls, model, rows=70, columns=9, seed=0, **settings):
        kind = MODELS[model]
        return cls(*data(rows, columns, kind["logistic"], seed), **kind, **settings)

    def model(self, **options):
        for name in ("l1_ratio", "penalty_weights", "fit_intercept", "positive"):
            options[name] = getattr(self, name)
        if self.logistic:
            total = len(self.y) if self.weights is None else np.sum(self.weights)
            C = 1 / (self.alpha * total) if self.alpha else np.inf
            return LogisticRegression(C=C, **options)
        return ElasticNet(self.alpha, **options)

    def fit(self, X=None, **options):
        """Fenchel's fit, optionally to the same matrix stored another way."""
        return self.model(**options).fit(self.X if X is None else X, self.y, self.weights)

    def objective_of(self, model):
        return self.objective(np.ravel(model.coef_), np.ravel(model.intercept_)[0])

    def objective(self, w, b):
        w = w.astype(np.longdouble)
        scores = self.X.astype(np.longdouble) @ w + b
        if self.logistic:
            losses = np.logaddexp(0, (1 - 2 * self.y) * scores)
        else:
            losses = (self.y - scores) ** 2 / 2
        l1, l2 = self._strengths()
        return float(self._shares() @ losses + l1 @ np.abs(w) + l2 @ w**2 / 2)

    def optimum(self):
        """The objective at Clarabel's solution, or at that point polished if that is lower."""
        w, b = self._clarabel()
        points = [(w, b), *(self._polish(w, b, zero) for zero in (1e-8, 1e-6, 1e-4))]
        return min(self.objective(*point) for point in points)

    def _shares(self):
        weights = np.ones(len(self.y)) if self.weights is None else self.weights
        return weights / weights.sum()

    def _strengths(self):
        ones = np.ones(self.X.shape[1])
        strengths = self.alpha * (ones if self.penalty_weights is None else self.penalty_weights)
        return strengths * self.l1_ratio, strengths * (1 - self.l1_ratio)

    def _feasible(self, w):
        return np.maximum(w, 0) if self.positive else w

    def _clarabel(self):
        w, b = cp.Variable(self.X.shape[1], nonneg=self.positive), cp.Variable()
        scores = self.X @ w + b
        if self.logistic:
            losses = cp.logistic(cp.multiply(1 - 2 * self.y, scores))
        else:
            losses = cp.square(self.y - scores) / 2
        l1, l2 = self._strengths()
        # Weights go inside the norm, or a zero would leave Clarabel an unbounded variable.
        objective = self._shares() @ losses + cp.norm1(cp.multiply(l1, w)) + l2 @ cp.square(w) / 2
        problem = cp.Problem(cp.Minimize(objective), [] if self.fit_intercept else [b == 0])
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11)
        return self._feasible(w.value), float(b.value) * self.fit_intercept

    def _polish(self, w, b, zero):
        """Newton's method on the support, where the objective is smooth."""
        free = np.append(np.abs(w) > zero, self.fit_intercept)
        point = np.append(w, b) * free
        A = np.column_stack([self.X, np.ones(len(self.y))])[:, free]
        l1, l2 = (np.append(strengths, 0)[free] for strengths in self._strengths())
        slope = l1 * np.sign(point[free])
        for _ in range(4):
            scores = A @ point[free]
            mean = expit(scores) if self.logistic else scores
            curvature = self._shares() * (mean * (1 - mean) if self.logistic else 1)
            gradient = A.T @ (self._shares() * (mean - self.y)) + slope + l2 * point[free]
            hessian = (A.T * curvature) @ A + np.diag(l2)
            point[free] -= np.linalg.lstsq(hessian, gradient, rcond=1e-13)[0]
        return self._feasible(point[:-1]), point[-1]


def assert_optimal(problem, model, optimum=None):
    """The default promise: converged, and within 1e-6 of the optimum."""
    optimum = problem.optimum() if optimum is None else optimum
    assert model.status_ == "converged"
    np.testing.assert_allclose(problem.objective_of(model), optimum, rtol=1e-6)
