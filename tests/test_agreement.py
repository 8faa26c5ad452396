"""The same script gives the same model under scikit-learn."""

import inspect

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as theirs
from sklearn.model_selection import GroupKFold, ShuffleSplit

from fenchel import linear_model as ours
from reference import data

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Inconsistent values")

TIGHT = {"tol": 1e-12, "max_iter": 100_000}
WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 70)


def fit_both(name, X, y, weights=None, **parameters):
    return [getattr(m, name)(**parameters, **TIGHT).fit(X, y, weights) for m in (ours, theirs)]


def assert_same(models, X, *attributes):
    mine, reference = models
    for name in ("coef_", "intercept_", *attributes):
        assert_close(getattr(mine, name), getattr(reference, name), name)
    for method in ("predict", "decision_function", "predict_proba", "predict_log_proba"):
        if hasattr(reference, method):
            assert_close(getattr(mine, method)(X), getattr(reference, method)(X), method)


def assert_close(actual, expected, name=""):
    if isinstance(expected, dict):
        assert list(actual) == list(expected)
        actual, expected = list(actual.values()), list(expected.values())
    assert np.shape(actual) == np.shape(expected), name
    assert_allclose(actual, expected, rtol=2e-5, atol=2e-5, err_msg=name)


@pytest.mark.parametrize("name", [name for name in ours.__all__ if name[0].isupper()])
def test_every_parameter_of_scikit_learn_is_accepted(name):
    X, y = data(logistic=True)
    defaults = getattr(theirs, name)().get_params()
    assert getattr(ours, name)(**defaults).fit(X, y).status_ == "converged"


@pytest.mark.parametrize("name", ["lasso_path", "enet_path"])
def test_every_parameter_of_a_path_is_accepted(name):
    parameters = inspect.signature(getattr(theirs, name)).parameters.values()
    defaults = {p.name: p.default for p in parameters if p.default is not p.empty}
    assert len(getattr(ours, name)(*data(), **defaults)[0]) == 100


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("Lasso", {"alpha": 0.05}),
        ("Lasso", {"alpha": 0.05, "positive": True, "selection": "random", "random_state": 3}),
        ("ElasticNet", {"alpha": 0.1, "l1_ratio": 0.3}),
        ("ElasticNet", {"alpha": 0.1, "fit_intercept": False}),
        ("Ridge", {"alpha": 7, "solver": "cholesky"}),
    ],
)
def test_regression(name, parameters, weights):
    X, y = data()
    assert_same(fit_both(name, X, y, weights, **parameters), X)


@pytest.mark.parametrize("targets", [1, 3])
@pytest.mark.parametrize("name", ["Lasso", "Ridge"])
def test_several_targets(name, targets):
    X, y = data()
    Y = np.column_stack([y, X[:, 0] - y, y**2])[:, :targets]
    alpha = 0.1 if name == "Lasso" else np.arange(1, targets + 1)
    assert_same(fit_both(name, X, Y, alpha=alpha), X)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    "parameters",
    [
        {"C": 0.5, "solver": "newton-cholesky"},
        {"C": 0.5, "solver": "newton-cholesky", "class_weight": "balanced"},
        {"C": 0.5, "solver": "newton-cholesky", "class_weight": {0: 3}},
        {"penalty": None, "solver": "newton-cholesky"},
        {"C": 0.3, "penalty": "l1", "solver": "saga", "random_state": 0},
        {"C": 0.3, "l1_ratio": 0.6, "solver": "saga", "fit_intercept": False, "random_state": 0},
    ],
)
def test_logistic_regression(parameters, weights):
    X, y = data(logistic=True)
    assert_same(fit_both("LogisticRegression", X, y, weights, **parameters), X, "classes_")


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("lasso_path", {"alphas": 20}),
        ("lasso_path", {"alphas": [0.01, 0.5, 0.1], "coef_init": np.ones(9)}),
        ("enet_path", {"n_alphas": 7, "l1_ratio": 0.2, "eps": 0.05}),
    ],
)
def test_paths(name, parameters):
    X, y = data()
    mine = getattr(ours, name)(sp.csr_array(X), y, return_n_iter=True, **parameters, **TIGHT)
    reference = getattr(theirs, name)(X, y, return_n_iter=True, **parameters, **TIGHT)
    for actual, expected in zip(mine[:3], reference[:3], strict=True):
        assert_close(actual, expected)
    assert len(mine[3]) == len(reference[3])


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("LassoCV", {"alphas": 15}),
        ("LassoCV", {"alphas": [0.01, 1, 0.1], "cv": ShuffleSplit(3, random_state=0)}),
        ("ElasticNetCV", {"alphas": 8, "l1_ratio": [0.2, 0.9], "cv": 4}),
        ("ElasticNetCV", {"alphas": [0.01, 1, 0.1], "l1_ratio": [0.2, 0.9]}),
    ],
)
def test_cross_validated_regression(name, parameters, weights):
    X, y = data()
    models = fit_both(name, X, y, weights, **parameters)
    extra = ["l1_ratio_"] if name == "ElasticNetCV" else []
    assert_same(models, X, "alpha_", "alphas_", "mse_path_", *extra)


@pytest.mark.parametrize("legacy", [True, False])
@pytest.mark.parametrize(
    ("parameters", "weights"),
    [
        ({}, None),
        ({"scoring": "neg_log_loss"}, WEIGHTS),
        ({"scoring": "roc_auc", "cv": 3}, WEIGHTS),
        ({"scoring": "neg_log_loss", "class_weight": {0: 4}}, None),
        ({"scoring": "neg_log_loss", "refit": False}, None),
        ({"scoring": "neg_brier_score", "l1_ratios": [0.1, 0.7], "solver": "saga"}, None),
    ],
)
def test_cross_validated_logistic_regression(parameters, weights, legacy):
    X, y = data(logistic=True)
    parameters = {
        "Cs": [0.5, 0.2, 2.0],
        "solver": "newton-cholesky",
        "random_state": 0,
        **parameters,
    }
    models = fit_both(
        "LogisticRegressionCV", X, y, weights, use_legacy_attributes=legacy, **parameters
    )
    assert_same(models, X, "C_", "Cs_", "scores_", "coefs_paths_")
    assert models[0].n_iter_.shape == models[1].n_iter_.shape
    assert_close(models[0].score(X, y), models[1].score(X, y))


def test_groups_reach_the_splitter():
    X, y = data()
    groups, splitter = np.arange(70) % 7, GroupKFold(3)
    direct = ours.LassoCV(cv=splitter).fit(X, y, groups=groups)
    listed = ours.LassoCV(cv=splitter.split(X, y, groups)).fit(X, y)
    assert_array_equal(direct.mse_path_, listed.mse_path_)
