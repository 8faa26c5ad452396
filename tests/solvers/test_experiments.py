"""With its step fixed, a method is the textbook iteration, to the digit."""

import math
from decimal import Decimal
from functools import cache

import cvxpy as cp
import numpy as np
import pytest
from scipy import ndimage
from scipy.linalg import solveh_banded

import fenchel as fc
from judge import iterate, minimize
from sums import Case, Draw
from sums.case import squares
from sums.regression import lasso_of


def assert_digits(value, figure):
    """The value rounds to the figure."""
    assert abs(value - float(figure)) <= 0.5 * 10.0 ** Decimal(figure).as_tuple().exponent


def assert_gaps(figures, gap, objective, method, x0=None, **options):
    for k, figure in figures.items():
        assert_digits(gap(iterate(objective, method, k, x0, **options).x), figure)


def rms(error):
    return np.sqrt(np.mean(error**2))


def noisy_levels(repeats):
    levels = np.repeat([0.0, 2, -1, 1, 0], repeats)
    return levels, levels + 0.5 * np.random.default_rng(0).standard_normal(len(levels))


def test_acceleration():
    rng = np.random.default_rng(0)
    A = rng.standard_normal((300, 200)) * np.logspace(0, -2, 200)
    b = A @ rng.standard_normal(200) + 0.01 * rng.standard_normal(300)
    F, L, best = (
        fc.LeastSquares(A, b),
        np.linalg.norm(A, 2) ** 2,
        np.linalg.lstsq(A, b, rcond=None)[0],
    )
    assert_digits(L, "348.1558")

    def gap(x):
        return np.sum((A @ (x - best)) ** 2) / 2

    assert_gaps({10: "158.2", 100: "15.28", 500: "2.810"}, gap, F, "gd", step=1 / L)
    figures = {10: "72.92", 100: "0.8607", 500: "7.605e-3"}
    assert_gaps(figures, gap, F, "nesterov", step=1 / L, restart="none")


def test_lasso():
    rng = np.random.default_rng(0)
    A, truth = rng.standard_normal((200, 500)) / np.sqrt(200), np.zeros(500)
    values = rng.choice([-1.0, 1.0], 10) * rng.uniform(1, 2, 10)
    truth[rng.choice(500, 10, replace=False)] = values
    b = A @ truth + 0.01 * rng.standard_normal(200)
    case, step = lasso_of(A, b, 0.02), np.linalg.norm(A, 2) ** -2
    F = case.objective()

    best = minimize(F, tol=1e-12).x
    support = np.abs(best) > 1e-6
    assert support.sum() == 38
    assert support[truth != 0].all()
    assert_digits(np.linalg.norm(best - truth) / np.linalg.norm(truth), "0.024")
    # The optimality conditions give the exact minimizer from its signs.
    S, exact = A[:, support], np.zeros(500)
    exact[support] = np.linalg.solve(S.T @ S, S.T @ b - 0.02 * np.sign(best[support]))
    assert np.abs(A.T @ (A @ exact - b)).max() <= 0.02 * (1 + 1e-10)

    def gap(x):
        return case.value(x) - case.value(exact)

    assert_gaps({10: "0.516", 50: "0.290", 300: "2.87e-7"}, gap, F, "ista", step=step)
    assert_gaps({10: "0.415", 50: "5.79e-4"}, gap, F, "fista", step=step, restart="none")
    assert gap(iterate(F, "fista", 300, step=step, restart="none").x) < 1e-11
    assert 1e-6 < gap(iterate(F, "cd", 50, order="uniform").x) < 1e-2


