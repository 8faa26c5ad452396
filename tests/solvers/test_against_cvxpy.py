"""Every method that applies to a problem agrees with cvxpy on it."""

import numpy as np
import pytest

from judge import (
    METHODS,
    assert_honest,
    assert_solved,
    excess,
    minimize,
    optimum,
    problem,
    solve,
)
from sums import CASES, Draw

# These converge like 1/k or 1/√k. After so many iterations, they must have left at most this share
# of the excess that they started with, or of the optimum.
SUBLINEAR = {
    "gd": (10_000, 1e-3),
    "ista": (10_000, 1e-3),
    "proximal-point": (10_000, 1e-3),
    "em": (10_000, 1e-3),
    "mirror-descent": (5000, 5e-2),
}

# One problem of each structure.
SAMPLE = [
    "ridge",
    "lasso",
    "fused_lasso",
    "basis_pursuit",
    "svm",
    "inequality_regression",
    "several_constraints",
    "hyperbolic_smoothing",
    "image_denoising",
    "portfolio",
    "robust_pca",
]
ACROSS_METHODS = [(name, "auto") for name in CASES] + [
    (name, method) for name in SAMPLE for method in sorted(problem(name).methods - set(SUBLINEAR))
]


def refusal(name, method):
    """Why the method does not apply, if it does not."""
    try:
        solve(name, method, tol=0, max_iter=0)
    except ValueError as error:
        return str(error)
    return None


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("name", CASES)
def test_method_agrees_or_says_that_it_does_not_apply(name, method):
    if reason := refusal(name, method):
        assert "does not apply" in reason
        assert method not in problem(name).methods | {"auto"}, reason
        return
    stops = [solve(name, method, tol=0, max_iter=k) for k in (0, 1, 4, 25)]
    for stop in stops:
        assert_honest(name, stop)
    if method not in SUBLINEAR:
        result = solve(name, method)
        assert_solved(name, result)
    else:
        iterations, share = SUBLINEAR[method]
        result = solve(name, method, max_iter=iterations)
        (assert_solved if result.success else assert_honest)(name, result)
        assert abs(excess(name, result.x)) <= share * max(1, excess(name, stops[0].x))
        assert problem(name).violation(result.x) <= 1e-5
    assert result.method == method or (method == "auto" and result.method in METHODS[1:])


def test_every_method_is_required_of_some_problem():
    required = set().union(*(problem(name).methods for name in CASES))
    assert required == set(METHODS) - {"auto"}


@pytest.mark.parametrize(("name", "method"), ACROSS_METHODS)
def test_scaling_the_objective_changes_little(name, method):
    plain = solve(name, method)
    for scale in (1e-6, 1e6):
        scaled = minimize(scale * problem(name).objective(), method=method)
        assert_solved(name, scaled, scale)
        assert scaled.method == plain.method
        assert max(scaled.nit, plain.nit) <= 1.5 * min(scaled.nit, plain.nit) + 10


@pytest.mark.parametrize(
    ("name", "method"), [(name, method) for name, method in ACROSS_METHODS if name in SAMPLE]
)
def test_single_precision(name, method):
    case = CASES[name](Draw(np.float32))
    x0 = np.zeros(case.shape, np.float32)
    result = minimize(case.objective(), x0, method=method, tol=1e-4)
    assert result.x.dtype == np.float32
    assert result.status == "converged"
    assert case.violation(result.x) <= 1e-3
    assert -1e-3 <= excess(name, result.x) <= 1.1e-4
    # Rounding the data moved the optimum by less than this.
    assert case.value(result.x) - optimum(name) <= result.gap + 2e-6 * abs(optimum(name))


@pytest.mark.parametrize("name", SAMPLE)
def test_a_tight_tolerance_is_reached(name):
    result = solve(name, tol=1e-10)
    assert_solved(name, result)
    assert result.gap <= 1e-10 * abs(result.fun)
