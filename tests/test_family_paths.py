"""Every family has a path, and chooses its strength by cross-validation."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict

import fenchel as fc
from families import FAMILIES, GROUPS, Case, targets
from fenchel import linear_model as lm

WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 60)


@pytest.mark.parametrize("name", FAMILIES)
def test_a_path_holds_the_single_fits(name):
    case = Case.of(name, weights=WEIGHTS)
    model = case.model()
    strength = model.C if hasattr(model, "C") else model.alpha
    path = model.fit_path(case.X, case.y, strength * np.array([1, 4, 0.25]), sample_weight=WEIGHTS)
    assert not hasattr(model, "coef_")
    assert path.strengths[1] == strength
    assert np.abs(path.coefs[..., 0]).sum() < np.abs(path.coefs[..., 2]).sum()

    expected = case.objective_of(model.fit(case.X, case.y, WEIGHTS))
    assert path.coefs.shape == (*model.coef_.shape, 3)
    assert path.intercepts.shape == (*np.shape(model.intercept_), 3)
    model.coef_, model.intercept_ = path.coefs[..., 1], path.intercepts[..., 1]
    assert_allclose(case.objective_of(model), expected, rtol=2e-6)


@pytest.mark.parametrize(
    ("kind", "model"),
    [
        ("numbers", lm.Lasso()),
        ("classes", lm.LogisticRegression(l1_ratio=1)),
        ("two classes", lm.LinearSVC("l1")),
        ("numbers", lm.GroupLasso(GROUPS, penalty_weights=[1, 2, 3, 4])),
        ("numbers", lm.GroupLasso(3, l1_ratio=0.5, standardize=True)),
        ("tasks", lm.MultiTaskElasticNet()),
        ("counts", lm.PoissonRegressor(l1_ratio=1)),
        ("numbers", lm.QuantileRegressor(quantile=0.3)),
        ("numbers", lm.GeneralizedLinearModel("huber", "mcp")),
        ("numbers", lm.GeneralizedLinearModel(fc.L1(), 3 * fc.L1() + fc.NonNegative())),
        ("numbers", lm.GeneralizedLinearModel(penalty=fc.SortedL1(np.arange(9.0, 0, -1)))),
    ],
    ids=lambda value: type(value).__name__,
)
def test_the_grid_starts_where_the_first_coefficient_enters(kind, model):
    X, y = targets(kind)
    path = model.set_params(tol=1e-10).fit_path(X, y, 2, eps=0.98, sample_weight=WEIGHTS)
    assert_allclose(path.coefs[..., 0], 0, atol=1e-9)
    assert np.abs(path.coefs[..., 1]).max() > 1e-6


def test_offsets_reach_the_grid():
    X, y = targets("counts")
    offset = X[:, 1] / 2
    expected = np.exp(offset) * y.sum() / np.exp(offset).sum()
    path = lm.PoissonRegressor(l1_ratio=1).fit_path(X, y, 1, offset=offset)
    assert_allclose(path.strengths, np.abs(X.T @ (y - expected)).max() / 60)


def test_the_grid_of_ridge_is_in_its_own_units():
    X, y = targets("numbers")
    summed = lm.Ridge(tol=1e-12).fit_path(X, y, 3, sample_weight=WEIGHTS)
    mean = lm.ElasticNet(l1_ratio=0, tol=1e-12).fit_path(X, y, 3, sample_weight=WEIGHTS)
    assert_allclose(summed.strengths, WEIGHTS.sum() * mean.strengths)
    assert_allclose(summed.coefs, mean.coefs, atol=1e-6)


def loss(metric, factor=1.0, **arguments):
    return lambda model, X, y: -factor * metric(y, model.predict(X), **arguments)


SEARCHES = {
    "groups": ("numbers", "GroupLasso", {"groups": 3}, loss(metrics.mean_squared_error, 0.5)),
    "multi-task": ("tasks", "MultiTaskLasso", {}, loss(metrics.mean_squared_error, 0.5)),
    "poisson": ("counts", "PoissonRegressor", {}, loss(metrics.mean_poisson_deviance, 0.5)),
    "quantile": (
        "numbers",
        "QuantileRegressor",
        {"quantile": 0.31},
        loss(metrics.mean_pinball_loss, alpha=0.31),
    ),
    "absolute": (
        "numbers",
        "GeneralizedLinearModel",
        {"loss": fc.L1(), "penalty": 2 * fc.L1()},
        loss(metrics.mean_absolute_error),
    ),
    "multinomial": ("classes", "GeneralizedLinearModel", {"loss": "logistic"}, "neg_log_loss"),
    "svc": ("two classes", "LinearSVC", {}, "accuracy"),
    "one-vs-rest": ("classes", "LinearSVC", {}, "accuracy"),
    "class weights": ("classes", "LinearSVC", {"class_weight": {0: 3}}, "accuracy"),
    "crammer-singer": ("classes", "LinearSVC", {"multi_class": "crammer_singer"}, "accuracy"),
}


@pytest.mark.parametrize("search", SEARCHES)
def test_cross_validation_is_a_grid_search(search):
    kind, name, parameters, scoring = SEARCHES[search]
    X, y = targets(kind)
    key, grid = ("C", [0.01, 0.1, 3]) if name == "LinearSVC" else ("alpha", [0.5, 0.04, 0.001])
    parameters, cv = {**parameters, "tol": 1e-12}, KFold(3)
    model = getattr(lm, name + "CV")(cv=cv, **{key + "s": grid}, **parameters)
    model.fit(sp.csr_array(X), y)

    single = getattr(lm, name)(**parameters)
    peer = GridSearchCV(single, {key: grid}, scoring=scoring, cv=cv).fit(X, y)
    scores = [peer.cv_results_[f"split{fold}_test_score"] for fold in range(3)]
    assert_allclose(model.score_path_, np.transpose(scores), rtol=1e-4)
    assert getattr(model, key + "_") == peer.best_params_[key]
    assert_allclose(model.coef_, peer.best_estimator_.coef_, atol=1e-4)
    method = "decision_function" if hasattr(single, "decision_function") else "predict"
    held_out = cross_val_predict(peer.best_estimator_, X, y, cv=cv, method=method)
    assert_allclose(model.cv_predictions_, held_out, rtol=1e-4, atol=1e-4)


def test_offsets_reach_the_folds():
    X, y = targets("counts")
    offset, train, test = X[:, 1] / 2, np.arange(40), np.arange(40, 60)
    model = lm.PoissonRegressorCV(alphas=[0.1], cv=[(train, test)], tol=1e-12)
    model.fit(X, y, offset=offset)
    fold = lm.PoissonRegressor(0.1, tol=1e-12).fit(X[train], y[train], offset=offset[train])
    expected = fold.predict(X[test], offset[test])
    assert_allclose(model.cv_predictions_[test], expected, rtol=1e-5)
    assert_allclose(
        model.score_path_, [[-metrics.mean_poisson_deviance(y[test], expected) / 2]], 1e-5
    )


def test_a_scorer_chooses_for_a_regressor():
    X, y = targets("counts")
    grid = [3, 0.3, 0.003]
    model = lm.PoissonRegressorCV(alphas=grid, scoring="r2", tol=1e-12).fit(X, y)
    peer = GridSearchCV(lm.PoissonRegressor(tol=1e-12), {"alpha": grid}, scoring="r2").fit(X, y)
    assert_allclose(model.score_path_.mean(axis=1), peer.cv_results_["mean_test_score"], atol=1e-5)


def test_several_l1_ratios_within_groups():
    X, y = targets("numbers")
    both = lm.GroupLassoCV(3, l1_ratio=[0, 0.8], alphas=5).fit(X, y)
    each = [lm.GroupLassoCV(3, l1_ratio=ratio, alphas=5).fit(X, y) for ratio in (0, 0.8)]
    assert_array_equal(both.alphas_, [model.alphas_ for model in each])
    assert_allclose(both.mse_path_, [model.mse_path_ for model in each])
    best = min(each, key=lambda model: model.mse_path_.mean(axis=1).min())
    assert (both.l1_ratio_, both.alpha_) == (best.l1_ratio_, best.alpha_)


def test_a_path_that_is_not_convex_has_no_gaps():
    path = lm.GeneralizedLinearModel(penalty="scad").fit_path(*targets("numbers"), 5)
    assert np.isnan(path.gaps).all()
    assert path.residuals.max() <= 1e-6
