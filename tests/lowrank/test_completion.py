"""Both methods against the truth, cvxpy and the optimality conditions."""

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from completions import low_rank, miss, noisy, stored
from fenchel import ConvergenceWarning
from fenchel.lowrank import complete


@pytest.mark.parametrize("spread", [1, 1000])
@pytest.mark.parametrize(
    "settings",
    [{}, {"rank": 4}, {"alpha": 0}, {"rank": 4, "alpha": 0}, {"method": "nuclear", "alpha": 0}],
    ids=str,
)
def test_an_incoherent_matrix_is_recovered(settings, spread):
    matrix, holes = low_rank((110, 90), 4, 0.4, spread=spread)
    result = complete(holes, **settings)
    assert (result.success, result.alpha) == (True, 0)
    assert miss(result, matrix) < 1e-5
    assert result.rank == 4


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("alpha", [0, None])
def test_twice_as_many_entries_as_unknowns_are_enough_for_alternation(alpha, seed):
    matrix, holes = low_rank((100, 100), 3, 0.12, seed=seed)
    assert miss(complete(holes, 3, alpha), matrix) < 1e-6


@pytest.mark.parametrize("settings", [{"alpha": 0}, {"alpha": 1e-3}, {"rank": 10}], ids=str)
def test_a_light_weight_or_a_generous_rank_does_not_mislead_the_search(settings):
    matrix, holes = low_rank((100, 100), 5, 0.25)
    assert miss(complete(holes, **settings), matrix) < 1e-3


@pytest.mark.parametrize("settings", [{"rank": 0}, {"alpha": 1e-3}], ids=str)
def test_rare_raters_keep_their_biases_in_check(settings):
    rng = np.random.default_rng(0)
    holes = np.where(rng.random((400, 300)) < 0.007, rng.standard_normal((400, 300)), np.nan)
    assert np.std(complete(holes, **settings).x) < 0.3


def convex_optimum(holes, alpha, bias_weights=None):
    known = ~np.isnan(holes)
    X, mean = cp.Variable(holes.shape), cp.Variable()
    b, c = cp.Variable((holes.shape[0], 1)), cp.Variable((1, holes.shape[1]))
    if alpha == 0:
        problem = cp.Problem(cp.Minimize(cp.normNuc(X)), [X[known] == holes[known]])
        return problem.solve(cp.CLARABEL), X.value
    model, penalty = X, alpha * cp.normNuc(X)
    if bias_weights:
        model = X + mean + b @ np.ones(c.shape) + np.ones(b.shape) @ c
        penalty += (bias_weights[0] * cp.sum_squares(b) + bias_weights[1] * cp.sum_squares(c)) / 2
    loss = cp.sum_squares(model[known] - holes[known]) / 2
    return cp.Problem(cp.Minimize(loss + penalty)).solve(cp.CLARABEL), model.value


@pytest.mark.parametrize(("alpha", "biases"), [(0, False), (0.1, False), (2, False), (0.7, True)])
def test_the_convex_problem_agrees_with_cvxpy(alpha, biases):
    _, holes = noisy((14, 11), 2, 0.6)
    result = complete(holes, alpha=alpha, method="nuclear", biases=biases, tol=1e-8)
    optimum, matrix = convex_optimum(holes, alpha, result.bias_weights)
    assert result.success
    assert result.fun == pytest.approx(optimum, rel=1e-6)
    assert miss(result, matrix) < 1e-3
    for steps in range(6):
        early = complete(holes, alpha=alpha, method="nuclear", biases=biases, tol=0, max_iter=steps)
        assert early.fun - early.gap <= optimum * (1 + 1e-7)


def test_with_no_weight_the_known_entries_are_matched():
    _, holes = noisy((40, 30), 2, 0.5)
    result = complete(holes, alpha=0, method="nuclear")
    assert np.nanmax(abs(result.x - holes)) <= 1e-6 * np.nanmax(abs(holes))
    assert result.fun == pytest.approx(np.linalg.norm(result.x, "nuc"), rel=1e-9)


@pytest.mark.parametrize("shape", [(30, 20), (1, 7), (5, 1), (1, 1)])
@pytest.mark.parametrize("alpha", [0.05, 3.0, 1e3])
def test_a_full_matrix_has_its_singular_values_thresholded(shape, alpha):
    matrix = np.random.default_rng(0).standard_normal(shape)
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    result = complete(matrix, alpha=alpha, method="nuclear", tol=1e-10)
    np.testing.assert_allclose(result.x, left * (values - alpha).clip(0) @ right, atol=1e-4)


@pytest.mark.parametrize("seed", range(3))
def test_the_gap_is_no_less_than_a_dense_svd_proves(seed):
    _, holes = noisy((150, 100), 3, 0.2, seed=seed)
    result = complete(stored(holes), alpha=4.0, method="nuclear")
    residuals = np.nan_to_num(holes - result.x)
    Z = residuals * min(1, 4.0 / np.linalg.norm(residuals, 2))
    assert result.fun == pytest.approx(
        np.sum(residuals**2) / 2 + 4.0 * np.linalg.norm(result.x, "nuc")
    )
    dual = np.nansum(Z * holes) - np.sum(Z**2) / 2
    assert 0.99 * (result.fun - dual) <= result.gap <= 1e-6 * result.fun


