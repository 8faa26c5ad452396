"""ADMM's general form, fixed points, and the caller's own majorant."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse.linalg import aslinearoperator
from sklearn.exceptions import ConvergenceWarning

import fenchel as fc
from judge import excess, minimizer, optimum, problem
from sums import Draw

GUARD = {"max_iter": 100_000, "time_limit": 30}
LASSO = problem("lasso")
A, b, WEIGHT = (LASSO.data[name] for name in ("A", "b", "weight"))
STEP = 1 / np.linalg.norm(A, 2) ** 2


def test_admm_defaults_to_equal_blocks():
    result = fc.admm(fc.LeastSquares(A, b), WEIGHT * fc.L1(), tol=1e-8, **GUARD)
    assert result.status == "converged"
    assert excess("lasso", result.z) <= 1e-6
    np.testing.assert_allclose(result.x, result.z, atol=1e-6)
    np.testing.assert_allclose(result.dual[-1], A.T @ (b - A @ minimizer("lasso")), atol=1e-5)


@pytest.mark.parametrize("options", [None, {"rho": 2}, {"rho": 2, "relaxation": 1.6}])
@pytest.mark.parametrize("blocks", ["quadratic", "proximable"])
def test_admm_in_general_form(blocks, options):
    draw = Draw()
    P, Q, c = draw.design(12, 8), draw.design(12, 10), draw.normal(12)
    p, q, x, z = draw.normal(8), draw.normal(10), cp.Variable(8), cp.Variable(10)
    if blocks == "quadratic":
        g, twin = fc.SquaredL2(q), cp.sum_squares(z - q) / 2
    else:
        g, twin = fc.L1().shift(q), cp.norm1(z - q)
    equations = P @ x + Q @ z == c
    best = cp.Problem(cp.Minimize(cp.sum_squares(x - p) / 2 + twin), [equations]).solve("CLARABEL")
    result = fc.admm(fc.SquaredL2(p), g, P, Q, c, options=options, tol=1e-9, **GUARD)
    assert result.status == "converged"
    assert result.fun == pytest.approx(best, rel=1e-6)
    np.testing.assert_allclose(P @ result.x + Q @ result.z, c, atol=1e-7)
    np.testing.assert_allclose(result.x, x.value, atol=1e-3)
    np.testing.assert_allclose(result.dual[-1], equations.dual_value, atol=1e-3)


def test_admm_with_a_fixed_penalty_is_the_textbook_iteration():
    z, u = np.zeros((2, 80))
    for _ in range(12):
        x = np.linalg.solve(A.T @ A + 2 * np.eye(80), A.T @ b + 2 * (z - u))
        z = np.sign(x + u) * np.maximum(np.abs(x + u) - WEIGHT / 2, 0)
        u += x - z
    f, g = fc.LeastSquares(A, b), WEIGHT * fc.L1()
    result = fc.admm(f, g, options={"rho": 2}, tol=0, max_iter=12)
    np.testing.assert_allclose([result.x, result.z, result.dual[-1]], [x, z, 2 * u], atol=1e-10)


@pytest.mark.parametrize("steps", [0, 1, 3, 10, None])
@pytest.mark.parametrize("blocks", ["x bare", "z bare", "equal", "neither bare", "bounded"])
def test_admm_proves_a_gap_without_a_factorization(blocks, steps):
    """The operators hide their entries, so only a term of a block can take the dual's slack."""
    draw = Draw()
    M, N, c, p = draw.design(9, 9), draw.design(9, 9), draw.normal(9), draw.normal(9)
    x, z = cp.Variable(9), cp.Variable(9)
    fit = fc.LeastSquares(aslinearoperator(M[:5]), p[:5]), cp.sum_squares(M[:5] @ x - p[:5]) / 2
    near = fc.SquaredL2(p), cp.sum_squares(x - p) / 2
    norm, flat = (0.1 * fc.L1(), 0.1 * cp.norm1(z)), (fc.L1() @ M[:4], cp.norm1(M[:4] @ z))
    (f, of_x), (g, of_z), P, Q = {
        "x bare": (fit, norm, None, N),
        "z bare": (near, flat, N, None),
        "equal": (fit, norm, None, None),
        "neither bare": (near, norm, M, N),
        "bounded": (fit, (fc.Box(-0.1, 0.1), cp.transforms.indicator([cp.abs(z) <= 0.1])), None, N),
    }[blocks]
    equations = (x if P is None else P @ x) + (-z if Q is None else Q @ z) == c
    best = cp.Problem(cp.Minimize(of_x + of_z), [equations])
    best.solve("CLARABEL")
    P, Q = (None if matrix is None else aslinearoperator(matrix) for matrix in (P, Q))
    limits = GUARD if steps is None else {"tol": 0, "max_iter": steps}
    result = fc.admm(f, g, P, Q, c, **limits)
    assert result.fun - result.gap <= best.solution.opt_val * (1 + 1e-7)
    assert steps is not None or result.fun == pytest.approx(best.solution.opt_val, rel=1e-5)


