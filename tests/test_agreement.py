"""The same script gives the same model under scikit-learn."""

import inspect

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as theirs
from sklearn import svm
from sklearn.metrics import d2_tweedie_score
from sklearn.model_selection import GroupKFold, ShuffleSplit

from families import targets
from fenchel import linear_model as ours
from reference import data

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning", "ignore:Inconsistent values")

TIGHT = {"tol": 1e-12, "max_iter": 100_000}
PEERS = {name: kind for name, kind in (vars(theirs) | vars(svm)).items() if name[0].isupper()}
WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 70)


def fit_both(name, X, y, weights=None, **parameters):
    kinds = getattr(ours, name), PEERS[name]
    return [kind(**parameters, **TIGHT).fit(X, y, weights) for kind in kinds]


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


@pytest.mark.parametrize("name", [name for name in ours.__all__ if name in PEERS])
def test_every_parameter_of_scikit_learn_is_accepted(name):
    X, y = targets("tasks") if "MultiTask" in name else data(logistic=True)
    defaults = PEERS[name]().get_params()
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


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("name", ["Lasso", "Ridge", "MultiTaskLasso", "MultiTaskElasticNet"])
def test_several_targets(name, count):
    X, y = data()
    Y = np.column_stack([y, X[:, 0] - y, y**2])[:, :count]
    alpha = np.arange(1, count + 1) if name == "Ridge" else 0.1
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


@pytest.mark.parametrize("kind", ["two classes", "classes"])
@pytest.mark.parametrize("legacy", [True, False])
@pytest.mark.parametrize(
    ("parameters", "weights"),
    [
        ({}, None),
        ({"scoring": "neg_log_loss"}, WEIGHTS),
        ({"scoring": "roc_auc_ovr", "cv": 3}, WEIGHTS),
        ({"scoring": "neg_log_loss", "class_weight": {0: 4}}, None),
        ({"scoring": "neg_log_loss", "refit": False}, None),
        ({"scoring": "neg_brier_score", "l1_ratios": [0.1, 0.7], "solver": "saga"}, None),
    ],
)
def test_cross_validated_logistic_regression(parameters, weights, legacy, kind):
    X, y = targets(kind, rows=70)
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


@pytest.mark.parametrize(
    "parameters",
    [
        {"solver": "newton-cholesky", "class_weight": "balanced"},
        {"solver": "newton-cholesky", "class_weight": {2: 3}, "fit_intercept": False},
        {"solver": "newton-cholesky", "penalty": None},
        {"solver": "saga", "l1_ratio": 0.6, "random_state": 0},
    ],
)
def test_multinomial_logistic_regression(parameters):
    X, y = targets("classes", rows=70)
    models = fit_both("LogisticRegression", X, y, WEIGHTS, **parameters)
    assert_same(models, X, "classes_")
    assert models[0].n_iter_.shape == models[1].n_iter_.shape


@pytest.mark.parametrize("kind", ["two classes", "classes"])
@pytest.mark.parametrize(
    "parameters",
    [
        {"class_weight": "balanced", "dual": True},
        {"loss": "hinge", "class_weight": {0: 3}},
        {"penalty": "l1"},
        {"multi_class": "crammer_singer", "class_weight": {1: 2}},
    ],
)
def test_support_vectors(parameters, kind):
    """With no intercept, since liblinear penalizes it."""
    X, y = targets(kind, rows=70)
    parameters = {"C": 0.1, "fit_intercept": False, "random_state": 0, **parameters}
    mine = ours.LinearSVC(tol=1e-12, **parameters).fit(X, y)
    peer = svm.LinearSVC(tol=1e-7, max_iter=10**6, **parameters).fit(X, y)  # as far as it gets
    assert_close(mine.coef_, peer.coef_)
    assert_close(mine.decision_function(X), peer.decision_function(X))
    fresh = data(seed=5)[0] + 0.1  # the optimum ties the scores of some training rows
    assert_array_equal(mine.predict(fresh), peer.predict(fresh))


def test_poisson_regression():
    X, y = targets("counts", rows=70)
    models = fit_both("PoissonRegressor", X, y, WEIGHTS, alpha=0.2, solver="newton-cholesky")
    assert_same(models, X)
    assert_close(*(model.score(X, y, WEIGHTS) for model in models))


def test_an_offset_is_the_logarithm_of_the_exposure():
    X, counts = targets("counts", rows=70)
    exposure, offset = WEIGHTS / WEIGHTS.mean(), np.log(WEIGHTS / WEIGHTS.mean())
    mine = ours.PoissonRegressor(0.2, **TIGHT).fit(X, counts, offset=offset)
    rates = theirs.PoissonRegressor(alpha=0.2, solver="newton-cholesky", tol=1e-8)
    expected = exposure * rates.fit(X, counts / exposure, exposure).predict(X)
    assert_close(mine.predict(X, offset=offset), expected)
    assert_close(mine.score(X, counts, offset=offset), d2_tweedie_score(counts, expected, power=1))


@pytest.mark.parametrize("parameters", [{"quantile": 0.8, "alpha": 0.02}, {"alpha": 0}])
def test_quantile_regression(parameters):
    X, y = data()
    mine = ours.QuantileRegressor(solver="highs-ds", tol=1e-12, **parameters)
    peer = theirs.QuantileRegressor(**parameters)
    assert_same([model.fit(X, y, WEIGHTS) for model in (mine, peer)], X)


@pytest.mark.parametrize("count", [1, 3])
@pytest.mark.parametrize("name", ["lasso_path", "enet_path"])
def test_paths_of_several_targets(name, count):
    X, Y = targets("tasks")
    start = np.ones((count, 9))
    paths = [
        getattr(module, name)(X, Y[:, :count], alphas=6, coef_init=start.copy(), **TIGHT)
        for module in (ours, theirs)
    ]
    for actual, expected in zip(*paths, strict=True):
        assert_close(actual, expected)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [("MultiTaskLassoCV", {}), ("MultiTaskElasticNetCV", {"l1_ratio": [0.2, 0.9], "cv": 3})],
)
def test_cross_validated_multi_task_regression(name, parameters):
    X, Y = targets("tasks")
    assert_same(fit_both(name, X, Y, alphas=8, **parameters), X, "alpha_", "alphas_", "mse_path_")


def test_a_class_of_no_weight_is_as_good_as_absent():
    X, y = targets("classes")
    y[:10] = 3
    model = ours.LogisticRegression(class_weight={3: 0}, tol=1e-12).fit(X, y)
    peer = theirs.LogisticRegression(solver="newton-cholesky", tol=1e-10).fit(X[10:], y[10:])
    assert_close(model.predict_proba(X), np.c_[peer.predict_proba(X), np.zeros(60)])
