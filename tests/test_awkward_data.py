"""Degenerate, badly scaled and offset data are solved at the default settings."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import StratifiedKFold

from fenchel.linear_model import Lasso, LassoCV, LogisticRegression, Ridge
from reference import MODELS, Problem, assert_optimal, data

every_model = pytest.mark.parametrize("model", MODELS)
dense_and_sparse = pytest.mark.parametrize("storage", [np.array, sp.csc_array, sp.csr_array])

DEGENERATE = {
    "empty column": lambda X: np.c_[X, np.zeros(len(X))],
    "constant column": lambda X: np.c_[np.full(len(X), 0.1), X],
    "repeated columns": lambda X: np.c_[X, X[:, :3], -X[:, 1]],
    "nearly repeated column": lambda X: np.c_[X, X[:, 0] + 1e-6 * X[:, 8]],
    "one-hot columns": lambda X: np.c_[X, np.eye(4)[np.arange(len(X)) % 4]],
    "only zeros": np.zeros_like,
    "one column": lambda X: X[:, 1:2],
}


@every_model
@dense_and_sparse
@pytest.mark.parametrize("edit", DEGENERATE)
def test_degenerate_columns(model, storage, edit):
    problem = Problem.of(model)
    problem.X = DEGENERATE[edit](problem.X)
    assert_optimal(problem, problem.fit(storage(problem.X)))


@every_model
@pytest.mark.parametrize(
    "settings",
    [
        {"alpha": 0.0},
        {"alpha": 50.0},
        {"alpha": 1e-4, "rows": 25, "columns": 150},
        {"weights": np.r_[5e3, 2e3, 0, np.ones(67)]},
    ],
    ids=["unpenalized", "null model", "wide", "uneven weights"],
)
def test_ends_of_the_range(model, settings):
    problem = Problem.of(model, **settings)
    assert_optimal(problem, problem.fit())


@every_model
@dense_and_sparse
@pytest.mark.parametrize("offsets", [300.0, 2e6, np.r_[0, 1.6e9, np.zeros(7)]], ids=["1", "2", "t"])
def test_the_intercept_absorbs_offsets(model, storage, offsets):
    problem = Problem.of(model)
    shifted = replace(problem, X=problem.X + offsets)
    problem.X = shifted.X - offsets  # exactly the shifted data, after their rounding
    assert_optimal(shifted, shifted.fit(storage(shifted.X)), problem.optimum())


@pytest.mark.parametrize("model", ["lasso", "ridge", "l1-logistic", "l2-logistic"])
@dense_and_sparse
@pytest.mark.parametrize(
    "scales", [np.full(9, 1e-7), np.logspace(7, -7, 9), np.r_[np.ones(8), 3e5]], ids=["s", "m", "1"]
)
def test_scaling_a_column_is_weighting_its_penalty(model, storage, scales):
    problem = Problem.of(model)
    power = 1 if problem.l1_ratio else 2
    common = np.median(scales) ** power
    scaled = replace(problem, X=problem.X * scales, alpha=problem.alpha * common)
    # The cap keeps Clarabel accurate, and moves the optimum by less than 1e-7.
    problem.penalty_weights = np.minimum(common / scales**power, 1e3 if problem.l1_ratio else 1e9)
    assert_optimal(scaled, scaled.fit(storage(scaled.X)), problem.optimum())


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_tolerance_is_relative_to_the_response(unit):
    problem = Problem.of("lasso")
    scaled = replace(problem, y=problem.y * unit, alpha=problem.alpha * unit)
    assert_optimal(scaled, scaled.fit(), problem.optimum() * unit**2)


@pytest.mark.parametrize("model", [Lasso(0.1), Ridge(), LassoCV()], ids=repr)
def test_a_constant_response_needs_only_the_intercept(model):
    model.fit(data()[0], np.full(70, 0.3))
    assert not model.coef_.any()
    assert_allclose(model.intercept_, 0.3, rtol=1e-14)


def test_one_row():
    model = Lasso(0.1).fit([[2.0, -5.0]], [7.0])
    assert_allclose([*model.coef_, model.intercept_], [0, 0, 7])


@pytest.mark.parametrize("model", ["l1-logistic", "l2-logistic"])
def test_separable_classes_under_a_light_penalty(model):
    problem = Problem.of(model, alpha=5e-5)
    problem.y = (problem.X[:, 0] > problem.X[:, 1] + 0.2).astype(int)
    assert_optimal(problem, problem.fit())


@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_rows_with_huge_margins_do_not_spoil_the_certificate(l1_ratio):
    X, y = load_breast_cancer(return_X_y=True)  # unscaled, and nearly separable
    for rows, _ in StratifiedKFold().split(X, y):
        for C in np.logspace(0, 4, 19):
            model = LogisticRegression(C=C, l1_ratio=l1_ratio).fit(X[rows], y[rows])
            assert model.status_ == "converged"
