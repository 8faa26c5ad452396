"""NMF descends, and ends at points that are stationary by an independent measure."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import nnls
from sklearn import decomposition
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning

from fenchel.lowrank import NMF
from nmf_reference import divergence, multiplied, objective, parts, start, violation

BETAS = [2, 1, 0, 0.5, 1.5, 3, -1]
PENALTIES = {
    "plain": {"ridge": 0},
    "lasso": {"alpha_W": 0.01, "alpha_H": 0.003, "l1_ratio": 1.0},
    "net": {"alpha_W": 0.003, "alpha_H": 0.01, "l1_ratio": 0.3},
}
every_loss = pytest.mark.parametrize("beta", BETAS)
every_penalty = pytest.mark.parametrize("penalty", PENALTIES.values(), ids=PENALTIES)
with_holes = pytest.mark.parametrize("holes", [0, 0.3])


def fit(X, rank=4, W=None, H=None, **settings):
    model = NMF(rank, **settings, **({} if W is None else {"init": "custom"}))
    return model.fit_transform(X, W=W, H=H), model.components_, model


@every_loss
@every_penalty
@with_holes
@pytest.mark.parametrize("solver", ["auto", "multiplicative"])
def test_every_step_lowers_the_objective(beta, penalty, holes, solver):
    X = parts(24, 18, holes=holes, zeros=0.2 * (beta > 0))
    settings = {"beta_loss": beta, "solver": solver, "tol": 0, **penalty}
    runs = [fit(X, 4, *start(X, 4), max_iter=k, **settings) for k in range(13)]
    values = [objective(X, W, H, beta, **penalty) for W, H, _ in runs]
    assert (np.diff(values) < 0).all()
    assert_allclose(runs[-1][2].objective_curve_, values, rtol=1e-8)


def test_steps_in_single_precision_lower_the_objective_too():
    X = parts(150, 130, rank=7)
    runs = [fit(X, 7, tol=0, max_iter=k) for k in range(0, 60, 3)]
    values = [objective(X, W, H, 2) for W, H, _ in runs]
    assert (np.diff(values) <= 1e-12 * values[-1]).all()
    assert_allclose([model.objective_ for _, _, model in runs], values, rtol=1e-11)
    assert_allclose(runs[-1][2].objective_curve_[::3], values, rtol=1e-5)


@every_loss
@every_penalty
@with_holes
def test_multiplicative_updates_follow_their_formula(beta, penalty, holes):
    X = parts(holes=holes)
    W, H = start(X, 4)
    found = fit(X, 4, W, H, beta_loss=beta, solver="mu", tol=0, max_iter=15, **penalty)
    for _ in range(15):
        W = multiplied(X, W, H, beta, penalty.get("alpha_W", 0), penalty.get("l1_ratio", 0))
        H = multiplied(X.T, H.T, W.T, beta, penalty.get("alpha_H", 0), penalty.get("l1_ratio", 0)).T
    assert_allclose(found[0], W, rtol=1e-8, atol=1e-12)
    assert_allclose(found[1], H, rtol=1e-8, atol=1e-12)


@pytest.mark.parametrize(("beta", "l1_ratio"), [(2, 0.4), (1, 1), (0, 1), (2.5, 0.4)])
def test_multiplicative_updates_are_scikit_learns(beta, l1_ratio):
    X = parts()
    W, H = start(X, 4)
    settings = {"beta_loss": beta, "solver": "mu", "tol": 0, "max_iter": 20, "init": "custom"}
    settings |= {"alpha_W": 0.01, "l1_ratio": l1_ratio}
    mine = NMF(4, **settings).fit(X, W=W, H=H)
    theirs = decomposition.NMF(4, **settings).fit(X, W=W, H=H)
    assert_allclose(mine.components_, theirs.components_, rtol=1e-8, atol=1e-12)
    assert mine.reconstruction_err_ == pytest.approx(theirs.reconstruction_err_, rel=1e-9)


@every_loss
@every_penalty
@with_holes
def test_the_result_is_stationary(beta, penalty, holes):
    # With both holes and zeros, only a penalty makes sure that there is a minimum.
    X = parts(holes=holes, zeros=0.1 * (beta >= 1 and ("alpha_W" in penalty or not holes)))
    W, H, model = fit(X, beta_loss=beta, tol=1e-9, **penalty)
    assert model.status_ == "converged"
    l1_ratio = penalty.get("l1_ratio", 0)
    assert violation(X, W, H, beta, penalty.get("alpha_W", 0), l1_ratio) < 1e-7
    assert violation(X.T, H.T, W.T, beta, penalty.get("alpha_H", 0), l1_ratio) < 1e-7
    assert model.objective_ == pytest.approx(objective(X, W, H, beta, **penalty), rel=1e-9)
    assert model.reconstruction_err_**2 / 2 == pytest.approx(divergence(X, W @ H, beta), rel=1e-9)


@pytest.mark.parametrize("rank", [1, 3, 5, 9, 13, 18, 27])
@pytest.mark.parametrize("beta", [2, 1])
@pytest.mark.parametrize("kind", [np.asarray, sp.csr_array])
def test_every_width_of_the_kernels(rank, beta, kind):
    X = parts(141, 131, rank=rank, zeros=0.1)
    W, H, model = fit(kind(X), rank, beta_loss=beta)
    assert model.objective_ == pytest.approx(objective(X, W, H, beta), rel=1e-9)
    assert violation(X.T, H.T, W.T, beta) < 2e-3


@pytest.mark.parametrize("limit", [0, 3, 30])
def test_the_residual_is_what_the_manual_says(limit):
    X = parts(150, 130, rank=6)
    W, H, model = fit(X, 6, tol=0, max_iter=limit)

    def part(X, W, H):
        gradient = (W @ H - X) @ H.T
        return np.sum(gradient * np.minimum(W, gradient / np.sum(H**2, axis=1)))

    expected = np.sqrt(part(X, W, H) + part(X.T, H.T, W.T)) / np.linalg.norm(X)
    assert model.residual_ == pytest.approx(expected, rel=1e-6)


def test_a_tight_tolerance_outlasts_single_precision():
    X = parts(150, 130, rank=5)
    W, H, _ = fit(X, 5, tol=1e-11)
    assert max(violation(X, W, H, 2), violation(X.T, H.T, W.T, 2)) < 1e-9


@pytest.mark.parametrize("settings", [{}, {"solver": "mu", "beta_loss": 1}], ids=["cd", "mu"])
def test_the_default_is_as_good_as_scikit_learns(settings):
    for X in (parts(100, 50, rank=6), sp.csr_array(parts(40, 90, rank=6, zeros=0.3))):
        theirs = decomposition.NMF(6, max_iter=2000, random_state=0, **settings).fit(X)
        assert NMF(6, **settings).fit(X).reconstruction_err_ <= theirs.reconstruction_err_


def test_acceleration_pays():
    X = load_digits().data[:300]
    for beta in (2, 1):
        fast = fit(X, 8, beta_loss=beta, tol=0, max_iter=30)[2]
        plain = fit(X, 8, beta_loss=beta, tol=0, max_iter=300, solver="multiplicative")[2]
        assert fast.objective_ < plain.objective_


def test_rank_one_has_closed_forms():
    X = parts()
    U, s, Vt = np.linalg.svd(X)
    W, H, _ = fit(X, 1, tol=1e-10, init="random")
    assert_allclose(W @ H, s[0] * np.outer(U[:, 0], Vt[0]), rtol=1e-7)
    W, H, _ = fit(X, 1, beta_loss=1, tol=1e-10)
    assert_allclose(W @ H, np.outer(X.sum(1), X.sum(0)) / X.sum(), rtol=1e-7)


def test_nndsvd_is_scikit_learns():
    X = np.matmul(*start(parts(), 4))
    W, H, _ = fit(X, init="nndsvd", tol=0, max_iter=0)
    theirs = decomposition._nmf._initialize_nmf(X, 4, init="nndsvd", random_state=0)
    assert_allclose(W, theirs[0], atol=1e-5)
    assert_allclose(H, theirs[1], atol=1e-5)


def test_transform_solves_nonnegative_least_squares():
    _, H, model = fit(parts(), tol=1e-10, ridge=0)
    new = parts(seed=5, holes=0.2)
    for X in (new, np.nan_to_num(new)):
        expected = [nnls(H.T[seen], x[seen])[0] for x, seen in zip(X, ~np.isnan(X), strict=True)]
        assert_allclose(model.transform(X), expected, atol=1e-7)


@every_loss
@pytest.mark.parametrize("solver", ["auto", "mu"])
def test_transform_is_stationary(beta, solver):
    _, H, model = fit(parts(), beta_loss=beta, solver=solver, tol=1e-8, **PENALTIES["net"])
    new = parts() * np.random.default_rng(0).uniform(2, 3, 30)
    assert violation(new, model.transform(new), H, beta, 0.003, 0.3) < 1e-6


@pytest.mark.parametrize("beta", [2, 1, 0])
def test_holes_of_an_exact_product_are_filled(beta):
    whole = np.matmul(*start(parts(60, 50), 3))
    X = np.where(np.random.default_rng(0).random(whole.shape) < 0.5, np.nan, whole)
    W, _, model = fit(X, 3, beta_loss=beta, tol=1e-8)
    assert_allclose(model.inverse_transform(W), whole, rtol=1e-5)
    assert_array_equal(fit(np.ma.masked_invalid(X), 3, beta_loss=beta, tol=1e-8)[0], W)


@pytest.mark.parametrize(("beta", "rank"), [(2, 16), (1, 10), (0, 10)])
def test_default_fills_beat_the_means_of_the_columns(beta, rank):
    whole = load_digits().data[:500] + 4 * (beta == 0)
    holes = np.random.default_rng(0).random(whole.shape) < 0.2
    X = np.where(holes, np.nan, whole)
    W, H, model = fit(X, rank, beta_loss=beta)
    other = fit(whole, rank, beta_loss=beta)[2]

    def error(filled):
        return np.linalg.norm((filled - whole)[holes])

    baseline = error(np.nanmean(X, 0))
    assert max(error(W @ H), error(model.transform(X) @ H)) < baseline
    # Components that were fitted without a ridge give fills that are only bounded.
    assert error(other.transform(X) @ other.components_) < 2 * baseline


@every_loss
@pytest.mark.parametrize("solver", ["auto", "mu"])
def test_the_ridge_is_the_one_reported(beta, solver):
    X = parts(holes=0.3, seed=2)
    W, H, model = fit(X, 4, *start(X, 4), beta_loss=beta, solver=solver, tol=1e-9)
    ridge, curve = model.ridge_, model.objective_curve_
    assert ridge > 0
    assert (np.diff(curve) <= 1e-12 * curve[0]).all()
    assert model.objective_ == pytest.approx(objective(X, W, H, beta, ridge=ridge), rel=1e-9)
    for weights in (W, model.transform(X)):
        assert violation(X, weights, H, beta, ridge / X.shape[1]) < 1e-7
    assert violation(X.T, H.T, W.T, beta, ridge / len(X)) < 1e-7


@pytest.mark.parametrize("beta", [2, 1, 0])
def test_the_ridge_has_no_units(beta):
    X = parts(holes=0.3)
    (W, H, model), scaled = fit(X, beta_loss=beta), fit(X * 4.0**20, beta_loss=beta)
    assert_allclose(scaled[0] @ scaled[1], W @ H * 4.0**20, rtol=1e-9)
    assert scaled[2].ridge_ == pytest.approx(model.ridge_ * 4.0 ** (20 * (beta - 1)), 1e-9, abs=0)


def test_the_error_of_an_exact_fit_is_accurate():
    X = np.matmul(*start(parts(), 3))
    W, H, model = fit(X, 3, tol=1e-11)
    assert 0 < model.reconstruction_err_ < 1e-8
    assert model.reconstruction_err_ == pytest.approx(np.linalg.norm(X - W @ H), rel=1e-2)


@pytest.mark.parametrize("beta", [2, 1, 1.5])
@pytest.mark.parametrize("solver", ["auto", "multiplicative"])
def test_storage_does_not_matter(beta, solver):
    X = parts(zeros=0.6)
    coo = sp.coo_array(X)
    order = np.argsort(np.tile(coo.row, 2), kind="stable")
    halves = (np.tile(coo.data / 2, 2)[order], np.tile(coo.col, 2)[order])
    repeated = sp.csr_array((*halves, 2 * sp.csr_array(X).indptr), shape=X.shape)
    settings = {"beta_loss": beta, "solver": solver, "tol": 0, "max_iter": 10}
    W, H, _ = fit(X, **settings)
    for same in (np.asfortranarray(X), sp.csr_array(X), sp.csc_matrix(X), coo, repeated):
        found = fit(same, **settings)
        assert_allclose(found[0], W, atol=1e-5)
        assert_allclose(found[1], H, atol=1e-5)


@pytest.mark.parametrize("beta", [2, 1])
def test_a_sparse_matrix_is_never_filled_in(beta):
    rng, side = np.random.default_rng(0), 100_000
    X = sp.coo_array((rng.random(side), rng.integers(side, size=(2, side))), shape=(side, side))
    curve = fit(X, 2, beta_loss=beta, tol=0, max_iter=2)[2].objective_curve_
    assert curve[2] < curve[1] < curve[0]


@pytest.mark.parametrize("beta", [2, 1, 0])
@pytest.mark.parametrize("power", [-330, -50, 50, 330])
def test_units_do_not_matter(beta, power):
    X = parts()
    W, H, model = fit(X, beta_loss=beta)
    scaled = fit(X * 4.0**power, beta_loss=beta)
    assert_allclose(scaled[0], W * 2.0**power, rtol=1e-12)
    assert_allclose(scaled[1], H * 2.0**power, rtol=1e-12)
    assert scaled[2].residual_ == pytest.approx(model.residual_)
    error = model.reconstruction_err_ * 2.0 ** (beta * power)
    assert scaled[2].reconstruction_err_ == pytest.approx(error, abs=0)
    assert_allclose(model.transform(X * 4.0**power), model.transform(X) * 4.0**power, rtol=1e-12)


@pytest.mark.parametrize("beta", [2, 1, 0])
def test_rows_and_columns_of_very_different_sizes(beta):
    X = parts() * np.logspace(-4, 4, 40)[:, None] * np.logspace(-3, 3, 30)
    W, H, model = fit(X, beta_loss=beta)
    assert model.objective_ == pytest.approx(objective(X, W, H, beta), rel=1e-6)
    assert model.objective_ < 0.2 * fit(X, 1, beta_loss=beta)[2].objective_


@pytest.mark.parametrize("beta", [2, 1, 1.5])
@pytest.mark.parametrize("solver", ["auto", "mu"])
@pytest.mark.parametrize("blank", [0, np.nan])
def test_blank_rows_and_columns_get_zeros(beta, solver, blank):
    X = parts()
    X[[0, 7]] = X[:, [3, 29]] = blank
    W, H, model = fit(X, beta_loss=beta, solver=solver, tol=1e-7, ridge=0)
    assert max(W[[0, 7]].max(), H[:, [3, 29]].max()) < 1e-5
    rest = np.delete(np.delete(X, [0, 7], 0), [3, 29], 1)
    assert model.objective_ == pytest.approx(fit(rest, beta_loss=beta)[2].objective_, rel=1e-4)
    W, H, model = fit(X, beta_loss=beta, solver=solver, tol=1e-7)
    assert max(W[[0, 7]].max(), H[:, [3, 29]].max(), model.transform(X[:1]).max()) < 1e-5


@pytest.mark.parametrize("beta", [2, 1])
@pytest.mark.parametrize("solver", ["auto", "mu"])
@pytest.mark.parametrize(
    "X", [np.zeros((4, 3)), np.ones((5, 4)), np.eye(3), [[2.0]], [[1, 2, 3]], [[1], [0], [3]]]
)
def test_degenerate_matrices_are_fitted_exactly(beta, solver, X):
    W, H, _ = fit(X, 3, beta_loss=beta, solver=solver, tol=1e-7)
    assert_allclose(W @ H, X, atol=1e-5)


@pytest.mark.parametrize("beta", [2, 1])
@pytest.mark.parametrize("l1_ratio", [0, 1])
def test_a_huge_penalty_leaves_nothing(beta, l1_ratio):
    W, H, _ = fit(parts(), beta_loss=beta, alpha_W=1e300, l1_ratio=l1_ratio)
    assert (W @ H).max() < 1e-10


def test_a_start_that_misses_entries_recovers():
    X = parts(zeros=0.3)
    W, H = start(X, 4)
    W[:10] = H[:, :10] = 0
    W, H, _ = fit(X, 4, W, H, beta_loss=1, tol=1e-8)
    assert max(violation(X, W, H, 1), violation(X.T, H.T, W.T, 1)) < 1e-6


def test_mu_changes_over_unless_there_are_zeros_to_keep():
    X = parts()
    W, H = start(X, 4)
    assert fit(X, 4, W, H, solver="mu")[2].solver_ == "hals"
    H[0, :15] = 0
    with pytest.warns(ConvergenceWarning, match="stalled.*solver='auto'"):
        _, found, model = fit(X, 4, W, H, solver="mu")
    assert model.solver_ == "multiplicative"
    assert not found[0, :15].any()


@pytest.mark.parametrize(
    ("kind", "holes", "settings"),
    [
        (np.asarray, 0, {}),
        (np.asfortranarray, 0, {"solver": "multiplicative"}),
        (sp.csr_array, 0, {"alpha_W": 0.01}),
        (sp.csc_array, 0, {"beta_loss": 1}),
        (np.asarray, 0.2, {}),
    ],
)
def test_threads_change_no_bit(kind, holes, settings):
    X = kind(parts(1100, 300, zeros=0.3, holes=holes))
    runs = [fit(X, 10, n_jobs=count, tol=0, max_iter=3, **settings) for count in (1, 2, 5)]
    for W, H, model in runs[1:]:
        assert_array_equal(W, runs[0][0])
        assert_array_equal(H, runs[0][1])
        assert_array_equal(model.objective_curve_, runs[0][2].objective_curve_)
