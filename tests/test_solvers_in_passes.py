"""The estimators under the stochastic, parallel and lock-free solvers."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import logit
from sklearn.base import clone

import fenchel as fc
from fenchel.linear_model import (
    ElasticNet,
    GeneralizedLinearModel,
    GroupLasso,
    Lasso,
    LassoCV,
    LinearSVC,
    LogisticRegression,
    MultiTaskLasso,
    PoissonRegressor,
)

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

EXACT = ["sag", "saga", "svrg", "miso", "parallel-cd", "arock"]
NOISY = ["sgd", "adagrad", "adam", "adamax", "hogwild"]


def data(is_sparse):
    """Columns far from zero and of unlike scales, and weights of which some are zero."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((400, 12)) * (rng.random((400, 12)) < (0.15 if is_sparse else 1))
    X[:, 0] = rng.standard_normal(400)
    scores = X[:, :6] @ rng.standard_normal(6) + rng.standard_normal(400)
    X[:, 0] += 1e4
    X[:, 1] *= 100
    return sp.csr_matrix(X) if is_sparse else X, scores, rng.integers(4, size=400)


FREE_AND_LEFT_OUT = np.r_[0, 1, np.inf, np.linspace(0.5, 2, 9)]
MODELS = {
    "net": (ElasticNet(0.02, penalty_weights=FREE_AND_LEFT_OUT, standardize=True), lambda s: s),
    "positive": (Lasso(0.01, positive=True), lambda s: s),
    "logistic": (LogisticRegression(C=0.1, l1_ratio=0.5), np.sign),
}


@pytest.mark.parametrize("solver", EXACT + NOISY)
@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("name", MODELS)
def test_solver_finds_the_default_fit(name, is_sparse, solver):
    (model, target), (X, scores, weights) = MODELS[name], data(is_sparse)
    best = clone(model).set_params(tol=1e-12).fit(X, target(scores), sample_weight=weights)
    own = clone(model).set_params(
        solver=solver, tol=1e-10, max_iter=3000 if solver in EXACT else 200
    )
    own.fit(X, target(scores), sample_weight=weights)
    assert own.solver_ == solver
    assert own.status_ == "converged" or solver in NOISY
    found, expected = (getattr(fit, "decision_function", fit.predict)(X) for fit in (own, best))
    assert np.std(found - expected) <= (1e-4 if solver in EXACT else 0.2) * np.std(expected)


@pytest.mark.parametrize("solver", EXACT + NOISY)
def test_no_seed_converges_falsely(solver):
    x, y = np.repeat([[1.0], [-1]], 4, axis=0), [1, 1, 1, 0, 0, 0, 0, 1]
    limit = None if solver in EXACT else 40
    model = LogisticRegression(C=2.5, l1_ratio=1, solver=solver, tol=1e-10, max_iter=limit)
    for seed in range(200):
        converged = model.set_params(random_state=seed).fit(x, y).status_ == "converged"
        assert converged or solver in NOISY
        assert not converged or abs(model.coef_.item() - logit(0.7)) < 5e-5


@pytest.mark.parametrize("solver", EXACT + NOISY)
def test_weights_are_counts(solver):
    model = LogisticRegression(C=1 / 400, l1_ratio=1, solver=solver, tol=1e-10, max_iter=5000)
    model.fit([[1.0], [1], [-1], [-1], [50]], [1, 0, 0, 1, 0], sample_weight=[3000, 1000] * 2 + [0])
    assert model.status_ == "converged" or solver in NOISY
    assert abs(model.coef_.item() - logit(0.7)) < (5e-5 if solver in EXACT else 0.1)


def test_a_noisy_solver_keeps_an_optimal_start():
    X, scores, _ = data(False)
    model = Lasso(1e3, solver="sgd").fit(X, scores)
    assert model.status_ == "converged"
    assert not model.coef_.any()


def test_cross_validation_agrees():
    X, scores, _ = data(True)
    own, best = (
        LassoCV(alphas=6, cv=3, solver=s, tol=1e-10).fit(X, scores) for s in ("svrg", "auto")
    )
    np.testing.assert_allclose(own.mse_path_, best.mse_path_, rtol=1e-4)


@pytest.mark.parametrize("solver", ["saga", "miso", "parallel-cd"])
@pytest.mark.parametrize(
    ("model", "target"),
    [
        (LogisticRegression(C=0.1), lambda s: np.digitize(s, [-1, 1])),
        (LinearSVC(C=0.01), np.sign),
        (GroupLasso(3, 0.05, standardize=True), lambda s: s),
        (MultiTaskLasso(0.05), lambda s: np.c_[s, s**2]),
        (PoissonRegressor(alpha=0.1), lambda s: np.floor(20 * np.exp(s / 2))),
        (GeneralizedLinearModel("squared", "mcp", alpha=0.01, standardize=True), lambda s: s),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_whole_family(model, target, solver):
    X, scores, _ = data(False)
    best = clone(model).set_params(tol=1e-12).fit(X, target(scores))
    own = clone(model).set_params(solver=solver, tol=1e-10).fit(X, target(scores))
    assert (own.solver_, own.status_) == (solver, "converged")
    np.testing.assert_allclose(own.coef_, best.coef_, atol=1e-4)


@pytest.mark.parametrize("solver", EXACT)
@pytest.mark.parametrize("fit_intercept", [False, True])
def test_large_counts_overturn_no_solver(solver, fit_intercept):
    rng = np.random.default_rng(7)
    X = rng.standard_normal((500, 8))
    y = rng.poisson(1000 * np.exp(0.4 * X @ rng.standard_normal(8)))
    model = PoissonRegressor(alpha=0.01, fit_intercept=fit_intercept)
    own = clone(model).set_params(solver=solver).fit(X, y)
    assert own.status_ == "converged"
    np.testing.assert_allclose(own.coef_, model.fit(X, y).coef_, atol=1e-2)


def test_a_penalty_on_all_columns_together():
    X, scores, _ = data(False)
    penalty = fc.SortedL1(np.linspace(2, 1, 12))
    model = GeneralizedLinearModel("huber", penalty, alpha=0.02, standardize=True, tol=1e-10)
    own = clone(model).set_params(solver="saga").fit(X, scores)
    np.testing.assert_allclose(own.coef_, clone(model).fit(X, scores).coef_, atol=1e-4)
    with pytest.raises(ValueError, match="parallel-cd does not apply: the penalty is not a sum"):
        model.set_params(solver="parallel-cd").fit(X, scores)