def test_total_variation():
    levels, y = noisy_levels(100)
    F = fc.SquaredL2(y) + fc.L1() @ Draw().differences(500)
    case = Case(lambda: F, y.shape, lambda x: squares(x - y) + cp.norm1(cp.diff(x)))
    optimum = case.value(case.solve_with_cvxpy("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-13))

    def gap(x):
        return case.value(x) - optimum

    assert_digits(rms(y - levels), "0.507")
    assert_digits(rms(minimize(F, tol=1e-10).x - levels), "0.123")
    figures = {50: "1.16", 200: "8.06e-2", 1000: "1.03e-3"}
    assert_gaps(figures, gap, F, "chambolle-pock", y, primal_step=0.49, dual_step=0.49)
    assert_gaps({50: "0.311", 200: "1.70e-2", 1000: "1.04e-5"}, gap, F, "admm", rho=1)


def test_majorization():
    y, D = noisy_levels(400)[1], Draw().differences(2000)
    F = fc.SquaredL2(y) + fc.Hyperbolic(0.05) @ D

    def value(x):
        return math.fsum((x - y) ** 2 / 2) + math.fsum(np.hypot(D @ x, 0.05))

    best = y
    for _ in range(300):
        weights = np.pad(1 / np.hypot(D @ best, 0.05), 1)
        best = solveh_banded([-weights[:-1], 1 + weights[:-1] + weights[1:]], y)
    assert np.abs(best - y + D.T @ (D @ best / np.hypot(D @ best, 0.05))).max() < 1e-10

    def gap(x):
        return value(x) - value(best)

    assert_gaps({10: "1.33e-2", 50: "2.39e-9"}, gap, F, "half-quadratic", y, form="multiplicative")
    assert_gaps({10: "11.8", 50: "2.81e-7"}, gap, F, "3mg", y, memory=1)
    assert_gaps({10: "383", 50: "25.6", 200: "5.90e-2"}, gap, F, "gd", y, step=1 / 81)
    for method in ("half-quadratic", "3mg"):
        assert abs(gap(iterate(F, method, 200, y).x)) < 1e-11


@cache
def spikes():
    rng, truth = np.random.default_rng(0), np.zeros(256)
    heights = rng.uniform(0.5, 2, 12)
    truth[rng.choice(256, 12, replace=False)] = heights
    psf = np.exp(-((np.arange(-8, 9) / 2.5) ** 2) / 2)
    psf /= psf.sum()
    H = ndimage.convolve1d(np.eye(256), psf, axis=0, mode="wrap")
    y = H @ truth + 0.01 * rng.standard_normal(256)
    blur = fc.Convolution(psf, (256,), boundary="periodic")
    F = fc.LeastSquares(blur, y) + 0.05 * fc.L1() + fc.NonNegative()
    case = Case(
        lambda: F, y.shape, lambda x: squares(H @ x - y) + 0.05 * cp.sum(x), lambda x: [x >= 0]
    )
    best = case.solve_with_cvxpy("CLARABEL", tol_gap_abs=1e-14, tol_gap_rel=1e-14)
    assert_digits(case.value(best), "0.683478")
    return F, best


def ppxa_error(**options):
    F, best = spikes()
    return np.linalg.norm(iterate(F, "ppxa", 1000, **options).x - best) / np.linalg.norm(best)


@pytest.mark.parametrize(("step", "figure"), [(0.2, "0.51"), (1, "0.24"), (10, "1.5e-4")])
def test_ppxa(step, figure):
    assert_digits(ppxa_error(step=step), figure)


def test_untuned_ppxa_does_as_well_as_the_best_of_those_steps():
    assert ppxa_error() <= 1.5e-4


def test_one_ista_step_is_optimal():
    F = fc.LeastSquares(np.diag([2.0, 1]), np.array([4, 0.5])) + fc.L1()
    result = iterate(F, "ista", 1, step=0.25)
    np.testing.assert_allclose(result.x, [1.75, 0], atol=1e-15)
    np.testing.assert_allclose(result.trace.fun, [8.125, 2], rtol=1e-15)
    assert result.gap <= 1e-14


@pytest.mark.parametrize("method", ["auto", "admm", "chambolle-pock", "condat-vu"])
def test_two_fused_entries_and_their_dual(method):
    F = fc.SquaredL2(np.array([3.0, 0])) + fc.L1() @ np.array([[1.0, -1]])
    result = minimize(F, method=method, tol=1e-13)
    np.testing.assert_allclose(result.x, [2, 1], atol=1e-6)
    np.testing.assert_allclose(result.dual[0], [-1, 1], atol=1e-6)
    np.testing.assert_allclose(result.dual[1], [1], atol=1e-6)
    assert result.fun == pytest.approx(2, abs=1e-12)
    assert result.gap <= 1e-12


def test_reweighted_least_squares():
    two = np.array([2.0])
    figures = {1: "1.334", 2: "1.144", 3: "1.069", 4: "1.036", 60: "1.0049"}
    F = fc.SquaredL2(two) + fc.Hyperbolic(0.1)
    assert_gaps(figures, lambda x: x[0], F, "half-quadratic", two)


@pytest.mark.parametrize("restart", ["function", "gradient", 50, "guaranteed"])
def test_restarts_end_the_ripples(restart):
    F = fc.Quadratic(np.diag([0.5, 1]), -np.array([0.1, 1]))
    plain = iterate(F, "fista", 4000, step=0.01, restart="none").trace.fun + 0.51
    restarted = iterate(F, "fista", 4000, step=0.01, restart=restart)
    np.testing.assert_allclose(restarted.x, [0.2, 1], atol=1e-7)
    assert np.sum(np.diff(plain[:500]) > 1e-12) > 50
    assert np.flatnonzero(restarted.trace.fun + 0.51 < 1e-12)[0] < np.flatnonzero(plain < 1e-12)[0]
