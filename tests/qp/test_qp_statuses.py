"""Every status other than `converged` is true, and so is that one."""

import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

from fenchel import qp
from qp_cases import (
    INF,
    Program,
    assert_infeasible,
    assert_unbounded,
    infeasible,
    solvable,
    unbounded,
)
from quadratic.programs import dense


def falls_short(program, **options):
    with pytest.warns(ConvergenceWarning) as caught:
        result = qp.solve(*program, **options)
    assert caught[0].filename == __file__
    assert not result.success
    return result


def small(P, q, A, lower, upper):
    return Program(*(np.array(part, float) for part in (P, q, A, lower, upper)))


@pytest.mark.parametrize("decades", [0, 3])
def test_certificates_hold_on_random_programs(decades):
    for seed in range(100):
        program = infeasible(seed).rescaled(seed, decades)
        assert_infeasible(program, falls_short(program))
        program = unbounded(seed).rescaled(seed, decades)
        assert_unbounded(program, falls_short(program))


@pytest.mark.parametrize("method", ["auto", "admm", "interior-point", "primal-dual"])
def test_narrow_cases(method):
    program = small([[1]], [0], [[1], [1]], [-INF, 1e-4], [0, INF])
    assert_infeasible(program, falls_short(program, method=method))
    program = small([[1, 0], [0, 0]], [1, -1], [[1, -1]], [-INF], [2])
    assert_unbounded(program, falls_short(program, method=method))
    # The objective falls for ever along x₁, but there is nowhere to start from.
    program = small(np.zeros((2, 2)), [0, -1], [[1, 0], [1, 0]], [-INF, 1], [0, INF])
    assert_infeasible(program, falls_short(program, method=method))
    one_point = small(np.eye(2), [1, -5], [[1, 0], [0, 1], [1, 1]], [1, 1, -INF], [INF, INF, 2])
    assert_allclose(qp.solve(*one_point, method=method).x, [1, 1], atol=1e-5)


def test_a_row_of_zeros_is_judged_by_its_bounds():
    program = small([[1]], [1], [[0]], [1], [2])
    assert_infeasible(program, falls_short(program))
    assert_allclose(qp.solve([[1]], [1], [[0]], -1, 2).x, [-1], atol=1e-6)


def test_a_large_variable_hides_no_contradiction():
    program = small(np.eye(2), [0, 0], [[1, 0], [1, 0], [0, 1]], [-INF, 1e-4, 1e6], [0, INF, 1e6])
    assert_infeasible(program, falls_short(program))


@pytest.mark.filterwarnings("ignore:Did not converge")
def test_a_far_optimum_is_not_taken_for_none():
    doubling = np.eye(45) - 2 * np.eye(45, k=-1)
    first = np.eye(45)[0]
    assert qp.solve(None, first, doubling, first, first).status in ("converged", "stalled")
    assert_allclose(qp.solve(np.diag([1, 1e-12]), [0, -1]).x, [0, 1e12], rtol=1e-5, atol=1e-5)
    assert_allclose(qp.solve(None, [-1], [[1e-9]], -INF, 1e3).x, [1e12], rtol=1e-5)


def test_a_tolerance_below_rounding_is_never_claimed():
    result = falls_short(small([[2]], [-2e7], [[1]], [0], [3e6]), tol_rel=0)
    assert result.status == "stalled"
    assert "rounding" in result.message
    assert_allclose(result.x, [3e6], rtol=1e-12)


@pytest.mark.parametrize("method", ["auto", "admm", "primal-dual"])
def test_an_iteration_limit_returns_the_best_point(method):
    program = Program(*vars(dense(30, 60)).values())
    for limit in (0, 2, 5):
        result = falls_short(program, method=method, max_iter=limit, trace=True)
        assert (result.status, result.nit) == ("max_iter", limit)
        errors = np.maximum(result.trace.residual, result.trace.infeasibility)
        assert max(result.residual, result.infeasibility) == errors.min()
        assert result.fun == pytest.approx(program.value(result.x))


def test_a_time_limit_returns_a_point_and_leaves_the_solver_whole():
    program, optimum = solvable(3)
    assert falls_short(program, time_limit=0).status == "time_limit"
    solver = qp.Solver(*program)
    with pytest.warns(ConvergenceWarning, match="time limit"):
        assert np.isfinite(solver.solve(time_limit=0).x).all()
    assert solver.solve().fun == pytest.approx(optimum, rel=1e-5)


def test_a_callback_and_a_progress_bar(capsys):
    program, seen = Program(*vars(dense(30, 60)).values()), []
    result = qp.solve(*program, callback=seen.append, progress=True)
    assert capsys.readouterr().err.endswith(": converged\n")
    assert [state.nit for state in seen] == list(range(1, result.nit + 1))
    assert_allclose([program.value(state.x) for state in seen], [state.fun for state in seen])
    stopped = qp.solve(*program, callback=lambda state: state.nit == 2)
    assert (stopped.status, stopped.nit) == ("stopped", 2)
    with pytest.raises(ZeroDivisionError):
        qp.solve(*program, callback=lambda state: 1 / 0)


def test_no_tolerance_runs_to_the_limit():
    program, optimum = solvable(3)
    result = qp.solve(*program, tol=0, max_iter=200)
    assert (result.status, result.nit) == ("max_iter", 200)
    assert result.fun == pytest.approx(optimum, rel=1e-6)


def test_ctrl_c_stops_a_solve_and_nothing_heavy_is_imported():
    script = """
import os, signal, sys, threading
import numpy as np
import fenchel

signal.signal(signal.SIGINT, signal.default_int_handler)
for n in (5, 400):  # on the calling thread, and on the pool
    A = np.random.default_rng(0).normal(size=(n, n))
    solver = fenchel.qp.Solver(np.eye(n), A[0], A, -1, 1, tol=0, method="admm")
    threading.Timer(0.1, os.kill, [os.getpid(), signal.SIGINT]).start()
    try:
        solver.solve(max_iter=10**15)
    except KeyboardInterrupt:
        print(solver.solve(max_iter=3).nit)
print(sorted({"cvxpy", "scipy", "sklearn"} & set(sys.modules)))
"""
    ended = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert ended.stdout.split() == [b"3", b"3", b"[]"], ended.stderr
