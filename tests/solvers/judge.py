"""Solves the shared problems, and judges results by cvxpy's optima, outside the solver."""

import warnings
from functools import cache

import numpy as np
from sklearn.exceptions import ConvergenceWarning

import fenchel as fc
from sums import CASES, Draw

SMOOTH_METHODS = ["gd", "nesterov", "lbfgs", "nonlinear-cg", "half-quadratic", "3mg"]
PROXIMAL_METHODS = ["ista", "proximal-point", "fista", "v-fista", "mirror-descent", "em"]
SPLITTING = ["douglas-rachford", "davis-yin", "ppxa", "admm", "chambolle-pock", "condat-vu"]
SPECIAL_METHODS = ["cd", "newton", "interior-point"]
VARIANCE_REDUCED = ["sag", "saga", "svrg", "miso"]
COORDINATE = ["cd", "parallel-cd", "arock"]
NOISY = ["sgd", "adagrad", "adam", "adamax", "hogwild"]
METHODS = ["auto", *SMOOTH_METHODS, *PROXIMAL_METHODS, *SPLITTING, *SPECIAL_METHODS]

REFERENCE_ERROR = 2e-8  # of cvxpy's optima, relatively


@cache
def problem(name):
    return CASES[name](Draw())


@cache
def minimizer(name):
    return problem(name).reference()


@cache
def optimum(name):
    return problem(name).value(minimizer(name))


def excess(name, x):
    """The relative suboptimality, which is negative at some infeasible points."""
    return (problem(name).value(x) - optimum(name)) / abs(optimum(name))


def minimize(objective, x0=None, *, max_iter=100_000, **settings):
    """Never runs for long, and leaves it to the test to look at the status."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return fc.minimize(objective, x0, max_iter=max_iter, time_limit=30, **settings)


def iterate(objective, method, k, x0=None, **options):
    """Exactly k iterations, traced."""
    result = fc.minimize(
        objective, x0, method=method, options=options, tol=0, max_iter=k, trace=True
    )
    assert result.nit == k
    return result


def solve(name, method="auto", **settings):
    return minimize(problem(name).objective(), method=method, **settings)


def assert_honest(name, result, scale=1.0):
    """What the result says of its point is true, however far that is from the optimum."""
    case, size = problem(name), abs(optimum(name))
    assert result.x.shape == case.shape
    assert np.isfinite(result.x).all()
    if np.isfinite(result.fun):
        value = case.value(result.x)
        assert abs(result.fun / scale - value) <= 1e-9 * max(size, abs(value))
        assert result.gap is not None or not case.has_gap, "this problem must have a gap"
    if result.gap is not None:
        assert result.gap >= 0
        assert result.fun - result.gap <= scale * (optimum(name) + REFERENCE_ERROR * size)


def assert_solved(name, result, scale=1.0):
    """Converged to the default tolerance, 1e-6."""
    assert result.status == "converged", f"{result.method}, {result.nit} steps: {result.message}"
    assert result.success
    assert_honest(name, result, scale)
    if result.gap is None:
        assert result.residual <= 1e-6
    else:
        assert result.gap <= 1e-6 * abs(result.fun)
    # A residual bounds the excess only up to the conditioning. A violation is measured here
    # against other sizes than in the solver, and pays its multiplier in objective.
    violation = problem(name).violation(result.x)
    assert excess(name, result.x) <= (1e-5 if result.gap is None else 1e-6 + REFERENCE_ERROR)
    assert violation <= 1e-5
    assert excess(name, result.x) >= -REFERENCE_ERROR - 100 * violation
