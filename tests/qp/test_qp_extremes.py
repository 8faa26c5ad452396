"""Statuses stay true on data that are ill conditioned, or of very different sizes."""

import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import hilbert

from fenchel import qp
from qp_cases import INF, Program, assert_infeasible, assert_unbounded, solvable, with_a_faint_ray

pytestmark = pytest.mark.filterwarnings("ignore:Did not converge")


@pytest.mark.parametrize(("columns", "ridge"), [(8, 0), (10, 1e-8)])
def test_an_ill_conditioned_fit_is_not_unbounded(columns, ridge):
    t = np.linspace(0, 1, 50)
    V = np.vander(t, columns)
    P, q = V.T @ V + ridge * np.eye(columns), -V.T @ np.sin(20 * t)
    result = qp.solve(P, q)
    assert result.status in ("converged", "stalled")
    assert result.fun == pytest.approx(0.5 * q @ np.linalg.solve(P, -q), rel=1e-5)


def test_ill_conditioned_equations_are_not_infeasible():
    last = np.eye(8)[-1]
    result = qp.solve(np.eye(8), np.zeros(8), hilbert(8), last, last)
    assert result.status in ("converged", "stalled")


@pytest.mark.parametrize(
    "costs", [[1, 2, 1e12], [1e-3, 2e-3, 1e9], [1, 1.01, 1e10], [1, 2] + [1e10] * 20, [0, 1, 1e12]]
)
def test_a_huge_cost_hides_no_small_one(costs):
    first = np.eye(len(costs) + 1)[0]
    A = np.vstack([np.ones(len(costs)), np.eye(len(costs))])
    result = qp.solve(None, costs, A, first, np.where(first, 1, INF))
    assert result.success
    assert result.fun == pytest.approx(costs[0], abs=2e-6 * costs[1])


def test_a_cost_that_is_a_rounded_zero_does_no_harm():
    A = np.vstack([[1, 1, 0], np.eye(3)])
    for costs, optimum in [([1, 2, 1e-17], 1), ([0, 2, 1e-17], 0), ([1, 2, -1e-200], 1)]:
        result = qp.solve(None, costs, A, [1, 0, 0, -1], [1, INF, INF, 3])
        assert result.success
        assert result.fun == pytest.approx(optimum, abs=2e-6)


@pytest.mark.parametrize("far", [1e8, 1e10, 1e13])
def test_an_unrelated_row_hides_no_contradiction(far):
    A, lower, upper = [[1, 0], [1, 0], [0, 1]], [-INF, 1e-4, far], [0, INF, INF]
    program = Program(np.eye(2), np.zeros(2), *map(np.array, (A, lower, upper)))
    assert_infeasible(program, qp.solve(*program))


def test_a_warm_start_does_not_run_off():
    solver = qp.Solver(None, [0, 0], [[3, -2]], 15)
    solver.solve()
    solver.update(q=[6, -4])
    assert np.abs(solver.solve().x).max() < 1e3
    for seed in range(500):
        rng = np.random.default_rng(seed)
        A, F = rng.integers(-3, 4, (rng.integers(1, 4), 3)), rng.integers(-2, 3, (1, 3))
        P, x = F.T @ F * rng.integers(2), rng.integers(-3, 4, 3)
        first, second = (A.T @ rng.integers(0, 3, len(A)) - P @ x for _ in range(2))
        solver = qp.Solver(P, first, A, A @ x)
        solver.solve()
        solver.update(q=second)
        result = solver.solve()
        assert result.success, seed
        assert np.abs(result.x).max() < 1e5, seed
        assert result.fun == pytest.approx(0.5 * x @ P @ x + second @ x, rel=1e-5, abs=1e-5), seed


def test_a_solver_that_was_set_up_with_zeros_takes_any_data():
    for seed in range(100):
        (P, q, A, lower, upper), optimum = solvable(seed)
        solver = qp.Solver(0 * P, 0 * q, 0 * A, -1, 1)
        solver.solve()
        solver.update(P=P, q=q, A=A, l=lower, u=upper)
        assert solver.solve().fun == pytest.approx(optimum, rel=2e-5, abs=1e-8), seed


@pytest.mark.parametrize("slope", [1e-5, 1e-6, 1e-8, 1e-13])
def test_a_gentle_slope_is_unbounded(slope):
    result = qp.solve(np.diag([1, 0]), [1, -slope])
    assert (result.status, result.gap) == ("unbounded", None)
    assert_allclose(result.certificate, [0, 1])


def test_a_slope_is_found_among_large_costs():
    for seed in range(100):
        rng = np.random.default_rng(seed)
        F, A = (rng.integers(-4, 5, (rows, 8)).astype(float) for rows in (5, 4))
        ray, x = np.r_[1, rng.integers(-4, 5, 7)], 1000 * rng.integers(-4, 5, 8)
        F[:, 0] -= F @ ray
        A[:2, 0] -= A[:2] @ ray
        q = -F.T @ F @ x
        q[0] -= 1 / 64
        bounds = np.where(A @ ray < 0, -INF, A @ x - 1), np.where(A @ ray > 0, INF, A @ x + 1)
        program = Program(F.T @ F, q, A, *bounds)
        assert_unbounded(program, qp.solve(*program))


def test_small_units_hide_no_ray():
    programs = list(map(with_a_faint_ray, range(200)))
    results = [(program, qp.solve(*program)) for program in programs]
    # A few have no feasible point below 1e15, and stall in the search for one.
    proven = [pair for pair in results if pair[1].status != "stalled"]
    assert len(proven) >= 190
    for pair in proven:
        assert_unbounded(*pair)


def test_a_time_limit_and_its_warning_do_not_wait_for_scikit_learn():
    script = """
import sys
from fenchel import qp
print(qp.solve([[1]], [1], time_limit=0.2).status)
print(qp.solve([[1]], [1], max_iter=0).status, "sklearn" in sys.modules)
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert ended.stdout.split() == [b"converged", b"max_iter", b"False"], ended.stderr
    assert b"ConvergenceWarning" in ended.stderr


def test_cvxpy_takes_the_method_from_the_solver():
    x = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(x - 1)), [cp.sum(x) <= 1])
    for method in ("admm", "primal-dual"):
        assert problem.solve(solver=qp.CvxpySolver(method=method)) == pytest.approx(0.5, abs=1e-5)
        assert problem.solver_stats.extra_stats.method == method