def test_admm_finds_blocks_that_cannot_meet():
    with pytest.warns(ConvergenceWarning):
        result = fc.admm(fc.Box(np.zeros(3), 1), fc.Box(2, 3), **GUARD)
    assert result.status == "infeasible"


def forward_backward(x):
    v = x - STEP * A.T @ (A @ x - b)
    return np.sign(v) * np.maximum(np.abs(v) - STEP * WEIGHT, 0)


def test_anderson_acceleration_reaches_a_fixed_point_sooner():
    plain, accelerated = (
        fc.fixed_point(
            forward_backward, np.zeros(80), options={"acceleration": on}, tol=1e-9, **GUARD
        )
        for on in (False, True)
    )
    for result in (plain, accelerated):
        assert result.status == "converged"
        assert result.gap is None
        assert excess("lasso", result.x) <= 1e-8
    assert accelerated.nit < plain.nit / 2


def test_random_block_sweeps_reach_a_fixed_point():
    first, second = (
        fc.fixed_point(forward_backward, np.zeros(80), options={"blocks": 4}, seed=seed, **GUARD)
        for seed in (0, 1)
    )
    assert first.status == second.status == "converged"
    assert excess("lasso", first.x) <= 1e-6
    assert not np.array_equal(first.x, second.x)


def quarter_turn(x):
    """About (1, 1). Plain iteration circles for ever."""
    return np.array([2 - x[1], x[0]])


def test_relaxation_is_krasnoselskii_and_manns():
    x, options = np.zeros(2), {"relaxation": 0.3, "acceleration": False}
    result = fc.fixed_point(quarter_turn, x, options=options, tol=0, max_iter=7)
    for _ in range(7):
        x = 0.7 * x + 0.3 * quarter_turn(x)
    np.testing.assert_allclose(result.x, x, rtol=1e-14)


def test_a_rotation_converges_untuned():
    result = fc.fixed_point(quarter_turn, np.zeros(2), **GUARD)
    assert result.status == "converged"
    np.testing.assert_allclose(result.x, [1, 1], atol=1e-5)


def test_a_translation_has_no_fixed_point():
    with pytest.warns(ConvergenceWarning):
        result = fc.fixed_point(lambda x: x + 1, np.zeros(3), max_iter=2000)
    assert not result.success
    assert np.isfinite(result.x).all()


def test_weiszfelds_majorant_finds_the_geometric_median():
    points, centre = Draw().normal(15, 3), cp.Variable(3)
    best = cp.Problem(cp.Minimize(sum(cp.norm2(centre - p) for p in points))).solve("CLARABEL")

    def distances(x):
        return np.linalg.norm(points - x, axis=1)

    result = fc.majorize_minimize(
        lambda x: distances(x).sum(),
        lambda x: np.average(points, axis=0, weights=1 / distances(x)),
        np.full(3, 5.0),
        trace=True,
        **GUARD,
    )
    assert result.status == "converged"
    assert result.fun == pytest.approx(best, rel=1e-7)
    assert np.all(np.diff(result.trace.fun) <= 0)


def test_a_sum_of_terms_serves_as_the_majorized_objective():
    result = fc.majorize_minimize(LASSO.objective(), forward_backward, np.zeros(80), **GUARD)
    assert result.fun == pytest.approx(optimum("lasso"), rel=1e-6)


def test_a_step_that_goes_uphill_is_no_majorant():
    with pytest.raises(ValueError, match="step"):
        fc.majorize_minimize(lambda x: x @ x, lambda x: -1.5 * x, np.ones(2), **GUARD)
