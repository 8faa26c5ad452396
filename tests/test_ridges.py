"""Ridge penalties on shapes where factors are dear, and on several targets at once."""

import json

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import logsumexp

from fenchel.linear_model import Lasso, LogisticRegression, PoissonRegressor, Ridge


def design(rows, columns, storage):
    """Columns of uneven sizes that are not centred, and three signals."""
    rng = np.random.default_rng(0)
    X = sp.random_array((rows, columns), density=0.05, rng=rng).toarray()
    X *= rng.lognormal(0, 0.5, columns)
    signals = X @ rng.normal(size=(columns, 3))
    signals = (signals - signals.mean(0)) / signals.std(0) + 0.5 * rng.normal(size=(rows, 3))
    return (sp.csr_array(X) if storage == "sparse" else np.asarray(X, order=storage)), signals


def objective(model, X, y):
    """Per sample, and for counts up to a constant."""
    z, square = X @ model.coef_.T + model.intercept_, np.sum(model.coef_**2) / 2
    if isinstance(model, PoissonRegressor):
        return np.mean(np.exp(z) - y * z) + model.alpha * square
    z = np.column_stack([np.zeros(len(y)), z]) if z.shape[1] == 1 else z
    return np.mean(logsumexp(z, axis=1) - z[np.arange(len(y)), y]) + square / model.C / len(y)


MODELS = {
    "logistic": (LogisticRegression, {"C": 0.5}, lambda z: (z[:, 0] > 0.5).astype(int)),
    "multinomial": (LogisticRegression, {"C": 0.5}, lambda z: z.argmax(axis=1)),
    "poisson": (PoissonRegressor, {"alpha": 0.01}, lambda z: np.floor(np.exp(z[:, 0] / 2))),
}


@pytest.mark.parametrize(("storage", "intercept"), [("C", True), ("F", False), ("sparse", True)])
@pytest.mark.parametrize("name", MODELS)
def test_secants_prove_what_newton_finds(name, storage, intercept):
    (X, signals), (kind, parameters, targets) = design(700, 600, storage), MODELS[name]
    y, parameters = targets(signals), parameters | {"fit_intercept": intercept}
    best = objective(kind(**parameters, solver="newton", tol=1e-12).fit(X, y), X, y)
    for tol in (1e-2, 1e-6, 1e-13):
        model = kind(**parameters, tol=tol, n_jobs=1).fit(X, y)
        assert (model.status_, model.solver_) == ("converged", "lbfgs") or tol < 1e-6
        assert model.status_ == "converged"
        assert -1e-11 <= objective(model, X, y) - best <= model.dual_gap_ + 1e-14
    assert_array_equal(model.coef_, kind(**parameters, tol=tol, n_jobs=3).fit(X, y).coef_)


@pytest.mark.parametrize("shape", [(700, 600), (600, 700)])
def test_newton_takes_over_from_slow_secants(shape):
    X, signals = design(*shape, "C")
    X = np.cumsum(X - X.mean(0), axis=1)
    y = (signals[:, 0] > 0).astype(int)
    model = LogisticRegression(C=100).fit(X, y)
    best = objective(LogisticRegression(C=100, solver="newton", tol=1e-9).fit(X, y), X, y)
    assert (model.status_, model.solver_) == ("converged", "newton")
    assert objective(model, X, y) - best <= model.dual_gap_


@pytest.mark.parametrize("standardize", [False, True])
@pytest.mark.parametrize("storage", ["C", "sparse"])
@pytest.mark.parametrize("shape", [(200, 30), (40, 300), (900, 800)])
def test_each_target_of_a_ridge_has_its_own_proof(shape, storage, standardize, tmp_path):
    X, Y = design(*shape, storage)
    Y = Y * [1, 1e-7, 30] + [5, 0, -100]
    rng, dense = np.random.default_rng(1), X.toarray() if storage == "sparse" else X
    weights, factors = rng.uniform(0.5, 2, shape[0]), rng.uniform(0.5, 2, shape[1])
    model = Ridge(2.0, standardize=standardize, penalty_weights=factors).fit(X, Y, weights)

    centred, targets = (a - np.average(a, 0, weights) for a in (dense, Y))
    variances = np.average(centred**2, 0, weights)
    ridge = 2.0 * factors * (np.where(variances > 0, variances, 1) if standardize else 1)
    weighted = weights * centred.T
    exact = np.linalg.solve(weighted @ centred + np.diag(ridge), weighted @ targets)
    best = weights @ (targets - centred @ exact) ** 2 + ridge @ exact**2
    found = weights @ (Y - model.predict(X)) ** 2 + ridge @ model.coef_.T**2
    assert model.status_ == "converged"
    assert np.all(found - best <= model.dual_gap_ + 1e-13 * best)
    assert np.all(model.dual_gap_ <= 1e-6 * found)
    model.save(tmp_path / "model.json")
    saved = json.loads((tmp_path / "model.json").read_text())
    assert_allclose(saved["objective"], found.sum() / (2 * weights.sum()), rtol=1e-9)


def test_a_target_that_is_fitted_again_counts_all_its_iterations():
    X, Y = design(60, 8, "C")
    model = Ridge().fit(X, Y * [1e-7, 1, 1])
    assert model.dual_gap_[0] < model.dual_gap_[1] == model.dual_gap_[2]
    assert model.n_iter_ == [1, 1, 1]


def test_targets_side_by_side_are_the_single_fits(tmp_path):
    X, Y = design(200, 300, "F")
    alone = [Lasso(0.01).fit(X, y).coef_ for y in Y.T]
    assert_array_equal(Lasso(0.01).fit(X, Y).coef_, alone)
    for _ in range(2):  # the second time from the file
        model = Lasso(0.01).fit(X, Y, checkpoint=tmp_path / "progress")
        assert_allclose(model.coef_, alone, atol=1e-4)
    assert model.n_iter_ == [0, 0, 0]


@pytest.mark.parametrize("storage", ["C", "F", "csr", "csc"])
def test_a_prediction_of_several_outputs_finds_what_is_not_finite(storage):
    X, Y = design(50, 40, "C")
    model = Lasso(1e3).fit(X, Y)
    X[7, 3] = np.nan
    X = np.asarray(X, order=storage) if storage in "CF" else sp.coo_array(X).asformat(storage)
    with pytest.raises(ValueError, match="NaN at row 7, column 3"):
        model.predict(X)
