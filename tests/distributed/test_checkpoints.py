"""A run continues from its checkpoint, on any number of ranks, and refuses another problem's."""

import json

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn.base import clone

import fenchel as fc
from families import targets
from fenchel import linear_model as lm
from reference import data
from shards import fit_shards, on_ranks, uneven

# Version 1, which every later release must open: a step of gradient descent towards (3, 0, -1).
VERSION_1 = {
    "format": "fenchel-checkpoint",
    "format_version": 1,
    "description": "a sum of terms in 3 unknowns",
    "measures": [
        5.0,
        5.0001972491136675,
        4.97452068429781,
        7.494685881749621,
        10358.968662258692,
        0.0,
        0.0,
    ],
    "points": {"x": {"length": 3, "support": "BQ==", "values": "AAAAAAAA+D8AAAAAAADgvw=="}},
}


@pytest.fixture
def file(tmp_path):
    return tmp_path / "run.json"


def distance():
    return fc.SquaredL2(np.array([3.0, 0.0, -1.0]))


def test_a_file_of_version_1_opens(file):
    file.write_text(json.dumps(VERSION_1))
    assert_allclose(fc.minimize(distance(), tol=0, max_iter=0, checkpoint=file).x, [1.5, 0, -0.5])


def test_minimize_goes_on_where_it_was_interrupted(file):
    X, y = data()
    F, seen = fc.LeastSquares(X, y) + fc.L1() + fc.Box(-1, 1), []

    def fail_later(iterate):
        seen.append(iterate.fun)
        if iterate.nit == 5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fc.minimize(F, method="ista", callback=fail_later, checkpoint=file)
    resumed = fc.minimize(F, trace=True, checkpoint=file)
    assert np.isclose(resumed.trace.fun[0], seen).any()
    assert_allclose(resumed.fun, fc.minimize(F).fun, rtol=1e-6)
    assert_allclose(fc.minimize(F, trace=True, checkpoint=file).trace.fun[0], resumed.fun)
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("change", ["data", "weight", "bound"])
def test_minimize_refuses_the_file_of_another_problem(file, change):
    def objective(change=None):
        X, y = data()
        y[7] += change == "data"
        return (
            fc.LeastSquares(X, y)
            + (1 + (change == "weight")) * fc.L1()
            + fc.Box(-1, 1 + (change == "bound"))
        )

    fc.minimize(objective(), checkpoint=file)
    before = file.read_bytes()
    with pytest.raises(ValueError, match=r"checkpoint: .*run\.json belongs to another problem"):
        fc.minimize(objective(change), checkpoint=file)
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: "name,age\n", "not a fenchel-checkpoint file"),
        (lambda text: text[:-40], "damaged"),
        (lambda text: text.replace('"length": 3', '"length": 300'), "incomplete"),
        (
            lambda text: text.replace('"format_version": 1', '"format_version": 2'),
            "upgrade Fenchel",
        ),
    ],
)
def test_a_file_that_is_no_whole_checkpoint_is_left_alone(file, spoil, message):
    file.write_text(text := spoil(json.dumps(VERSION_1)))
    with pytest.raises(ValueError, match=message):
        fc.minimize(distance(), checkpoint=file)
    assert file.read_text() == text


@pytest.mark.parametrize(
    ("model", "kind"),
    [
        (lm.LogisticRegression(class_weight="balanced", standardize=True), "classes"),
        (lm.LinearSVC(), "classes"),
        (lm.PoissonRegressor(0.01), "counts"),
    ],
    ids=repr,
)
def test_a_fit_continues_on_another_number_of_ranks(file, model, kind):
    X, y = targets(kind)
    X, brief = X + 5, clone(model).set_params(tol=0, max_iter=2)
    first = fit_shards(brief, X, y, uneven(y, 3), checkpoint=file)
    found = fit_shards(
        brief.set_params(max_iter=0), X, y, uneven(y, 4), sp.csr_array, checkpoint=file
    )
    assert_allclose(found.coef_, first.coef_, atol=1e-12)
    assert_allclose(found.intercept_, first.intercept_, atol=1e-9)
    resumed = fit_shards(clone(model).set_params(tol=1e-11), X, y, uneven(y, 2), checkpoint=file)
    assert_allclose(resumed.coef_, clone(model).set_params(tol=1e-11).fit(X, y).coef_, atol=1e-4)


def test_cross_validation_keeps_the_fits_that_it_has_finished(file):
    X, y = data(90, logistic=True)
    model, shards = lm.LogisticRegressionCV(Cs=8, cv=3), np.split(np.arange(90), [20, 50])
    first = fit_shards(model, X, y, shards, checkpoint=file)
    again = fit_shards(model, X, y, np.split(np.arange(90), [45]), checkpoint=file)
    assert again.rounds_ < first.rounds_ / 4
    assert_allclose(again.coefs_paths_[1], first.coefs_paths_[1])
    tighter = clone(model).set_params(tol=1e-13)
    kept = clone(tighter).fit(X, y, checkpoint=file)
    assert_allclose(kept.coefs_paths_[1], tighter.fit(X, y).coefs_paths_[1], atol=1e-5)


@pytest.mark.parametrize("change", ["entry", "target", "weight", "alpha", "standardize"])
def test_all_ranks_refuse_the_file_of_another_fit(file, change):
    def fit(comm, change=None):
        (X, y), weights = data(seed=comm.rank), np.ones(70)
        if comm.rank == 1:
            X[3, 2] += change == "entry"
            y[3] += change == "target"
            weights[3] += change == "weight"
        model = lm.Lasso(0.1 + (change == "alpha"), standardize=change == "standardize")
        return model.fit(X, y, weights, comm=comm, checkpoint=file).status_

    assert on_ranks(2, fit) == ["converged"] * 2
    for error in on_ranks(2, lambda comm: fit(comm, change)):
        assert isinstance(error, ValueError)
        assert "belongs to another problem" in str(error)


@pytest.mark.parametrize(
    "settings",
    [
        [{"penalty": fc.L1Ball(radius)} for radius in (50, 100)],
        [{"penalty": fc.L1() + fc.Box(-bound, bound)} for bound in (500, 5000)],
        [{"penalty_weights": np.r_[1, weight, np.ones(6), 1e12]} for weight in (1, 100)],
    ],
)
def test_a_path_refuses_the_file_of_a_penalty_that_differs_only_at_another_scale(file, settings):
    (X, y), (first, second) = data(), (lm.GeneralizedLinearModel(**own) for own in settings)
    first.fit_path(X, 300 * y, [1, 0.1], checkpoint=file)
    with pytest.raises(ValueError, match="belongs to another problem"):
        second.fit_path(X, 300 * y, [1, 0.1], checkpoint=file)


@pytest.mark.parametrize("penalty", ["l1", "l2"])
def test_a_grid_that_shifts_with_the_sharding_still_continues(file, penalty):
    X, y = data(90)
    model = lm.GeneralizedLinearModelCV("huber", penalty, alphas=4, cv=2, tol=1e-10)
    fit_shards(model, X, y, np.array_split(np.arange(90), 2), checkpoint=file)
    shards = np.array_split(np.arange(90), 3)
    resumed = fit_shards(model, X, y, shards, checkpoint=file)
    assert_allclose(resumed.score_path_, fit_shards(model, X, y, shards).score_path_, rtol=1e-5)
