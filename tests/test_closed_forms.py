"""Problems small enough to solve by hand."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.exceptions import ConvergenceWarning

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
    QuantileRegressor,
    Ridge,
    lasso_path,
)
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


@pytest.mark.parametrize("unit", [1, 1e-3, 1e5])
def test_the_group_lasso_shrinks_the_norm_in_any_unit(unit):
    model = GroupLasso(2, unit**2, tol=1e-12).fit(SQUARE * unit, SQUARE @ [3, 4] * unit)
    assert_allclose(model.coef_, [2.4, 3.2], 1e-5)


def test_a_column_in_no_group_is_free():
    assert_allclose(GroupLasso([[0]], 0.5, tol=1e-12).fit(SQUARE, RESPONSE).coef_, [2.5, 1], 1e-5)


def test_a_million_empty_columns_in_groups():
    X = sp.hstack([sp.coo_array(SQUARE), sp.coo_array((4, 10**6))], format="csr")
    model = GroupLasso(2, tol=1e-12).fit(X, SQUARE @ [3, 4])
    assert_allclose(model.coef_[:2], [2.4, 3.2], 1e-5)
    assert not model.coef_[2:].any()


def test_the_multi_task_lasso_drops_a_feature_from_every_task():
    model = MultiTaskLasso(tol=1e-12).fit(SQUARE, SQUARE @ [[3, 4], [0.6, 0.7]])
    assert_allclose(model.coef_, [[2.4, 0], [3.2, 0]], 1e-5)


@pytest.mark.parametrize(("penalty", "expected"), [("mcp", [3, 0.75]), ("scad", [3, 0.5])])
def test_concave_penalties_leave_large_coefficients_alone(penalty, expected):
    model = GeneralizedLinearModel("squared", penalty, 0.5, tol=1e-12).fit(SQUARE, RESPONSE)
    assert_allclose(model.coef_, expected, 1e-9)


@pytest.mark.parametrize(
    ("model", "y", "expected"),
    [
        (LogisticRegression(C=0.01, l1_ratio=1), [0, 0, 1, 2], np.log(2) * np.r_[2, -1, -1] / 3),
        (LinearSVC("l1", C=0.01), [1, 1, 1, 0], 0.5),
        (LinearSVC("l1", "hinge", C=0.01), [1, 1, 1, 0], 1),
        (PoissonRegressor(1e3, l1_ratio=1), [10, 20, 0, 90], np.log(30)),
        (QuantileRegressor(quantile=0.6, alpha=10), [10, 20, 0, 90], 20),
    ],
    ids=["multinomial", "squared hinge", "hinge", "poisson", "quantile"],
)
def test_no_model_penalizes_its_intercept(model, y, expected):
    model.set_params(tol=1e-12).fit(SQUARE, y)
    assert not model.coef_.any()
    assert_allclose(model.intercept_, expected, 1e-5)


@pytest.mark.parametrize(
    ("model", "y"),
    [(LogisticRegression(C=np.inf), [0, 0, 1, 2]), (PoissonRegressor(0), [3, 5, 0, 0])],
    ids=["separable classes", "a level with no counts"],
)
def test_no_minimizer_is_not_convergence(model, y):
    with pytest.warns(ConvergenceWarning):
        assert model.fit(SQUARE, y).status_ != "converged"


def test_crammer_and_singer_of_two_classes_report_their_own_gap():
    """With rows w/2 and −w/2 the objective is w²/4 + C(6 − 6w + 2 + 2w): 0.64 at w = 0.8."""
    model = LinearSVC(C=0.1, multi_class="crammer_singer", fit_intercept=False, tol=1e-12)
    assert_allclose(model.fit(SIGNS, LABELS).coef_, [[0.8]], 1e-5)
    model.set_params(tol=0, max_iter=0).fit(SIGNS, LABELS)
    assert not model.coef_.any()
    assert 0.8 - 0.64 <= model.dual_gap_ <= 0.8 * (1 + 1e-12)


def test_penalty_weights_follow_the_order_of_the_groups():
    model = GroupLasso([[1], [0]], 0.5, penalty_weights=[0, np.inf], tol=1e-12)
    assert_allclose(model.fit(SQUARE, RESPONSE).coef_, [0, 1], 1e-5)
