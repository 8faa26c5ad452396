"""The estimators behave as scikit-learn's tools expect."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as sklearn_models
from sklearn.base import clone
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    check_estimator,
)

import fenchel as fc
from families import Case
from fenchel import linear_model
from fenchel.linear_model import Lasso, LogisticRegression
from reference import data

PUBLIC = [getattr(linear_model, name) for name in linear_model.__all__]
ESTIMATORS = [kind() for kind in PUBLIC if hasattr(kind, "fit")]
VARIANTS = [
    linear_model.LinearSVC(loss="hinge"),
    linear_model.GeneralizedLinearModel(fc.Logistic),
]


@pytest.mark.parametrize("estimator", ESTIMATORS + VARIANTS, ids=repr)
def test_scikit_learns_checks(estimator):
    estimator = clone(estimator).set_params(tol=1e-12)  # they compare to seven digits
    if hasattr(estimator, "alphas"):
        estimator.set_params(alphas=4)  # a short grid saves time
    check_estimator(estimator, on_skip=None)
    check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_pickling_keeps_the_model(estimator):
    X, y = data(logistic=True)
    model = clone(estimator).fit(X, np.c_[y, -y] if "MultiTask" in repr(estimator) else y)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))


def test_grid_search_over_a_pipeline():
    def search(lasso):
        pipeline = make_pipeline(StandardScaler(), lasso(tol=1e-12))
        return GridSearchCV(pipeline, {"lasso__alpha": [0.01, 0.1, 1]}).fit(*data()).cv_results_

    mine, reference = search(Lasso), search(sklearn_models.Lasso)
    assert_allclose(mine["mean_test_score"], reference["mean_test_score"], atol=1e-5)


def test_feature_selection_keeps_the_support():
    X, y = data()
    selector = SelectFromModel(Lasso(alpha=0.2)).fit(X, y)
    assert_array_equal(selector.get_support(), sklearn_models.Lasso(alpha=0.2).fit(X, y).coef_ != 0)


def test_feature_names_follow_the_latest_fit():
    X, y = data(columns=3)
    frame = pd.DataFrame(X, columns=["age", "dose", "weight"])
    model = Lasso(alpha=0.1).fit(frame, pd.Series(y))
    assert list(model.feature_names_in_) == ["age", "dose", "weight"]
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["dose", "age", "weight"]])
    assert not hasattr(model.fit(X, y), "feature_names_in_")


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (-1.0, 1.0), (3, 40)])
def test_labels_of_any_type(labels):
    X, y = data(logistic=True)
    plain = LogisticRegression().fit(X, y)
    for given in (np.array(labels)[y], pd.Series(np.array(labels)[y], dtype="category")):
        model = LogisticRegression().fit(X, given)
        assert_array_equal(model.coef_, plain.coef_)
        assert_array_equal(model.predict(X), np.array(labels)[plain.predict(X)])


@pytest.mark.parametrize(
    "model", [Lasso(alpha=0.01, warm_start=True), LogisticRegression(warm_start=True)], ids=repr
)
def test_a_warm_start_resumes_from_the_last_fit(model):
    X, y = data(logistic=True)
    solution = model.fit(X, y).coef_
    assert solution.any()
    assert_allclose(model.set_params(tol=0, max_iter=0).fit(X, y).coef_, solution, rtol=1e-12)
    assert not model.set_params(warm_start=False).fit(X, y).coef_.any()


def test_a_failed_fit_keeps_the_last_model():
    X, y = data()
    model = Lasso(alpha=0.1).fit(X, y)
    before = model.predict(X)
    with pytest.raises(ValueError, match="X"):
        model.fit(np.full((70, 2), np.nan), y)
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("name", ["multinomial", "groups", "multi-task", "poisson"])
def test_a_warm_start_of_another_family(name):
    case = Case.of(name)
    model = case.fit(warm_start=True)
    solution = model.coef_
    model.set_params(tol=0, max_iter=0).fit(case.X, case.y)
    assert_allclose(model.coef_, solution, atol=1e-12)
