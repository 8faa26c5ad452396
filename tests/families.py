"""A problem for each family of linear model, with objectives and optima written in CVXPY."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

import fenchel as fc
from fenchel import linear_model as lm
from reference import data

COLUMNS = 9
GROUPS = [[0, 4], [1, 2, 8], [3], [5, 6, 7]]


def targets(kind, rows=60, columns=COLUMNS, seed=0):
    X, y = data(rows, columns, seed=seed)
    rng = np.random.default_rng(seed + 1)
    several = np.column_stack([y, X[:, 0] - y, X[:, 2]]) + rng.normal(size=(rows, 3))
    return X, {
        "numbers": y,
        "tasks": several,
        "counts": rng.poisson(np.exp(np.clip(y, -4, 4) / 2)),
        "two classes": (y > 0).astype(int),
        "classes": several.argmax(axis=1),
    }[kind]


def _signs(y, outputs):
    return np.where(y[:, None] == (1 if outputs == 1 else np.arange(outputs)), 1, -1)


def _margins(y, z):
    return cp.pos(1 - cp.multiply(_signs(y, z.shape[1]), z))


def _own(y, z):
    return cp.sum(cp.multiply(np.eye(z.shape[1])[y], z), axis=1)


# Each gives a row's loss, from the targets and the scores, which have a column for each output.
def squared(y, z):
    return cp.sum(cp.square(y.reshape(z.shape) - z), axis=1) / 2


def huber(y, z):
    return cp.huber(y - z[:, 0], 1.35) / 2


def pinball(y, z):
    return cp.maximum(0.3 * (y - z[:, 0]), -0.7 * (y - z[:, 0]))


def absolute(y, z):
    return cp.abs(y - z[:, 0])


def hyperbolic(y, z):
    return cp.norm(cp.vstack([y - z[:, 0], np.full(len(y), 0.5)]), axis=0)


def poisson(y, z):
    return cp.exp(z[:, 0]) - cp.multiply(y, z[:, 0]) + y * np.log(np.maximum(y, 1)) - y


def logistic(y, z):
    return cp.logistic(cp.multiply(1 - 2 * y, z[:, 0]))


def multinomial(y, z):
    return cp.log_sum_exp(z, axis=1) - _own(y, z)


def hinge(y, z):
    return cp.sum(_margins(y, z), axis=1)


def squared_hinge(y, z):
    return cp.sum(cp.square(_margins(y, z)), axis=1)


def crammer_singer(y, z):
    return cp.max(z + 1 - np.eye(z.shape[1])[y], axis=1) - _own(y, z)


# Each gives a feature's or a group's penalty, from coefficients with a row for each feature.
def net(ratio):
    return lambda W: cp.sum(ratio * cp.abs(W) + (1 - ratio) / 2 * cp.square(W), axis=1)


def row_norms(ratio):
    return lambda W: ratio * cp.norm(W, axis=1) + (1 - ratio) * net(0)(W)


def group_norms(ratio):
    return lambda W: cp.hstack(
        [(1 - ratio) * cp.norm(W[g], "fro") + ratio * cp.sum(cp.abs(W[g])) for g in GROUPS]
    )


def sorted_l1(W):
    return cp.hstack([cp.dotsort(cp.abs(W[:, 0]), np.linspace(2, 0.2, COLUMNS))])


def nuclear(W):
    return cp.hstack([cp.normNuc(W)])


def variation(W):
    return cp.hstack([cp.tv(W[:, 0])])


@dataclass
class Family:
    targets: str
    loss: Callable
    penalty: Callable
    estimator: Any
    parameters: dict
    # How many `penalty_weights` it takes, if not one for each column.
    parts: int | None = None


def _generalized(kind, loss, penalty, given_loss, given_penalty, parts=None, **parameters):
    parameters |= {"loss": given_loss, "penalty": given_penalty}
    return Family(kind, loss, penalty, lm.GeneralizedLinearModel, parameters, parts)


def _svc(kind, own_loss, ratio=0, **parameters):
    return Family(kind, own_loss, net(ratio), lm.LinearSVC, parameters)


def _grouped(ratio):
    parameters = {"groups": GROUPS, "l1_ratio": ratio}
    return Family("numbers", squared, group_norms(ratio), lm.GroupLasso, parameters, 4)


_SLOPE = fc.SortedL1(np.linspace(2, 0.2, COLUMNS))
FAMILIES = {
    "multinomial": Family("classes", multinomial, net(0), lm.LogisticRegression, {}),
    "l1-multinomial": Family(
        "classes", multinomial, net(1), lm.LogisticRegression, {"l1_ratio": 1}
    ),
    "hinge": _svc("two classes", hinge, loss="hinge"),
    "squared-hinge": _svc("two classes", squared_hinge),
    "l1-hinge": _svc("two classes", hinge, 1, loss="hinge", penalty="l1"),
    "l1-squared-hinge": _svc("two classes", squared_hinge, 1, penalty="l1"),
    "one-vs-rest": _svc("classes", hinge, loss="hinge"),
    "crammer-singer": _svc("classes", crammer_singer, multi_class="crammer_singer"),
    "groups": _grouped(0.0),
    "sparse-groups": _grouped(0.4),
    "multi-task": Family("tasks", squared, row_norms(1), lm.MultiTaskLasso, {}),
    "multi-task-net": Family("tasks", squared, row_norms(0.5), lm.MultiTaskElasticNet, {}),
    "poisson": Family("counts", poisson, net(0), lm.PoissonRegressor, {}),
    "l1-poisson": Family("counts", poisson, net(1), lm.PoissonRegressor, {"l1_ratio": 1}),
    "quantile": Family("numbers", pinball, net(1), lm.QuantileRegressor, {"quantile": 0.3}),
    "huber": _generalized("numbers", huber, net(1), fc.Huber(1.35), fc.L1()),
    "absolute": _generalized("numbers", absolute, net(0.5), fc.L1(), "elastic-net"),
    "hyperbolic": _generalized("numbers", hyperbolic, net(1), fc.Hyperbolic(0.5), "l1"),
    "low-rank": _generalized("classes", multinomial, nuclear, "logistic", fc.Nuclear(), 0),
    "multinomial-groups": _generalized(
        "classes", multinomial, group_norms(0), "multinomial", fc.GroupL2(GROUPS), 4
    ),
    "logistic-groups": _generalized(
        "two classes", logistic, group_norms(0), fc.Logistic, fc.GroupL2(GROUPS), 4
    ),
    "sorted-l1": _generalized("numbers", squared, sorted_l1, "squared", _SLOPE, 0),
    "fused": _generalized("numbers", huber, variation, "huber", fc.TotalVariation(), 0, delta=1.35),
}


@dataclass
class Case:
    """mean loss + alpha sum_j penalty_weights_j penalty_j"""

    family: Family
    X: Any
    y: Any
    alpha: float = 0.03
    weights: Any = None
    penalty_weights: Any = None
    offset: Any = None
    fit_intercept: bool = True
    standardize: bool = False
    positive: bool = False

    @classmethod
    def of(cls, name, rows=60, columns=COLUMNS, seed=0, **settings):
        family = FAMILIES[name]
        return cls(family, *targets(family.targets, rows, columns, seed), **settings)

    def model(self, **options):
        for name in ("penalty_weights", "fit_intercept", "standardize", "positive"):
            options[name] = getattr(self, name)
        if self._takes_C():
            options["C"] = 1 / (self.alpha * self._weights().sum()) if self.alpha else np.inf
        else:
            options["alpha"] = self.alpha
        return self.family.estimator(**self.family.parameters, **options)

    def fit(self, X=None, **options):
        """Fenchel's fit, optionally to the same matrix stored another way."""
        offset = {} if self.offset is None else {"offset": self.offset}
        return self.model(**options).fit(self.X if X is None else X, self.y, self.weights, **offset)

    def gap_of(self, model):
        """In the units of `objective`."""
        return model.dual_gap_ * (self.alpha if self.family.estimator is lm.LinearSVC else 1)

    def objective_of(self, model):
        return self.objective(np.atleast_2d(model.coef_).T, np.atleast_1d(model.intercept_))

    def objective(self, W, b):
        return float(self._expression(cp.Constant(W.astype(float)), b.astype(float)).value)

    def optimum(self):
        """The objective at Clarabel's solution, so never below the true optimum."""
        outputs = 3 if self.family.targets in ("classes", "tasks") else 1
        W, b = cp.Variable((self.X.shape[1], outputs), nonneg=self.positive), cp.Variable(outputs)
        kept = np.ones((self.X.shape[1], 1))
        if self.penalty_weights is not None:
            for part in np.flatnonzero(np.isinf(self.penalty_weights)):
                kept[GROUPS[part] if self.family.parts else part] = 0
        expression = self._expression(cp.multiply(kept, W), b * float(self.fit_intercept))
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of accuracy, which the tests check, and of back ends
            cp.Problem(cp.Minimize(expression)).solve(
                cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11, tol_feas=1e-11
            )
        return float(expression.value)

    def _takes_C(self):
        return self.family.estimator in (lm.LogisticRegression, lm.LinearSVC)

    def _weights(self):
        return np.ones(len(self.y)) if self.weights is None else self.weights

    def _expression(self, W, b):
        shares = self._weights() / self._weights().sum()
        rows = shares > 0
        scores = self.X[rows] @ W + np.ones((rows.sum(), 1)) @ cp.reshape(b, (1, -1), order="C")
        if self.offset is not None:
            scores = scores + self.offset[rows, None]
        loss = shares[rows] @ self.family.loss(self.y[rows], scores)
        if not self.alpha:
            return loss
        if self.standardize:
            W = cp.multiply(np.sqrt(shares @ (self.X - shares @ self.X) ** 2)[:, None], W)
        parts = self.family.penalty(W)
        if self.penalty_weights is None:
            return loss + self.alpha * cp.sum(parts)
        charged = np.flatnonzero(np.isfinite(self.penalty_weights) & (self.penalty_weights > 0))
        return loss + self.alpha * self.penalty_weights[charged] @ parts[charged]


def assert_solved(case, model, optimum=None):
    """Converged, within 1e-6 of the optimum, and with a gap that is no less than the excess."""
    optimum = case.optimum() if optimum is None else optimum
    value = case.objective_of(model)
    assert model.status_ == "converged"
    np.testing.assert_allclose(value, optimum, rtol=1e-6)
    if model.dual_gap_ is not None:
        assert value - optimum <= case.gap_of(model) + 1e-13 * optimum
