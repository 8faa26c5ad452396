"""What cross-validation offers beyond scikit-learn's."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import linear_model as sklearn_models
from sklearn.model_selection import PredefinedSplit, cross_val_predict

from families import targets
from fenchel.linear_model import LassoCV, LinearSVCCV, LogisticRegressionCV
from reference import data


def first_within_one_standard_error(errors):
    """`errors` has a row for each strength, strongest first, and a column for each fold."""
    mean = errors.mean(axis=1)
    standard_error = errors[mean.argmin()].std(ddof=1) / np.sqrt(errors.shape[1])
    chosen = np.argmax(mean <= mean.min() + standard_error)
    assert chosen < mean.argmin(), "the data must tell the rules apart"
    return chosen


def test_one_standard_error_rule_for_the_lasso():
    X, y = data()
    model = LassoCV(rule="one-standard-error", tol=1e-12).fit(X, y)
    assert model.alpha_ == model.alphas_[first_within_one_standard_error(model.mse_path_)]
    refit = sklearn_models.Lasso(model.alpha_, tol=1e-12).fit(X, y)
    assert_allclose(model.coef_, refit.coef_, atol=1e-5)


def test_one_standard_error_rule_for_logistic_regression():
    model = LogisticRegressionCV(Cs=30, scoring="neg_log_loss", rule="one-standard-error")
    model.fit(*data(logistic=True))
    assert model.C_[0] == model.Cs_[first_within_one_standard_error(-model.scores_[1].T)]


def test_out_of_fold_predictions():
    X, y = data()
    model = LassoCV(tol=1e-12).fit(X, y)
    expected = cross_val_predict(sklearn_models.Lasso(model.alpha_, tol=1e-12), X, y)
    assert_allclose(model.cv_predictions_, expected, atol=1e-5)


def test_out_of_fold_log_odds():
    X, y = data(logistic=True)
    model = LogisticRegressionCV(scoring="neg_log_loss", tol=1e-12).fit(X, y)
    peer = sklearn_models.LogisticRegression(C=model.C_[0], tol=1e-12, solver="newton-cholesky")
    expected = cross_val_predict(peer, X, y, method="decision_function")
    assert_allclose(model.cv_predictions_, expected, atol=1e-4)


def test_rows_never_held_out_have_no_prediction():
    fold = np.arange(70) % 3 - 1
    model = LassoCV(cv=PredefinedSplit(fold)).fit(*data())
    assert_array_equal(np.isnan(model.cv_predictions_), fold == -1)


def test_folds_may_be_masks():
    test = np.arange(70) < 20
    masked = LassoCV(cv=[(~test, test)]).fit(*data())
    listed = LassoCV(cv=[(list(range(20, 70)), range(20))]).fit(*data())
    assert_array_equal(masked.mse_path_, listed.mse_path_)


@pytest.mark.parametrize("n_jobs", [1, 3])
def test_a_scorer_of_ones_own_sees_the_held_out_rows(n_jobs):
    X, y = data(logistic=True)

    def accuracy(model, X, y):
        return np.mean(model.predict(X) == y)

    custom = LogisticRegressionCV(scoring=accuracy, n_jobs=n_jobs).fit(sp.csc_array(X), y)
    assert_allclose(custom.scores_[1], LogisticRegressionCV().fit(X, y).scores_[1])


def test_a_scorers_exception_reaches_the_caller():
    def broken(model, X, y):
        raise LookupError("no such metric")

    with pytest.raises(LookupError, match="no such metric"):
        LogisticRegressionCV(scoring=broken).fit(*data(logistic=True))


def test_the_default_folds_are_fewer_where_no_class_could_fill_five():
    model = LogisticRegressionCV(Cs=2).fit(data(rows=9)[0], np.arange(9) % 3)
    assert model.scores_[0].shape == (3, 2)


@pytest.mark.filterwarnings("ignore:The least populated class")
@pytest.mark.parametrize("model", [LogisticRegressionCV(Cs=3), LinearSVCCV(Cs=3)], ids=repr)
def test_a_class_that_one_fold_lacks(model):
    X, y = targets("classes")
    y[0] = 3
    model.fit(X, y)
    assert model.coef_.shape == (4, 9)
    assert model.cv_predictions_[0].argmax() != 3
