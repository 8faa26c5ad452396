"""The bounds that the theory gives for every iteration."""

import numpy as np
import pytest

import fenchel as fc
from judge import REFERENCE_ERROR, iterate, minimize, minimizer, optimum, problem
from sums import Draw

K = np.arange(1, 301)


def excesses(name, method, **options):
    values = iterate(problem(name).objective(), method, K[-1], **options).trace.fun
    return values - optimum(name) * (1 + REFERENCE_ERROR)


@pytest.mark.parametrize("name", ["lasso", "group_lasso", "box_least_squares"])
def test_ista_and_fista(name):
    L, R = np.linalg.norm(problem(name).data["A"], 2) ** 2, np.linalg.norm(minimizer(name))
    assert np.all(excesses(name, "ista", step=1 / L)[1:] <= L * R**2 / (2 * K))
    fista = excesses(name, "fista", step=1 / L, restart="none")
    assert np.all(fista[1:] <= 2 * L * R**2 / (K + 1) ** 2)


def test_v_fista():
    name = "lasso_with_scaled_columns"
    mu, L = np.linalg.svd(problem(name).data["A"], compute_uv=False)[[-1, 0]] ** 2
    gaps = excesses(name, "v-fista", step=1 / L, strong_convexity=mu)
    start = gaps[0] + mu * np.sum(minimizer(name) ** 2) / 2
    assert np.all(gaps[1:] <= (1 - np.sqrt(mu / L)) ** K * start)


def test_v_fista_where_the_bound_is_beyond_ista():
    curvatures = np.logspace(-2, 0, 20)
    F, x0 = fc.Quadratic(np.diag(curvatures)) + fc.Box(-2, 2), np.ones(20)
    bound = 0.9**K * (curvatures.sum() + 0.01 * 20) / 2
    assert np.all(
        iterate(F, "v-fista", 300, x0, step=1, strong_convexity=0.01).trace.fun[1:] <= bound
    )
    assert np.any(iterate(F, "ista", 300, x0, step=1).trace.fun[1:] > bound)


@pytest.mark.parametrize("steps", [30, 300, 3000])
@pytest.mark.parametrize("geometry", ["euclidean", "entropy"])
def test_mirror_descent(geometry, steps):
    case, x0 = problem("matrix_game"), np.full(20, 1 / 20)
    A = case.data["A"]
    if geometry == "entropy":
        slope, reach = np.abs(A).max(), np.log(20)
    else:
        slope = np.linalg.norm(A, axis=1).max()
        reach = np.sum((minimizer("matrix_game") - x0) ** 2) / 2
    rate = np.sqrt(2 * reach / steps)
    x = iterate(
        case.objective(), "mirror-descent", steps, x0, geometry=geometry, step=rate / slope
    ).x
    assert case.violation(x) <= 1e-12
    assert case.value(x) - optimum("matrix_game") <= slope * rate
    assert case.value(x) < case.value(x0)


def assert_decreases(values):
    assert np.all(np.diff(values) <= 1e-13 * np.abs(values[1:]))
    assert values[-1] < values[0]


@pytest.mark.parametrize("penalty", ["Hyperbolic", "Huber", "Cauchy", "Welsch"])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("half-quadratic", {"form": "multiplicative"}),
        ("half-quadratic", {"form": "additive"}),
        ("3mg", {}),
        ("3mg", {"memory": 3}),
    ],
)
def test_majorization_always_decreases(method, options, penalty):
    draw = Draw()
    y = draw.noisy(draw.image(12), 0.3)
    blur = fc.Convolution(np.full((3, 3), 1 / 9), y.shape)
    F = fc.SquaredL2(y) @ blur + 0.2 * getattr(fc, penalty)(0.1) @ fc.Gradient(y.shape)
    assert_decreases(iterate(F, method, 60, y, **options).trace.fun)


def test_em_always_decreases():
    assert_decreases(iterate(problem("poisson_regression").objective(), "em", 200).trace.fun)


# A large matrix is read once for both of a gradient's products.
SHAPES = [(20, 6), (1031, 131)]


@pytest.mark.parametrize(("m", "n"), SHAPES)
def test_ista_with_a_fixed_step_is_the_textbook_one(m, n):
    draw = Draw()
    A, y, x = draw.normal(m, n), np.sign(draw.normal(m)), np.zeros(n)
    step = 1 / np.linalg.norm(A, 2) ** 2
    result = iterate(fc.Logistic(y) @ A + fc.L1(), "ista", 10, step=step)
    for _ in range(10):
        x = x + step * A.T @ (y / (1 + np.exp(y * (A @ x))))
        x = np.sign(x) * (np.abs(x) - step).clip(0)
    np.testing.assert_allclose(result.x, x, atol=1e-13)


@pytest.mark.parametrize(("m", "n"), SHAPES)
def test_em_is_richardson_lucy(m, n):
    draw = Draw()
    A, counts, x = draw.uniform(0, 1, m, n), draw.array(draw.rng.poisson(5, m)), np.ones(n)
    result = iterate(fc.Poisson(counts) @ A + fc.NonNegative(), "em", 10, x)
    for _ in range(10):
        x = x * (A.T @ (counts / (A @ x))) / A.sum(axis=0)
    np.testing.assert_allclose(result.x, x, rtol=1e-12)


NONCONVEX = {
    "l0": lambda: 0.02 * fc.L0(),
    "mcp": lambda: fc.Mcp(0.1),
    "scad": lambda: fc.Scad(0.1),
    "cauchy": lambda: 0.005 * fc.Cauchy(0.1),
    "welsch": lambda: 0.05 * fc.Welsch(0.1),
    "sparsity": lambda: fc.SparsityAtMost(5),
}


@pytest.mark.parametrize("method", ["auto", "ista"])
@pytest.mark.parametrize("penalty", NONCONVEX)
def test_a_nonconvex_problem_reaches_a_stationary_point_and_claims_no_gap(penalty, method):
    A, b = Draw().regression(60, 30)
    g = NONCONVEX[penalty]()
    result = minimize(fc.LeastSquares(A, b) + g, method=method)
    assert result.status == "converged"
    assert result.gap is None
    assert result.residual <= 1e-6
    assert result.fun < b @ b / 4
    x, slope = result.x, A.T @ (A @ result.x - b)
    if penalty in ("cauchy", "welsch"):
        np.testing.assert_allclose(slope + g.gradient(x), 0, atol=1e-4)
    else:
        np.testing.assert_allclose(g.prox(x - 0.01 * slope, 0.01), x, atol=1e-6)


def test_low_rank_approximation_is_the_truncated_svd():
    M = Draw().normal(8, 6)
    result = minimize(fc.SquaredL2(M) + fc.RankAtMost(2))
    U, s, Vt = np.linalg.svd(M, full_matrices=False)
    np.testing.assert_allclose(result.x, U[:, :2] * s[:2] @ Vt[:2], atol=1e-5)
    assert result.gap is None
