"""The caller's own code: functions, operators, maps and callbacks."""

import gc
import threading
import weakref

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import LinearOperator

import fenchel as fc

y = np.array([[3, -0.4, 1.2], [-2.5, 0.05, 7]])
SIZES = pytest.mark.parametrize("size", [5, 50_000], ids=["on the caller", "on the pool"])


def soft(v, step):
    return np.sign(v) * np.maximum(abs(v) - step, 0)


def distance(centre):
    return fc.Function(lambda x: np.sum((x - centre) ** 2) / 2, lambda x: x - centre, convex=True)


def entries(code, size):
    """Every way to have Fenchel call `code`, which maps an array to one of the same shape."""
    ones = np.ones(size)
    operator = LinearOperator((size, size), matvec=code, rmatvec=code, dtype=float)
    return [
        lambda: fc.minimize(fc.Function(gradient=code, lipschitz=1) + fc.L1(), ones),
        lambda: fc.minimize(fc.SquaredL2(ones) + fc.Function(prox=lambda v, _: code(v))),
        lambda: fc.minimize(fc.LeastSquares(operator, ones) + fc.L1(0.5)),
        lambda: fc.minimize(fc.SquaredL2(ones) + fc.L1(0.5), callback=lambda r: code(r.x)),
        lambda: fc.Affine(operator, ones).prox(-ones),
        lambda: (fc.SquaredL2() @ operator).shift(ones)(ones),
        lambda: fc.fixed_point(code, ones),
        lambda: fc.majorize_minimize(fc.L1(), code, ones),
    ]


def test_own_functions_solve_a_lasso():
    penalty = fc.Function(lambda x: abs(x).sum(), prox=soft, convex=True, shape=y.shape)
    r = fc.minimize(distance(y) + penalty, tol=1e-10)
    assert_allclose(r, soft(y, 1), atol=1e-8)
    assert r.fun == pytest.approx((fc.SquaredL2(y) + fc.L1())(r.x))


def test_a_denoiser_alone_is_plug_and_play():
    r = fc.minimize(fc.SquaredL2(y) + fc.Function(prox=soft), tol=1e-10)
    assert_allclose(r, soft(y, 1), atol=1e-8)
    assert (np.isnan(r.fun), r.gap, r.success) == (True, None, True)


def test_a_finite_sum_is_the_sum():
    f = fc.FiniteSum(2, lambda x, i: x - y[i], lambda x, i: np.sum((x - y[i]) ** 2) / 2)
    assert f(np.zeros(3)) == pytest.approx(np.sum(y**2) / 2)
    assert_allclose(fc.minimize(f, np.zeros(3), tol=1e-10), y.mean(axis=0), atol=1e-8)


def test_arguments_may_be_kept_and_overwritten():
    kept = []

    def gradient(x):
        x -= y
        kept.append((x, x.copy()))
        return x

    f = fc.Function(gradient=gradient, lipschitz=2, convex=True)
    assert_allclose(fc.minimize(f + fc.L1(), np.zeros((2, 3)), tol=1e-10), soft(y, 1), atol=1e-8)
    assert len(kept) > 1
    for array, copy in kept:
        assert_array_equal(array, copy)


@SIZES
@pytest.mark.parametrize("entry", range(8))
def test_an_exception_comes_back_unchanged(entry, size):
    raised, threads = ValueError("mine"), []

    def code(_):
        threads.append(threading.current_thread())
        raise raised

    with pytest.raises(ValueError, match=r"^mine$") as caught:
        entries(code, size)[entry]()
    assert caught.value is raised
    assert set(threads) == {threading.current_thread()}


@SIZES
def test_a_callable_may_call_fenchel(size):
    centre = np.random.default_rng(0).normal(size=size)
    penalty = fc.Function(prox=lambda v, t: fc.minimize(fc.SquaredL2(v) + t * fc.L1(), threads=2).x)
    r = fc.minimize(fc.SquaredL2(centre) + penalty, threads=2)
    assert_allclose(r, soft(centre, 1), atol=1e-4)


@pytest.mark.parametrize(
    ("code", "error", "message"),
    [
        (lambda x: None, TypeError, "must be real numbers, not NoneType"),
        (lambda x: 1j * x, TypeError, "must be real numbers, not an array of complex"),
        (lambda x: x[1:], ValueError, r"must return the shape \(5,\), not the shape \(4,\)"),
    ],
)
@pytest.mark.parametrize("entry", [0, 1, 6, 7])
def test_wrong_returns_are_named(entry, code, error, message):
    with pytest.raises(error, match=message):
        entries(code, 5)[entry]()


def test_the_callback_sees_every_iterate():
    seen = []
    f = fc.LeastSquares(y, [1, 2]) + fc.L1()
    r = fc.minimize(f, method="ista", tol=0, max_iter=4, trace=True, callback=seen.append)
    assert [state.nit for state in seen] == [1, 2, 3, 4]
    assert_allclose([f(state.x) for state in seen], r.trace.fun[1:])
    assert_array_equal([state.gap for state in seen], r.trace.gap[1:])


@pytest.mark.parametrize("stop", [lambda: True, lambda: np.True_, lambda: next(iter([]))])
def test_the_callback_stops_without_a_warning(stop):
    f = fc.LeastSquares(y, [1, 2]) + fc.L1()
    r = fc.minimize(f, method="ista", callback=lambda state: state.nit == 3 and stop())
    assert (r.status, r.nit) == ("stopped", 3)


def test_fixed_point_and_majorize_minimize_keep_shapes():
    r = fc.fixed_point(np.cos, np.zeros((2, 2), np.float32))
    assert_allclose(r.x, np.full((2, 2), 0.739085, np.float32), atol=1e-5, strict=True)
    f = fc.SquaredL2(2) + fc.Hyperbolic(0.1)
    r = fc.majorize_minimize(f, lambda x: 2 / (1 + 1 / np.hypot(x, 0.1)), [[2.0]])
    assert_allclose(r.x, np.array([[1.0049]]), atol=1e-4, strict=True)


def test_a_wrong_gradient_or_prox_is_found():
    assert fc.analysis.check_gradient(distance(y), y + 1) < 1e-8
    wrong = fc.Function(lambda x: np.sum(x**2), lambda x: x)
    assert fc.analysis.check_gradient(wrong, y) > 0.1
    with pytest.raises(AssertionError, match="gradient"):
        fc.conformance.check_function(wrong, 4)
    fc.conformance.check_function(fc.Function(lambda x: abs(x).sum(), prox=soft, convex=True), 4)
    with pytest.raises(AssertionError, match="prox"):
        fc.conformance.check_function(fc.Function(lambda x: 2 * abs(x).sum(), prox=soft), 4)


def test_a_model_that_holds_its_own_function_is_collected():
    class Model:
        def __init__(self):
            self.f = fc.Function(self.value)

        def value(self, x):
            return x.sum()

    model = Model()
    assert model.f([1, 2]) == 3
    reference, model = weakref.ref(model), None
    gc.collect()
    assert reference() is None
