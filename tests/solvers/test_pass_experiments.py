"""With a fixed step, the stochastic and coordinate methods are those of the textbook."""

import numpy as np
import pytest

import fenchel as fc
from fenchel.analysis import amdahl, coordinate_damping, delay_step_limit
from judge import VARIANCE_REDUCED, iterate, minimize


def test_variance_reduction():
    rng = np.random.default_rng(0)
    A = rng.standard_normal((5000, 20))
    y = np.sign(A @ rng.standard_normal(20) + 0.5 * rng.standard_normal(5000))
    mu = 1e-3
    F = fc.Logistic(y) @ A / 5000 + mu * fc.SquaredL2()
    L, largest = np.linalg.norm(A, 2) ** 2 / 20_000 + mu, (A**2).sum(axis=1).max() / 4 + mu
    assert (round(L / mu), round(largest / L, 1)) == (285, 41.4)
    best = fc.minimize(F, tol=1e-13).fun

    def gap(method, passes, **options):
        return minimize(F, method=method, options=options, tol=0, max_iter=passes).fun - best

    assert round(gap("gd", 20, step=1 / L), 3) == 0.025
    sgd = [gap("sgd", 20, step=1 / largest, schedule="inverse", seed=s) for s in range(9)]
    assert 1e-3 < np.median(sgd) < 3e-3
    # A snapshot takes a pass, and so do the n steps after it.
    svrg = [gap("svrg", 14, step=0.5 / largest, seed=s) for s in range(9)]
    assert max(svrg) < 2e-6
    assert 1e-8 < np.median(svrg) < 2e-7


@pytest.mark.parametrize("method", ["sgd", *VARIANCE_REDUCED])
def test_a_batch_of_all_rows_is_a_proximal_gradient_step(method):
    rng = np.random.default_rng(0)
    F = fc.LeastSquares(rng.standard_normal((30, 8)), rng.standard_normal(30)) + 2 * fc.L1()
    passes = 10 if method == "svrg" else 5
    # MISO's later passes take their gradients a step further on than their anchors.
    batched = iterate(F, method, 1 if method == "miso" else passes, step=0.01, batch_size=30)
    plain = iterate(F, "ista", 1 if method == "miso" else 5, step=0.01)
    np.testing.assert_allclose(batched.x, plain.x, atol=1e-14)


@pytest.mark.parametrize("method", ["sgd", "adagrad", "adam", "adamax"])
@pytest.mark.parametrize("schedule", ["constant", "inverse", "inverse-sqrt"])
def test_update_rules_on_one_term(method, schedule):
    curvature, x, points = np.array([1.0, 4.0]), np.array([1.0, -2.0]), []
    m = v = np.zeros(2)
    for t in range(1, 9):
        g, step = (
            curvature * x,
            0.1 / {"constant": 1, "inverse": t, "inverse-sqrt": t**0.5}[schedule],
        )
        m = 0.9 * m + 0.1 * g
        if method == "adagrad":
            v = v + g**2
            g = g / (np.sqrt(v) + 1e-8)
        elif method == "adam":
            v = 0.999 * v + 0.001 * g**2
            g = m / (1 - 0.9**t) / (np.sqrt(v / (1 - 0.999**t)) + 1e-8)
        elif method == "adamax":
            v = np.maximum(0.999 * v, np.abs(g))
            g = m / (1 - 0.9**t) / (v + 1e-8)
        x = x - step * g
        points.append(x)
    F = fc.FiniteSum(1, lambda x, i: curvature * x)
    for average, expected in [(False, x), (True, np.mean(points, axis=0))]:
        found = iterate(F, method, 8, [1.0, -2.0], step=0.1, schedule=schedule, average=average)
        np.testing.assert_allclose(found.x, expected, rtol=1e-12)


def test_miso_averages_the_ends_of_its_passes():
    rng = np.random.default_rng(0)
    F = fc.LeastSquares(rng.standard_normal((30, 8)), rng.standard_normal(30)) + 2 * fc.L1()
    ends = [iterate(F, "miso", k, step=1e-3).x for k in range(1, 5)]
    found = iterate(F, "miso", 4, step=1e-3, average=True)
    np.testing.assert_allclose(found.x, np.mean(ends, axis=0), atol=1e-14)


def test_damping():
    assert round(coordinate_damping(1000, 32, 4), 3) == 1.093
    assert coordinate_damping(1000, 32, 1000) == 32
    F = fc.LeastSquares(np.ones((1, 10)), 0.0)

    def total(**options):
        return iterate(F, "parallel-cd", 3, np.ones(10), **options).x.sum()

    # Undamped, each step multiplies the sum by 1 − τ. A pass has ⌈10/τ⌉ steps.
    assert total(block_count=2, damping=1) == pytest.approx(-10)
    assert total(block_count=3, damping=1) == pytest.approx(10 * 2**12)
    assert total(block_count=3) == pytest.approx(0, abs=1e-12)
    options = {"block_count": 3, "damping": 1}
    assert minimize(F, np.ones(10), method="parallel-cd", options=options).status == "diverged"


@pytest.mark.parametrize(("delay", "limit"), [(0, 2), (1, 1), (2, 0.618), (5, 0.285)])
def test_delay(delay, limit):
    assert round(delay_step_limit(delay), 3) == limit
    for factor in (0.97, 1.03):
        x = [1.0] * (delay + 1)
        for _ in range(3000):
            x.append(x[-1] - factor * delay_step_limit(delay) * x[-1 - delay])
        size = max(map(abs, x[-50:]))
        assert size > 1e3 if factor > 1 else size < 1e-3


def test_amdahl():
    assert round(amdahl(0.05, 32), 1) == 12.5
    assert amdahl(0.05, np.inf) == 20


@pytest.mark.parametrize(
    ("call", "argument"),
    [
        (lambda: amdahl(1.5, 2), "serial"),
        (lambda: amdahl(0.5, 0), "cores"),
        (lambda: coordinate_damping(10, 11, 2), "tau"),
        (lambda: coordinate_damping(10, 2, 0), "omega"),
        (lambda: delay_step_limit(np.nan), "delay"),
    ],
)
def test_analysis_names_the_argument_at_fault(call, argument):
    with pytest.raises(ValueError, match=f"^{argument}: "):
        call()
