"""Problems small enough to solve by hand."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning

from fenchel.linear_model import ElasticNet, Lasso, LassoCV, LogisticRegression, Ridge, lasso_path
from reference import data

# Orthonormal columns, so the lasso soft-thresholds the coefficients (3, 1).
SQUARE = np.array([[1.0, 1], [1, -1], [-1, 1], [-1, -1]])
RESPONSE = SQUARE @ [3, 1]
# Each sign is right three times in four, so l1-logistic gives w = logit(3/4 - alpha).
SIGNS = np.repeat([[1.0], [-1]], 4, axis=0)
LABELS = np.array([1, 1, 1, 0, 0, 0, 0, 1])


def lasso(X=SQUARE, y=RESPONSE, alpha=0.5, **options):
    return Lasso(alpha, tol=1e-12, **options).fit(X, y)


def l1_logistic(X, y, alpha, weights=None):
    total = len(y) if weights is None else sum(weights)
    return LogisticRegression(C=1 / (alpha * total), l1_ratio=1, tol=1e-12).fit(X, y, weights)


@pytest.mark.parametrize("unit", [1, 1e-3, 1e5])
def test_lasso_soft_thresholds_in_any_unit(unit):
    assert_allclose(lasso(SQUARE * unit, RESPONSE * unit, 0.5 * unit**2).coef_, [2.5, 0.5], 1e-5)


def test_elastic_net_thresholds_then_shrinks():
    model = ElasticNet(alpha=1, l1_ratio=0.5, tol=1e-12).fit(SQUARE, RESPONSE)
    assert_allclose(model.coef_, np.array([2.5, 0.5]) / 1.5, 1e-5)


@pytest.mark.parametrize("shape", [(70, 9), (20, 90)])
def test_ridge_solves_the_normal_equations(shape):
    X, y = data(*shape)
    centred = X - X.mean(axis=0)
    expected = np.linalg.solve(centred.T @ centred + 3 * np.eye(shape[1]), centred.T @ y)
    assert_allclose(Ridge(3, tol=1e-12).fit(X, y).coef_, expected, atol=1e-6)


@pytest.mark.parametrize(("weights", "expected"), [((1, 0), (2.5, 1)), ((1, np.inf), (2.5, 0))])
def test_penalty_weights_free_or_exclude_a_column(weights, expected):
    assert_allclose(lasso(penalty_weights=weights).coef_, expected, 1e-5)


@pytest.mark.parametrize("storage", [np.array, sp.csr_array])
def test_standardizing_penalizes_in_standard_deviations(storage):
    model = lasso(storage(SQUARE * [100, 0.01] + 7), standardize=True)
    assert_allclose(model.coef_, [2.5 / 100, 0.5 / 0.01], 1e-5)


def test_sparse_data_are_centred():
    model = lasso(sp.csc_array(SQUARE + 10))
    assert_allclose([*model.coef_, model.intercept_], [2.5, 0.5, -30], 1e-5)


@pytest.mark.parametrize("layout", ["csc", "csr"])
def test_a_million_empty_columns(layout):
    model = lasso(sp.hstack([sp.coo_array(SQUARE), sp.coo_array((4, 10**6))], format=layout))
    assert_allclose(model.coef_[:2], [2.5, 0.5], 1e-5)
    assert not model.coef_[2:].any()


def test_weights_reach_the_grid():
    weights = [3, 1, 1, 3]
    assert lasso_path(SQUARE, RESPONSE, sample_weight=weights)[0][0] == pytest.approx(3.5)
    assert LassoCV(cv=2).fit(SQUARE, RESPONSE, weights).alphas_[0] == pytest.approx(3.5)


def test_positivity_reaches_the_grid():
    y = SQUARE @ [-50, 1]
    assert lasso_path(SQUARE, y, positive=True)[0][0] == pytest.approx(1)
    assert LassoCV(cv=2, positive=True).fit(SQUARE, y).alphas_[0] == pytest.approx(1)


@pytest.mark.parametrize("unit", [1, 1e90, 1e-90])
def test_l1_logistic_in_any_unit(unit):
    model = l1_logistic(SIGNS * unit, LABELS, 0.05 * unit)
    assert_allclose(model.coef_ * unit, [[logit(0.7)]], 1e-5)


@pytest.mark.parametrize("unit", [1e-180, 1e180])
def test_units_whose_squares_are_out_of_range_are_fitted_or_refused(unit):
    try:
        outcome = l1_logistic(SIGNS * unit, LABELS, 0.05 * unit).coef_.item() * unit
    except ValueError as error:
        outcome = str(error).partition(":")[0]
    assert outcome in (pytest.approx(logit(0.7), 1e-5), "X")


def test_weights_are_counts():
    model = l1_logistic([[1], [1], [-1], [-1]], [1, 0, 0, 1], 0.05, [3000, 1000, 3000, 1000])
    assert_allclose(model.coef_, [[logit(0.7)]], 1e-5)


def test_the_intercept_is_not_penalized():
    model = l1_logistic(SQUARE, [1, 1, 1, 0], alpha=1)
    assert not model.coef_.any()
    assert_allclose(model.intercept_, [np.log(3)], 1e-5)


def test_separable_classes_without_a_penalty_do_not_converge():
    with pytest.warns(ConvergenceWarning):
        assert LogisticRegression(C=np.inf).fit(SIGNS, SIGNS[:, 0]).status_ != "converged"
