"""The family on shapes that take other routes than small data do, against optimality conditions."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import lsq_linear
from scipy.special import softmax
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning

import fenchel as fc
from fenchel.linear_model import (
    GeneralizedLinearModel,
    GroupLasso,
    LinearSVC,
    LogisticRegression,
    LogisticRegressionCV,
    MultiTaskLasso,
    PoissonRegressor,
    QuantileRegressor,
)


@pytest.fixture(scope="module")
def text():
    """Wide enough to be read by rows, with some empty columns, and scores that depend on it."""
    rng = np.random.default_rng(0)
    X = sp.random_array((2500, 3000), density=0.002, format="csr", rng=rng)
    return X, X @ rng.normal(size=(3000, 3)) + 0.3 * rng.normal(size=(2500, 3))


def slopes(model, X, y):
    """The gradient of C times the loss by the predictions."""
    z = X @ np.atleast_2d(model.coef_).T + model.intercept_
    if isinstance(model, PoissonRegressor):
        return (np.exp(z) - y[:, None]) / (model.alpha * len(y))
    if isinstance(model, LinearSVC):
        return -2 * model.C * y[:, None] * np.maximum(1 - y[:, None] * z, 0)
    return model.C * (softmax(z, axis=1) - np.eye(z.shape[1])[y])


RIDGES = {
    "multinomial": (LogisticRegression(C=3), lambda z: z.argmax(axis=1)),
    "poisson": (PoissonRegressor(alpha=1e-3), lambda z: np.floor(np.exp(z[:, 0] / 2))),
    "squared hinge": (LinearSVC(C=0.5), lambda z: np.sign(z[:, 0] + 0.5)),
}


@pytest.mark.parametrize("stamped", [False, True])
@pytest.mark.parametrize("name", RIDGES)
def test_wide_sparse_ridge_fits_are_stationary(text, name, stamped):
    (X, scores), (model, targets) = text, RIDGES[name]
    if stamped:  # a column far from zero, which has to be centred
        X = sp.hstack([X, 1000 + np.linspace(0, 1, X.shape[0])[:, None]], format="csr")
    y, fits = targets(scores), []
    for matrix, threads in [(X, 1), (X, 3), (X.tocsc(), 3)]:
        model.set_params(tol=1e-12, n_jobs=threads).fit(matrix, y)
        fits.append(np.atleast_2d(model.coef_))
        u = slopes(model, X, y)
        pull = X.T @ (u - u.mean(axis=0))
        assert np.abs(pull + fits[-1].T).max() < 1e-3
        assert np.abs(u.mean(axis=0)).max() < 1e-6
    assert np.array_equal(fits[0], fits[1])


def test_wide_sparse_folds_are_scored_from_rows(text):
    X, y = text[0], text[1].argmax(axis=1)
    train, test = np.arange(500, 2500), np.arange(500)
    model = LogisticRegressionCV(Cs=[3.0], cv=[(train, test)], tol=1e-10).fit(X, y)
    alone = LogisticRegression(C=3, tol=1e-10).fit(X[train], y[train])
    assert np.allclose(model.cv_predictions_[test], alone.decision_function(X[test]), atol=1e-3)


def assert_blocks_are_optimal(W, pull, alpha):
    """For a row of each for each block."""
    norms = np.linalg.norm(W, axis=1, keepdims=True)
    active = norms[:, 0] > 0
    assert 0 < active.sum() < len(W)
    assert np.abs(pull[active] - alpha * W[active] / norms[active]).max() < 1e-7 * alpha
    assert np.linalg.norm(pull[~active], axis=1).max() <= alpha * (1 + 1e-7)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("shared", [0, 3])
def test_supports_wider_than_the_data_are_optimal(order, shared):
    rng = np.random.default_rng(1)
    X = np.asarray(rng.normal(size=(150, 1400)) + shared * rng.normal(size=(150, 1)), order=order)
    Y = X[:, :60] @ rng.normal(size=(60, 7)) + rng.normal(size=(150, 7))

    tasks = MultiTaskLasso(0.1, tol=1e-10).fit(X, Y)
    assert_blocks_are_optimal(tasks.coef_.T, X.T @ (Y - tasks.predict(X)) / 150, 0.1)
    groups = GroupLasso(7, 0.05, tol=1e-10).fit(X, Y[:, 0])
    pull = X.T @ (Y[:, 0] - groups.predict(X)) / 150
    assert_blocks_are_optimal(groups.coef_.reshape(-1, 7), pull.reshape(-1, 7), 0.05)


def test_one_separable_class_still_has_an_infimum():
    X, y = load_iris(return_X_y=True)
    model = LogisticRegression(C=np.inf).fit(X, y)
    rest = LogisticRegression(C=np.inf).fit(X[y > 0], y[y > 0])
    assert np.allclose(model.predict_proba(X)[y > 0, 1:], rest.predict_proba(X[y > 0]), atol=1e-3)


def test_separable_classes_have_no_minimizer():
    X, y = load_digits(n_class=4, return_X_y=True)
    with pytest.warns(ConvergenceWarning, match="no minimizer"):
        assert LogisticRegression(C=np.inf).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_a_nearly_hard_margin_is_found(penalty):
    X, y = load_digits(return_X_y=True)
    model = LinearSVC(C=100, penalty=penalty).fit(X[:900], y[:900] == 3)
    assert model.status_ == "converged"
    assert model.residual_ <= 1e-6


def test_many_lengthened_steps_keep_the_predictions_true():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    residuals = y - GeneralizedLinearModel(fc.Cauchy(20), None, tol=1e-9).fit(X, y).predict(X)
    pull = (X - X.mean(axis=0)).T @ (residuals / (400 + residuals**2)) / X.std(axis=0) / len(y)
    assert np.abs(pull).max() < 1e-9


def test_bounds_do_not_mind_the_units_of_columns():
    X, y = load_breast_cancer(return_X_y=True)
    model = GeneralizedLinearModel("squared", fc.Box(-0.5, 0.5), fit_intercept=False, tol=1e-9)
    best = lsq_linear(X, y, (-0.5, 0.5), method="bvls", tol=1e-14).x
    assert np.allclose(model.fit(X, y).predict(X), X @ best, atol=1e-4)


def test_counts_that_are_fitted_almost_exactly_are_proved():
    for seed in range(30):
        X = 30 * np.random.default_rng(seed).normal(size=(2, 20))
        assert PoissonRegressor(alpha=1e-3, l1_ratio=0.5).fit(X, [1, 0]).status_ == "converged"


@pytest.mark.parametrize(("alpha", "tol"), [(1e-4, 1e-11), (1e-9, 1e-6)])
def test_a_weak_penalty_on_a_kinked_loss_is_proved(alpha, tol):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        X, y = rng.normal(size=(40, 10)), rng.integers(3, size=40)
        assert QuantileRegressor(alpha=alpha, tol=tol).fit(X, y).status_ == "converged"
