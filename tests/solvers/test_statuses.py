"""A run that finds no optimum says why, and still returns numbers."""

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator
from sklearn.exceptions import ConvergenceWarning

import fenchel as fc
from judge import assert_honest, minimize, problem, solve
from sums import Draw

GENERAL = ["auto", "admm", "chambolle-pock", "condat-vu"]
ONES = np.ones(4)

INFEASIBLE = {
    "half-space and orthant": lambda: (
        fc.SquaredL2(ONES) + fc.HalfSpace(ONES, -1) + fc.NonNegative()
    ),
    "two balls": lambda: fc.L1() + fc.L2Ball().shift(ONES) + fc.L2Ball().shift(-ONES),
    "plane and box": lambda: fc.L1() + fc.Affine(ONES[None], np.array([5.0])) + fc.Box(0, 1),
    "barely": lambda: (
        fc.SquaredL2(ONES)
        + fc.Box(np.array([-np.inf, 1e-4]), np.array([0, np.inf])) @ np.ones((2, 4))
    ),
}

UNBOUNDED = {
    "orthant": lambda: fc.Linear(np.array([1.0, -1, 2, 0])) + fc.NonNegative(),
    "weak norm": lambda: fc.Linear(2 * ONES) + fc.L1(),
    "null space": lambda: fc.Linear(ONES) + fc.L1() @ Draw().differences(4),
    "flat quadratic": lambda: fc.Quadratic(np.diag([1.0, 1, 1, 0]), ONES) + fc.HalfSpace(ONES, 1),
}


def assert_fails_as(status, objective, x0=None, **settings):
    with pytest.warns(ConvergenceWarning):
        result = fc.minimize(objective, x0, **{"max_iter": 50_000, "time_limit": 30, **settings})
    assert result.status == status
    assert not result.success
    assert np.isfinite(result.x).all()
    assert not np.isnan(result.fun)
    return result


@pytest.mark.parametrize("method", GENERAL)
@pytest.mark.parametrize("name", INFEASIBLE)
def test_infeasible(name, method):
    assert assert_fails_as("infeasible", INFEASIBLE[name](), method=method).infeasibility > 1e-6


@pytest.mark.parametrize("method", GENERAL)
def test_a_single_feasible_point_is_found(method):
    F = fc.SquaredL2(ONES) + fc.HalfSpace(ONES, 0) + fc.NonNegative()
    result = minimize(F, method=method)
    assert result.status == "converged"
    np.testing.assert_allclose(result.x, 0, atol=1e-5)


@pytest.mark.parametrize("method", GENERAL)
@pytest.mark.parametrize("name", UNBOUNDED)
def test_unbounded(name, method):
    assert assert_fails_as("unbounded", UNBOUNDED[name](), method=method).gap in (None, np.inf)


@pytest.mark.parametrize("method", ["gd", "nesterov"])
def test_a_step_too_long_for_an_unknown_function_diverges(method):
    f = fc.Function(value=lambda x: 50 * (x @ x), gradient=lambda x: 100 * x, convex=True)
    with np.errstate(over="ignore", invalid="ignore"):
        result = assert_fails_as("diverged", f, ONES, method=method, options={"step": 1.0})
    assert result.fun <= 200, "the best point so far is the start"


@pytest.mark.parametrize("method", ["auto", "ista", "fista", "douglas-rachford", "admm", "ppxa"])
def test_a_prox_that_breaks_down_is_a_divergence(method):
    calls = iter(range(4))

    def prox(v, step):
        return v / (1 + step) if next(calls, None) is not None else np.full_like(v, np.nan)

    g = fc.Function(value=lambda x: x @ x / 2, prox=prox, convex=True)
    assert_fails_as("diverged", fc.LeastSquares(*Draw().regression(20, 30)) + g, method=method)


@pytest.mark.parametrize("method", ["auto", "gd", "nesterov", "lbfgs", "nonlinear-cg", "admm"])
def test_separable_classes_have_no_minimizer(method):
    A = Draw().normal(30, 3)
    result = minimize(fc.Logistic(np.sign(A.sum(axis=1))) @ A, method=method, max_iter=5000)
    assert not result.success
    assert np.isfinite(result.x).all()


@pytest.mark.parametrize("wrong", [lambda A: 1.01 * A.T, lambda A: A, lambda A: -A.T])
def test_a_wrong_adjoint_is_caught_before_iterating(wrong):
    A, b = Draw().regression(12, 12)
    operator = LinearOperator(A.shape, matvec=A.dot, rmatvec=wrong(A).dot, dtype=float)
    steps = []
    with pytest.raises(ValueError, match="adjoint"):
        minimize(fc.LeastSquares(operator, b) + fc.L1(), callback=steps.append)
    assert not steps


@pytest.mark.parametrize("method", ["fista", "douglas-rachford", "admm", "condat-vu"])
def test_limits_return_an_honest_point(method):
    F = problem("lasso").objective()
    assert_honest("lasso", assert_fails_as("max_iter", F, method=method, max_iter=3))
    assert_honest("lasso", assert_fails_as("time_limit", F, method=method, time_limit=1e-9))


@pytest.mark.parametrize("method", ["auto", "fista", "douglas-rachford", "admm", "condat-vu"])
def test_a_tolerance_below_rounding_ends_by_itself(method):
    result = solve("group_lasso", method, tol=1e-30)
    assert result.status in ("stalled", "converged")
    assert_honest("group_lasso", result)
    assert result.gap <= 1e-10 * result.fun


@pytest.mark.parametrize("method", ["auto", "fista", "lbfgs", "admm", "chambolle-pock"])
@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_an_optimum_of_zero_converges_in_any_unit(unit, method):
    draw = Draw()
    A, truth = draw.design(30, 10), unit * draw.normal(10)
    result = minimize(fc.LeastSquares(A, A @ truth), method=method)
    assert result.status == "converged"
    np.testing.assert_allclose(result.x, truth, atol=1e-4 * unit)


def test_single_precision_does_not_call_a_far_feasible_set_empty():
    rows = np.array([[1, 0], [-1, 1e-2]], np.float32)
    wedge = fc.Box(np.array([1, 1], np.float32), np.inf) @ rows
    result = fc.minimize(fc.SquaredL2(np.zeros(2, np.float32)) + wedge, tol=1e-4)
    assert result.x == pytest.approx([1, 200], rel=1e-3)
