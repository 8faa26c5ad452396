"""`GeneralizedLinearModel` takes losses and penalties by name or from the catalogue."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier, is_regressor

import fenchel as fc
from families import GROUPS, targets
from fenchel import linear_model as lm
from fenchel.linear_model import GeneralizedLinearModel

RAMP = np.linspace(2, 0.2, 9)
DIFFERENCES = np.diff(np.eye(9), axis=0)

PENALTIES = [
    None,
    fc.L1,
    fc.NonNegative(),
    0.1 * fc.L1() + fc.NonNegative(),
    2 * fc.L1(0.3) + 0.5 * fc.SquaredL2() + fc.L1(),
    3 * fc.L1(RAMP),
    fc.L1(RAMP) + fc.SquaredL2(),
    fc.SquaredL2(0.5),
    fc.L1().shift(0.5),
    fc.L1() @ DIFFERENCES,
    2 * fc.GroupL2(3),
    fc.GroupL2(GROUPS, weights=[1, 0, 2, 3]),
    fc.GroupL2(GROUPS) + 0.5 * fc.L1(),
    fc.GroupL2(GROUPS[1:]) + 0.5 * fc.L1(),
    fc.GroupL2(3) + fc.SquaredL2(),
    fc.SortedL1(RAMP) / 2,
    fc.L2(),
    fc.LInf(),
    fc.L1Ball(1),
    fc.Box(-0.5, 0.5) + fc.L1(),
    fc.Simplex(2),
]
LOSSES = [
    fc.SquaredL2(),
    3 * fc.SquaredL2(),
    fc.Huber(0.7),
    fc.Huber(0.7) / 4,
    fc.Quantile(0.8),
    2 * fc.L1(3.0),
    fc.Hyperbolic(0.3),
    fc.Huber(0.7) + fc.SquaredL2(),
    fc.Huber(0.7).precompose(2),
]


def assert_minimizes(loss, penalty):
    """The objective is evaluated, and minimized, as a sum of the terms just as they are written."""
    X, y = targets("numbers")
    model = GeneralizedLinearModel(loss, penalty, alpha=0.2, tol=1e-9).fit(X, y)
    design, select = np.c_[X, np.ones(60)], np.eye(9, 10)
    objective = loss.shift(-y) @ -design / 60
    if penalty is not None:
        objective += 0.2 * (penalty() if isinstance(penalty, type) else penalty) @ select
    best = fc.minimize(objective, tol=1e-9)
    assert_allclose(objective(np.append(model.coef_, model.intercept_)), best.fun, rtol=1e-7)


@pytest.mark.parametrize("penalty", PENALTIES, ids=repr)
def test_a_penalty_means_what_it_means_to_minimize(penalty):
    assert_minimizes(fc.Huber(1.35), penalty)


@pytest.mark.parametrize("loss", LOSSES, ids=repr)
def test_a_loss_is_a_function_of_the_residuals(loss):
    assert_minimizes(loss, fc.L1())


@pytest.mark.parametrize(
    ("kind", "arguments", "twin"),
    [
        ("numbers", (fc.LeastSquares, "l1"), lm.Lasso(0.25)),
        ("numbers", ("squared", "elastic-net"), lm.ElasticNet(0.25)),
        ("numbers", (fc.SquaredL2(), fc.L1() + fc.NonNegative()), lm.Lasso(0.25, positive=True)),
        ("numbers", ("squared", 2 * fc.GroupL2(GROUPS)), lm.GroupLasso(GROUPS, 0.5)),
        ("numbers", (fc.Quantile(0.2), fc.L1()), lm.QuantileRegressor(quantile=0.2, alpha=0.25)),
        ("numbers", (fc.Quantile, fc.L1()), lm.QuantileRegressor(alpha=0.25)),
        ("counts", (fc.Poisson, "l2"), lm.PoissonRegressor(0.25)),
        ("two classes", (fc.Logistic([1, -1]), "l2"), lm.LogisticRegression(C=4 / 64)),
        ("classes", (fc.Multinomial, fc.SquaredL2()), lm.LogisticRegression(C=4 / 64)),
        ("classes", (fc.Hinge, "l2"), lm.LinearSVC(loss="hinge", C=4 / 64)),
        ("two classes", ("squared-hinge", "l1"), lm.LinearSVC("l1", C=4 / 64)),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_known_pair_is_the_estimator_of_that_name(kind, arguments, twin):
    X, y = targets(kind, rows=64)
    y = np.array(list("abc"))[y] if is_classifier(twin) else y
    model, twin = GeneralizedLinearModel(*arguments, 0.25).fit(X, y), twin.fit(X, y)
    assert model.solver_ == twin.solver_
    assert_allclose(model.coef_, twin.coef_, rtol=1e-9)
    assert (is_classifier(model), is_regressor(model)) == (is_classifier(twin), is_regressor(twin))
    assert model.score(X, y) == pytest.approx(twin.score(X, y))
    for method in ("decision_function", "predict_proba"):
        assert hasattr(model, method) == hasattr(twin, method)
        if hasattr(twin, method):
            assert_allclose(getattr(model, method)(X), getattr(twin, method)(X), atol=1e-9)


def mcp_slope(size, alpha, gamma):
    return np.maximum(alpha - size / gamma, 0)


def scad_slope(size, alpha, gamma):
    return np.clip((gamma * alpha - size) / (gamma - 1), 0, alpha)


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
@pytest.mark.parametrize("delta", [1.0, np.inf], ids=["huber", "squared"])
@pytest.mark.parametrize(
    ("parameters", "slope"),
    [
        ({"penalty": "mcp", "alpha": 0.15}, lambda t: mcp_slope(t, 0.15, 3)),
        ({"penalty": "scad", "alpha": 0.15, "gamma": 6}, lambda t: scad_slope(t, 0.15, 6)),
        ({"penalty": fc.Mcp(0.1, 8)}, lambda t: mcp_slope(t, 0.1, 8)),
        ({"penalty": fc.Scad(0.15)}, lambda t: scad_slope(t, 0.15, 3.7)),
        ({"penalty": fc.Scad(0.3), "alpha": 0.5}, lambda t: scad_slope(t, 0.3, 3.7) / 2),
    ],
    ids=["mcp", "scad", "Mcp", "Scad", "half of Scad"],
)
def test_a_fit_that_is_not_convex_is_stationary_and_has_no_gap(parameters, slope, delta, storage):
    X, y = targets("numbers")
    loss = "huber" if delta == 1 else "squared"
    model = GeneralizedLinearModel(loss, tol=1e-10, **parameters).fit(storage(X), y)
    assert (model.status_, model.dual_gap_) == ("converged", None)
    assert model.residual_ <= 1e-10

    pull = np.clip(y - model.predict(X), -delta, delta) / 60
    w, used = model.coef_, model.coef_ != 0
    assert 0 < used.sum() < 9
    assert_allclose(pull.sum(), 0, atol=1e-8)
    assert_allclose((pull @ X)[used], (np.sign(w) * slope(np.abs(w)))[used], atol=1e-8)
    assert np.abs(pull @ X)[~used].max() <= slope(0.0)


def test_a_loss_that_is_not_convex_ignores_outliers():
    X, y = targets("numbers")
    y[:5] += 100
    model = GeneralizedLinearModel(fc.Cauchy(2.0), "l2", 0.01, tol=1e-10).fit(X, y)
    residuals = y - model.predict(X)
    assert model.dual_gap_ is None
    assert_allclose(X.T @ (2 * residuals / (4 + residuals**2)) / 60, 0.01 * model.coef_, atol=1e-8)
    assert residuals[:5].min() > 95


def test_the_gap_of_a_scaled_loss_is_scaled():
    X, y = targets("numbers")
    cut_short = {"tol": 0, "max_iter": 1}
    plain = GeneralizedLinearModel(fc.Huber(), "l1", 0.01, **cut_short).fit(X, y)
    scaled = GeneralizedLinearModel(4 * fc.Huber(), "l1", 0.04, **cut_short).fit(X, y)
    assert scaled.dual_gap_ == 4 * plain.dual_gap_ > 0


def test_penalty_weights_multiply_those_of_the_penalty():
    X, y = targets("numbers")
    given, own = np.r_[np.inf, 0, np.full(7, 2.0)], np.r_[0, RAMP[1:]]
    model = GeneralizedLinearModel("squared", fc.L1(own), 0.05, penalty_weights=given).fit(X, y)
    twin = lm.Lasso(0.05, penalty_weights=np.r_[np.inf, 0, 2 * RAMP[2:]]).fit(X, y)
    assert_array_equal(model.coef_, twin.coef_)


@pytest.mark.parametrize(
    ("kind", "loss", "penalty"),
    [
        ("numbers", fc.Hyperbolic(0.5), 0.1 * fc.L1() + fc.Box(-1, 1)),
        ("two classes", fc.Logistic, fc.Mcp(0.05, 20)),
    ],
    ids=repr,
)
def test_cloning_and_pickling(kind, loss, penalty):
    X, y = targets(kind)
    model = GeneralizedLinearModel(loss, penalty).fit(X, y)
    restored = pickle.loads(pickle.dumps(model))
    assert_array_equal(restored.predict(X), model.predict(X))
    assert_array_equal(clone(restored).fit(X, y).coef_, model.coef_)


def test_a_new_loss_forgets_the_classes():
    X, y = targets("two classes")
    model = GeneralizedLinearModel("logistic").fit(X, y)
    assert not hasattr(model.set_params(loss="huber").fit(X, y), "classes_")


def test_a_function_sees_only_the_penalized_features_times_their_weights():
    X, y = targets("numbers")
    weights = np.r_[np.inf, 0, RAMP[2:]]
    common = {"alpha": 0.05, "penalty_weights": weights, "tol": 1e-12}
    model = GeneralizedLinearModel("squared", fc.L1().shift(0), **common).fit(X, y)
    assert_allclose(model.coef_, lm.Lasso(**common).fit(X, y).coef_, atol=1e-5)
