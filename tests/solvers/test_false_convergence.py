"""Problems on which a small gradient, a small step or rounding could pass for an optimum."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize as scipy_minimize
from scipy.optimize import rosen, rosen_der

import fenchel as fc

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def normal(seed):
    return np.random.default_rng(seed).standard_normal


def test_a_huge_first_gradient_sets_no_scale():
    f = fc.Function(value=lambda x: np.sum(np.exp(x) - 2 * x), gradient=lambda x: np.exp(x) - 2)
    for method in ["auto", "fista"]:
        result = fc.minimize(f, [40.0, 0], method=method)
        assert result.success
        np.testing.assert_allclose(result.x, np.log(2), rtol=1e-5)


def test_a_column_of_timestamps_hides_no_descent():
    N = normal(0)
    X = np.c_[np.ones(50), 1.7e9 + 86400 * np.arange(50), N(50)]
    y = 3 * X[:, 2] + 0.1 * np.arange(50) + 0.1 * N(50)
    least = np.linalg.lstsq(X / np.abs(X).max(axis=0), y)[1][0] / 2
    result = fc.minimize(fc.Quadratic(X.T @ X, -X.T @ y))
    assert not result.success or result.fun + y @ y / 2 - least <= 1e-5 * abs(result.fun)


@pytest.mark.parametrize("decades", [4, 8, 10])
def test_ill_conditioning_gives_no_false_gap(decades):
    N = normal(decades)
    U, V = (np.linalg.qr(N((20, 20)))[0] for _ in "uv")
    F = fc.LeastSquares(U * np.logspace(0, -decades, 20) @ V, N(20))
    result = fc.minimize(F, max_iter=20_000)
    assert result.gap >= result.fun  # the matrix is invertible, so the optimum is zero
    assert result.success == (result.fun <= 1e-10)


@pytest.mark.parametrize("method", ["auto", "fista", "lbfgs", "admm"])
def test_a_far_optimum_gives_no_false_gap(method):
    N = normal(1)
    A, noise = N((30, 10)), N(30)
    result = fc.minimize(fc.LeastSquares(A, A @ np.full(10, 1e6) + noise), method=method)
    assert result.success
    assert result.gap >= result.fun - np.linalg.lstsq(A, noise)[1][0] / 2 - 1e-8


@pytest.mark.parametrize("seed", range(8))
def test_drifting_along_a_null_space_proves_nothing(seed):
    N = normal(seed)
    result = fc.minimize(fc.Affine(N((1, 5)), N(1)) + fc.LInf().shift(N(2)) @ N((2, 5)))
    assert result.success
    assert result.fun <= 1e-10


def test_logarithms_that_fall_for_ever_never_converge():
    W = normal(0)((4, 8))
    assert not fc.minimize(fc.LogDet() + fc.Linear(W.T @ W), time_limit=5).success
    assert fc.minimize(fc.LogBarrier() + fc.Linear([1.0, 0])).status == "unbounded"


def test_a_saddle_is_no_answer():
    result = fc.minimize(fc.Quadratic(np.diag([1.0, -1]), [1, 0.1]), [3.0, 5])
    assert result.status == "unbounded"


def test_separable_classes_in_a_box_have_a_minimizer():
    N = normal(0)
    A = N((30, 10))
    assert fc.minimize(fc.Logistic(np.sign(A @ N(10))) @ A + fc.Box(-1e4, 1e4)).success


@pytest.mark.parametrize("method", ["auto", "admm", "douglas-rachford", "chambolle-pock"])
def test_a_term_that_pulls_past_its_bounds_keeps_its_slope(method):
    F = fc.L2() + fc.Box(-1, 1) + fc.L1().shift(3 * normal(0)(20))
    result = fc.minimize(F, method=method)
    assert result.success
    assert result.fun == pytest.approx(fc.minimize(F, method="ppxa").fun, rel=2e-6)


def test_a_simplex_spelled_out_has_a_gap():
    c = normal(0)(10)
    result = fc.minimize(fc.Linear(c) + fc.NonNegative() + fc.Affine(np.ones((1, 10)), [1.0]))
    assert result.success
    assert result.fun - c.min() <= result.gap + 1e-15


def test_bounds_that_stand_for_infinity_change_nothing():
    N = normal(0)
    fit = fc.LeastSquares(N((30, 10)), N(30))
    result = fc.minimize(fit + fc.Box(0, 1e20) @ np.eye(10)[::-1] + fc.Box(-1e20, 1e20))
    assert result.success
    assert result.fun == pytest.approx(fc.minimize(fit + fc.NonNegative()).fun, rel=2e-6)


@pytest.mark.parametrize("method", ["auto", "davis-yin", "condat-vu"])
def test_a_gradient_with_no_known_constant_needs_no_step(method):
    F = fc.Function(value=rosen, gradient=rosen_der) + fc.L2Ball(1) + fc.HalfSpace([1, 1], 1)
    limits = {"type": "ineq", "fun": lambda x: [1 - x @ x, 1 - x.sum()]}
    expected = scipy_minimize(rosen, [0, 0], constraints=limits, tol=1e-12).fun
    result = fc.minimize(F, [-1.2, 1], method=method)
    assert result.success
    assert result.fun == pytest.approx(expected, rel=1e-4)


def test_a_denoiser_that_ignores_the_step_settles():
    y = np.random.default_rng(0).random((16, 16))
    blur = fc.Convolution(np.ones((3, 3)) / 9, y.shape)
    denoiser = fc.Function(prox=lambda v, _: gaussian_filter(v, 0.7))
    assert fc.minimize(fc.SquaredL2(y) @ blur + denoiser).success


def test_a_gradient_that_is_not_a_number_is_named():
    broken = fc.Function(value=lambda x: x @ x, gradient=lambda x: np.full_like(x, np.nan))
    with pytest.raises(ValueError, match="term 1"):
        fc.minimize(fc.L1() + broken, [1.0, 2])


def test_a_jump_out_of_a_maps_domain_is_undone():
    with np.errstate(invalid="ignore"):
        result = fc.fixed_point(np.sqrt, [100.0, 1e-3])
    np.testing.assert_allclose(result.x, 1, rtol=1e-5)


def test_a_large_dense_quadratic_keeps_its_digits():
    """Its gradients come from a copy with four digits."""
    N = normal(0)
    A, b = N((400, 300)), N(400)
    expected = np.linalg.lstsq(A, b)[0]
    for fit in [
        fc.LeastSquares(A, b),
        fc.LeastSquares(np.asfortranarray(1e-30 * A), 1e-30 * b),
        fc.Quadratic(A.T @ A, -A.T @ b),
    ]:
        result = fc.minimize(fit + fc.L2Ball(100), method="fista", tol=0, max_iter=1000)
        np.testing.assert_allclose(result.x, expected, atol=1e-11)