def test_too_low_a_cap_on_the_rank_is_not_called_converged():
    with pytest.warns(ConvergenceWarning):
        result = complete(noisy()[1], rank=1, alpha=1.0, method="nuclear")
    assert (result.status, result.rank) == ("stalled", 1)
    assert result.gap > 0.01 * result.fun


@pytest.mark.parametrize("biases", [True, False])
@pytest.mark.parametrize(("rank", "alpha"), [(2, 0.5), (9, 3.0), (40, 3.0)])
def test_alternation_falls_at_each_step_to_a_stationary_point(rank, alpha, biases):
    _, holes = noisy()
    result = complete(holes, rank, alpha, biases=biases, tol=1e-7, trace=True)
    assert (result.success, result.gap) == (True, None)
    assert np.isnan(result.trace.gap).all()
    assert np.diff(result.trace.fun).max() <= 1e-13 * result.fun

    (U, V), (b, c), (on_b, on_c) = result.factors, result.biases, result.bias_weights or (0, 0)
    R = np.nan_to_num(holes - result.mean - b[:, None] - c - U @ V.T)
    penalty = alpha * (np.sum(U**2) + np.sum(V**2)) + on_b * b @ b + on_c * c @ c
    assert result.fun == pytest.approx((np.sum(R**2) + penalty) / 2, rel=1e-12)
    gradients = [R @ V - alpha * U, R.T @ U - alpha * V]
    if biases:
        gradients += [R.sum(1) - on_b * b, R.sum(0) - on_c * c, R.sum()]
    assert max(map(np.linalg.norm, gradients)) < 1e-4


@pytest.mark.parametrize("method", ["als", "nuclear"])
def test_the_chosen_model_beats_the_biases_and_knows_its_error(method):
    matrix, holes = noisy()
    result = complete(holes, method=method, biases=True)
    unseen = np.isnan(holes)
    error, of_biases = (
        np.hypot(np.sqrt(np.mean((fit.x - matrix)[unseen] ** 2)), 0.4)
        for fit in (result, complete(holes, rank=0))
    )
    assert error < 0.62 * of_biases
    assert result.held_out_error == pytest.approx(error, rel=0.1)
    assert result.baseline_error == pytest.approx(of_biases, rel=0.1)
    assert method == "nuclear" or result.rank == 3


def test_the_chosen_weight_is_as_good_as_the_best_of_a_grid():
    matrix, holes = noisy(seed=1)
    best = min(miss(complete(holes, 3, alpha), matrix) for alpha in np.geomspace(0.1, 5, 9))
    assert miss(complete(holes), matrix) < 1.02 * best


def test_noise_alone_gets_no_components_worth_the_name():
    rng = np.random.default_rng(0)
    holes = np.where(rng.random((100, 80)) < 0.4, rng.standard_normal((100, 80)), np.nan)
    assert np.std(complete(holes).x) < 0.1


@pytest.mark.parametrize("method", ["als", "nuclear"])
@pytest.mark.parametrize("unit", [4.0**-150, 4.0**150])
def test_units_do_not_matter(method, unit):
    _, holes = noisy((40, 30), 2, 0.5)
    plain, scaled = complete(holes, method=method), complete(unit * holes, method=method)
    np.testing.assert_array_equal(scaled.x, unit * plain.x)
    assert (scaled.alpha, scaled.fun) == (unit * plain.alpha, unit**2 * plain.fun)


def test_a_large_offset_does_not_hide_the_structure():
    matrix, holes = low_rank((60, 50), 2, 0.5)
    result = complete(holes + 1e9, 2, 0)
    assert abs(result.x - 1e9 - matrix).max() < 1e-4


@pytest.mark.parametrize("settings", [{"rank": 6}, {"method": "nuclear", "alpha": 12.0}], ids=str)
def test_threads_do_not_change_a_bit(settings):
    _, holes = noisy((400, 300), 3, 0.2)
    one, three = (complete(holes, threads=threads, **settings) for threads in (1, 3))
    np.testing.assert_array_equal(one.x, three.x)


@pytest.mark.parametrize("method", ["als", "nuclear"])
def test_memory_follows_the_entries(method):
    matrix, holes = low_rank((50, 40), 2, 0.6)
    small = stored(holes)
    # Dense, this would take 8 TB.
    vast = sparse.coo_array((small.data, (small.row * 20_000, small.col * 25_000)), (10**6, 10**6))
    result = complete(vast, 2 if method == "als" else None, 0, method=method)
    found = result.predict(20_000 * np.arange(50)[:, None], 25_000 * np.arange(40))
    np.testing.assert_allclose(found, matrix, atol=1e-4)
