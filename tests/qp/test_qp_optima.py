"""Optima, against the optimality conditions, closed forms and Clarabel."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from fenchel import qp
from qp_cases import INF, Program, solvable
from quadratic.programs import dense, scattered, transport


def as_program(generated):
    return Program(*vars(generated).values())


def test_an_absolute_tolerance_holds_on_the_callers_data():
    for seed in range(200):
        program, optimum = solvable(seed)
        result = qp.solve(*program, tol=1e-8, tol_rel=0)
        assert program.error(result) <= 1e-8, seed
        assert result.fun == pytest.approx(optimum, abs=1e-6), seed
        assert result.fun - optimum <= result.gap + 1e-10, seed


@pytest.mark.parametrize("unit", [1e-30, 1e-6, 1, 1e9])
def test_the_default_tolerance_is_free_of_units(unit):
    for seed in range(50):
        program, optimum = solvable(seed)
        P, q, A, lower, upper = program.rescaled(seed, decades=3)
        result = qp.solve(P * unit, q * unit, A * unit, lower * unit, upper * unit)
        assert result.fun / unit == pytest.approx(optimum, rel=2e-5, abs=1e-9), seed


@pytest.mark.parametrize("method", ["admm", "interior-point", "primal-dual"])
def test_each_method_works_alone(method):
    for seed in range(30):
        program, _ = solvable(seed)
        result = qp.solve(*program, tol_rel=0, method=method)
        assert program.error(result) <= 1e-6, seed
        assert result.method == method


def test_a_factor_that_does_not_fit_is_done_without():
    program = as_program(scattered(300))
    result = qp.solve(*program, tol_rel=0, memory_limit=10_000)
    assert result.method == "primal-dual"
    assert program.error(result) <= 1e-6
    assert qp.solve(*program).method != "primal-dual"
    with pytest.raises(ValueError, match=r"method: .* memory limit"):
        qp.solve(*program, memory_limit=10_000, method="admm")


@pytest.mark.parametrize(
    "generated",
    [
        dense(400, 150),
        dense(20, 900),
        dense(110, 220, is_linear=True),
        scattered(700),
        transport(30),
    ],
    ids=["wide", "tall", "linear", "filling", "transport"],
)
def test_larger_shapes_on_any_number_of_threads(generated):
    program = as_program(generated)
    one, two = (qp.solve(*program, tol_rel=0, threads=threads) for threads in (1, 2))
    assert program.error(one) <= 1e-6
    assert np.array_equal(one.x, two.x)


def test_multipliers_far_larger_than_the_data():
    """Convex regression: second differences are nearly dependent, so δ must become tiny."""
    n = 2000
    t = np.linspace(0, 1, n)
    A = sp.diags([1.0, -2.0, 1.0], [0, 1, 2], shape=(n - 2, n))
    program = Program(sp.eye(n), -np.sqrt(t), A, np.zeros(n - 2), np.full(n - 2, INF))
    result = qp.solve(*program, tol_rel=0)
    assert program.error(result) <= 1e-6
    assert_allclose(result.x, np.polyval(np.polyfit(t, np.sqrt(t), 1), t), atol=1e-3)


def test_closed_forms():
    assert_allclose(qp.solve([[2, 1], [1, 2]], [-3, 0]).x, [2, -1], atol=1e-6)
    assert qp.solve(np.eye(2), [0, 0], np.eye(2), -1, 1e30).nit == 0
    assert qp.solve(None, [1, 2], np.eye(2), 0).fun == pytest.approx(0, abs=1e-12)
    clipped = qp.solve(np.eye(3), [-3, 3, 0.5], np.eye(3), -1, 1, tol=1e-10)
    assert_allclose(np.asarray(clipped), [1, -1, -0.5], atol=1e-8)
    assert_allclose(clipped.dual, [2, -2, 0], atol=1e-8)
    assert clipped.certificate is None


def test_an_optimum_of_zero_by_cancellation():
    """Least squares that fit exactly, with the residuals as variables."""
    rng = np.random.default_rng(0)
    X, w = rng.standard_normal((30, 5)), 1e5 * rng.standard_normal(5)
    P = np.diag(np.r_[np.zeros(5), np.ones(30)])
    assert_allclose(qp.solve(P, np.zeros(35), np.c_[X, np.eye(30)], X @ w, X @ w).x[:5], w)


@pytest.mark.parametrize("seed", range(3))
def test_cvxpy_gets_clarabels_answer(seed):
    rng = np.random.default_rng(seed)
    X, y = rng.standard_normal((20, 8)), rng.standard_normal(20)
    w, weight, scale = cp.Variable(8), cp.Parameter(nonneg=True), cp.Parameter()
    constraints = [cp.sum(w) == 1, w >= -0.1, scale * w[:4] <= 0.2]
    objective = cp.sum_squares(X @ w - y) + weight * cp.norm1(w) + 3
    problem = cp.Problem(cp.Minimize(objective), constraints)
    twin, solver = cp.Problem(problem.objective, constraints), qp.CvxpySolver()
    for weight.value, scale.value in [(0.5, 1), (2, 1), (2, 3)]:
        twin.solve(cp.CLARABEL, tol_gap_abs=1e-11, tol_gap_rel=1e-11)
        expected = np.hstack([twin.value, w.value, *(c.dual_value for c in constraints)])
        problem.solve(solver=solver, tol=1e-10)
        assert problem.solver_stats.solver_name == "FENCHEL"
        found = np.hstack([problem.value, w.value, *(c.dual_value for c in constraints)])
        assert_allclose(found, expected, atol=1e-5)


def test_cvxpy_gets_the_status():
    x = cp.Variable(2)
    for objective, constraints, status in [
        (cp.sum(x), [x <= 0, x >= 1e-4], cp.INFEASIBLE),
        (cp.sum(x), [x <= 0], cp.UNBOUNDED),
        (cp.sum(x), [], cp.UNBOUNDED),
        (cp.quad_form(x, np.eye(2)) + x[0], [], cp.OPTIMAL),
    ]:
        problem = cp.Problem(cp.Minimize(objective), constraints)
        problem.solve(solver=qp.CvxpySolver())
        assert problem.status == status


@pytest.mark.parametrize("far", [1e10, 1e17, 1e30])
def test_large_numbers_may_stand_for_infinity(far):
    for seed in range(50):
        (P, q, A, lower, upper), optimum = solvable(seed)
        result = qp.solve(P, q, A, np.maximum(lower, -far), np.minimum(upper, far))
        assert result.fun == pytest.approx(optimum, rel=2e-5, abs=1e-9), seed


def test_a_bound_that_is_too_large_to_count_is_not_crossed_silently():
    with pytest.raises(ValueError, match="u: entry 0, 1e90, counts as no bound"):
        qp.solve(np.eye(2), [1, -3], [[1e90, 1e90]], -INF, 1e90)


def test_a_huge_penalty_loosens_nothing():
    A = np.vstack([[1, 1, -1], np.eye(3)])
    result = qp.solve(None, [-1, -3, 1e9], A, [-1e15, 0, 0, 0], [1, 1e15, 1e12, 1e18])
    assert result.fun == pytest.approx(-3, rel=1e-6)
