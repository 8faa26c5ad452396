"""Bad input raises an error that names the argument."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import fenchel as fc
from fenchel.linear_model import (
    ElasticNet,
    ElasticNetCV,
    GeneralizedLinearModel,
    GeneralizedLinearModelCV,
    GroupLasso,
    Lasso,
    LassoCV,
    LinearSVC,
    LinearSVCCV,
    LogisticRegression,
    LogisticRegressionCV,
    MultiTaskLasso,
    PoissonRegressor,
    PoissonRegressorCV,
    QuantileRegressor,
    Ridge,
    lasso_path,
)
from reference import data

X, y = data(logistic=True)
MODELS = [Lasso, Ridge, LassoCV, LogisticRegression, LogisticRegressionCV]
MODELS += [GeneralizedLinearModel, GroupLasso, LinearSVC, PoissonRegressor, QuantileRegressor]


def refused(argument, detail=""):
    return pytest.raises((ValueError, TypeError), match=rf"(?s)\b{argument}\b.*{detail}")


def spoiled(array, value):
    array = np.array(array, dtype=float)
    array[(41, 7)[: array.ndim]] = value
    return array


def out_of_bounds():
    A = sp.csr_array(X)
    A.indices[5] = 9
    return A


BAD_DATA = {
    "NaN": ("X", spoiled(X, np.nan), y, None),
    "infinity": ("X", spoiled(X, -np.inf), y, None),
    "missing": ("X", pd.DataFrame(spoiled(X, np.nan)).astype("Float64"), y, None),
    "masked": ("X", np.ma.masked_equal(spoiled(X, -999), -999), y, None),
    "text": ("X", np.full(X.shape, "high"), y, None),
    "complex": ("X", X * 1j, y, None),
    "sparse complex": ("X", sp.csr_array(X * 1j), y, None),
    "corrupt indices": ("X", out_of_bounds(), y, None),
    "a vector": ("X", X[:, 0], y, None),
    "no rows": ("X", X[:0], y[:0], None),
    "no columns": ("X", X[:, :0], y, None),
    "no sparse columns": ("X", sp.csc_array((70, 0)), y, None),
    "NaN in y": ("y", X, spoiled(y, np.nan), None),
    "short y": ("y", X, y[1:], None),
    "y twice over": ("y", X, np.r_[y, y], None),
    "no y": ("y", X, None, None),
    "deep y": ("y", X, y.reshape(70, 1, 1), None),
    "negative weight": ("sample_weight", X, y, spoiled(np.ones(70), -1)),
    "NaN weight": ("sample_weight", X, y, spoiled(np.ones(70), np.nan)),
    "zero weights": ("sample_weight", X, y, np.zeros(70)),
    "short weights": ("sample_weight", X, y, np.ones(69)),
}


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("case", BAD_DATA)
def test_bad_data(model, case):
    argument, *arrays = BAD_DATA[case]
    with refused(argument):
        model().fit(*arrays)


@pytest.mark.parametrize("storage", [np.array, np.asfortranarray, sp.csr_array, sp.csc_array])
def test_the_place_of_a_nan_is_named(storage):
    bad = storage(spoiled(X, np.nan))
    with refused("X", r"\b41\b.*\b7\b"):
        Lasso().fit(bad, y)
    with refused("X", r"\b41\b.*\b7\b"):
        Lasso().fit(X, y).predict(bad)


@pytest.mark.parametrize(
    ("model", "name", "values"),
    [
        (Lasso, "alpha", [-1, np.nan, "1", None, [1, 2]]),
        (Ridge, "alpha", [-1, np.nan, "1", None, [1, 2]]),
        (ElasticNet, "l1_ratio", [-0.1, 1.1, np.nan]),
        (Lasso, "tol", [-1, np.nan, None]),
        (Lasso, "max_iter", [-1, 2.5, 10**30]),
        (Lasso, "time_limit", [-1, np.nan, "1s"]),
        (Lasso, "n_jobs", [0, 1.5]),
        (Lasso, "random_state", [-1, "seed"]),
        (Lasso, "solver", ["simplex", None]),
        (Lasso, "fit_intercept", ["False", None]),
        (Lasso, "penalty_weights", [np.ones(8), -np.ones(9), np.full(9, np.nan), np.ones((9, 1))]),
        (LassoCV, "alphas", [0, [], 10**12, "many"]),
        (LassoCV, "eps", [0, -1, np.nan]),
        (LassoCV, "cv", [1, 71, [], [([0, 1], [70])], [([], [1])], "five"]),
        (LassoCV, "rule", ["1se", None]),
        (ElasticNetCV, "l1_ratio", [[], [0.5, 2]]),
        (LogisticRegression, "C", [0, -1, np.nan]),
        (LogisticRegression, "penalty", ["l3"]),
        (LogisticRegression, "class_weight", [{0: -1}, "even"]),
        (LogisticRegressionCV, "Cs", [0, []]),
        (LogisticRegressionCV, "l1_ratios", [[]]),
        (LogisticRegressionCV, "scoring", ["luck"]),
        (LinearSVC, "C", [0, -1, np.nan]),
        (LinearSVC, "loss", ["logistic", None]),
        (LinearSVC, "penalty", ["elasticnet", None]),
        (LinearSVC, "multi_class", ["ovo"]),
        (LinearSVCCV, "Cs", [0, []]),
        (GroupLasso, "groups", [0, 2, 1.5, None, "abc", [], [3, 3, 3], [[0], []], [[0.5]]]),
        (GroupLasso, "groups", [[[0, 1], [1, 2]], [[0, 0]], [[9]], [[-1]], [[[0, 1]]]]),
        (GroupLasso, "l1_ratio", [-0.1, 1.1]),
        (QuantileRegressor, "quantile", [0, 1, np.nan, "half"]),
        (GeneralizedLinearModel, "loss", ["l3", None, abs, fc.Hyperbolic, fc.Huber(np.ones(3))]),
        (GeneralizedLinearModel, "loss", [fc.LeastSquares(X, y), 2 * fc.Logistic(2 * y - 1)]),
        (GeneralizedLinearModel, "loss", [fc.SquaredL2(0.5), fc.Huber(np.linspace(1, 2, 70))]),
        (GeneralizedLinearModel, "penalty", ["l3", 0.1, fc.SortedL1, fc.L1(np.ones(3))]),
        (
            GeneralizedLinearModel,
            "penalty",
            [fc.GroupL2(2), fc.GroupL2([[0, 1], [1]]), fc.Nuclear()],
        ),
        (partial(GeneralizedLinearModel, "huber"), "delta", [0, -1, np.nan, None]),
        (partial(GeneralizedLinearModel, penalty="mcp"), "gamma", [0, np.nan, "3"]),
        (partial(GeneralizedLinearModel, penalty="scad"), "gamma", [1]),
        (partial(GroupLasso, 3), "penalty_weights", [np.ones(4)]),
        (partial(GeneralizedLinearModel, penalty=fc.L1(np.ones(9))), "penalty_weights", [[1, 2]]),
        (GeneralizedLinearModelCV, "penalty", [None, fc.NonNegative()]),
    ],
)
def test_bad_parameters(model, name, values):
    for value in values:
        with refused(name):
            model(**{name: value}).fit(X, y)


@pytest.mark.parametrize("model", [LogisticRegression, LogisticRegressionCV, LinearSVC])
@pytest.mark.parametrize(
    ("labels", "detail"), [(np.ones(70), "1 class"), (np.arange(70) % 3 / 2, "continuous")]
)
def test_labels_that_are_not_classes(model, labels, detail):
    with refused("y", detail):
        model().fit(X, labels)


def test_weights_that_leave_one_class():
    with pytest.raises(ValueError, match="class"):
        LogisticRegression().fit(X, y, sample_weight=y)


def test_a_warm_start_of_another_width():
    model = Lasso(warm_start=True).fit(X, y)
    with refused("warm_start"):
        model.fit(X[:, :4], y)


@pytest.mark.parametrize(
    "option", [{"coef_init": np.ones(3)}, {"fit_intercept": True}, {"tolerance": 1}], ids=str
)
def test_bad_path_options(option):
    with refused(*option):
        lasso_path(X, y, **option)


def test_a_negative_count():
    with refused("y", r"\b41\b"):
        PoissonRegressor().fit(X, spoiled(y, -1))


@pytest.mark.parametrize("offset", [np.ones(69), np.ones((70, 1)), spoiled(y, np.nan), "log"])
def test_a_bad_offset(offset):
    with refused("offset"):
        PoissonRegressor().fit(X, y, offset=offset)
    with refused("offset"):
        PoissonRegressor().fit(X, y).predict(X, offset)


def test_a_scorer_that_would_miss_the_offset():
    with refused("scoring", "offset"):
        PoissonRegressorCV(scoring="r2").fit(X, y, offset=X[:, 0])


def test_the_wrong_number_of_targets():
    with refused("y", "use Lasso"):
        MultiTaskLasso().fit(X, y)
    with refused("y", "one target"):
        Lasso().fit_path(X, np.c_[y, y])
    with refused("coef_init"):
        lasso_path(X, np.c_[y, y], coef_init=np.ones((9, 2)))


def test_a_function_that_cannot_do_what_is_asked():
    with refused("positive"):
        options = {"positive": True, "penalty_weights": range(9)}
        GeneralizedLinearModel(penalty=fc.TotalVariation(), **options).fit(X, y)
    with refused("penalty", "several classes"):
        GeneralizedLinearModel("logistic", fc.GroupL2(3) + fc.L2()).fit(X, np.arange(70) % 3)
