"""Mixture weights, saddles, and the analysis of problems that are not convex."""

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

import fenchel as fc
from fenchel.analysis import classify_stationary_point as classify
from fenchel.analysis import incoherence


def densities():
    rng = np.random.default_rng(0)
    samples = rng.normal(rng.choice([-2, 0, 3], 200, p=[0.5, 0.2, 0.3]), 1)
    return np.exp(-((samples[:, None] - [-2, 0, 3, 8]) ** 2) / 2)


def test_em_finds_mixture_weights():
    P, w = densities(), cp.Variable(4, nonneg=True)
    optimum = cp.Problem(cp.Minimize(-cp.sum(cp.log(P @ w))), [cp.sum(w) == 1]).solve("CLARABEL")
    result = fc.minimize(fc.LogBarrier() @ P + fc.Simplex(), method="em", tol=1e-9, trace=True)
    assert result.success
    assert result.fun == pytest.approx(optimum, rel=1e-7)
    assert result.x == pytest.approx(w.value, abs=1e-4)
    assert np.all(np.diff(result.trace.fun) <= 1e-13 * optimum)


def test_em_names_a_sample_that_no_component_explains():
    P = densities()
    P[7] = 0
    with pytest.raises(ValueError, match="row 7 is zero"):
        fc.minimize(fc.LogBarrier() @ P + fc.Simplex(), method="em")


WELLS = fc.Function(
    lambda x: x[0] ** 2 / 2 + x[1] ** 4 / 4 - x[1] ** 2 / 2, lambda x: [x[0], x[1] ** 3 - x[1]]
)


@pytest.mark.parametrize("start", [[1.0, 0.0], [0.0, 0.0], np.float32([1, 0])])
@pytest.mark.parametrize("options", [{"noise": 0.01}, {"noise": 0.01, "step": 0.1}])
def test_noise_leaves_the_saddle_where_descent_stays(start, options):
    stuck = fc.minimize(WELLS, start, method="gd")
    assert classify(WELLS, stuck).kind == "strict saddle"
    free = fc.minimize(WELLS, start, method="sgd", options=options, tol=0, max_iter=1000)
    assert np.abs(free.x) == pytest.approx([0, 1], abs=0.02)
    assert classify(WELLS, fc.minimize(WELLS, free.x)).kind == "minimum"


@pytest.mark.parametrize(
    ("values", "kind"),
    [
        ([3.0], "minimum"),
        ([1e-8, 1, 2], "minimum"),
        ([-1, -2], "maximum"),
        ([-1e-6, 1, 1, 1], "strict saddle"),
        ([-1, 0], "strict saddle"),
        ([0, 1, 2], "degenerate"),
        ([0, 0], "degenerate"),
        ([-0.01, *np.linspace(0.01, 5, 149)], "strict saddle"),
    ],
)
@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_quadratics_are_classified_by_their_spectrum(values, kind, scale):
    Q = np.linalg.qr(np.random.default_rng(0).standard_normal((len(values),) * 2))[0]
    H = scale * (Q * values) @ Q.T
    by_gradients = classify(fc.Function(gradient=lambda x: H @ x), np.zeros(len(H)))
    for found in (classify(H), by_gradients):
        assert found.kind == kind
        ends = np.array([found.least_curvature, found.greatest_curvature]) / scale
        assert ends == pytest.approx([min(values), max(values)], abs=1e-8)
        if min(values) < 0:
            assert found.direction @ H @ found.direction == pytest.approx(scale * min(values))
        else:
            assert found.direction is None


def test_a_long_hessian_takes_restarts():
    values = np.linspace(0.2, 1, 140_000) ** 2
    values[[5, 77]] = -0.001, 1.1
    found = classify(sp.diags(values).tocsr())
    assert (found.kind, np.abs(found.direction).argmax()) == ("strict saddle", 5)
    assert found.least_curvature == pytest.approx(-0.001)


@pytest.mark.parametrize(
    ("gradient", "x", "kind"),
    [
        (lambda x: 4 * x**3, [0.0], "degenerate"),
        (lambda x: 3 * x**2, [0.0], "degenerate"),
        (lambda x: 3 * x**2, [1e-5], "degenerate"),
        (lambda x: [x[0], -4 * x[1] ** 3], [0.0, 0.0], "degenerate"),
        (lambda x: (x @ x - 1) * x, [0.6, 0.8 - 1e-6], "degenerate"),  # on a ring of minima
        (lambda x: np.sin(1e7 * x), [2e-7 * np.pi], "minimum"),
        (lambda x: np.sin(x), [1001 * np.pi], "maximum"),
        (lambda x: x - 1e8, [1e8 + 1e-3], "minimum"),
        (lambda x: x - 1, [0.0], "not stationary"),
        (np.ones_like, [0.0], "not stationary"),
        (lambda x: [2e5, 4 * x[1] ** 2 - 4] * x, [0.0, 1.5], "not stationary"),
        (lambda x: [2e5, 4 * x[1] ** 2 - 4] * x, [0.0, 0.1], "not stationary"),
        (lambda x: [2e5, 4 * x[1] ** 2 - 4] * x, [1e-6, 1 + 1e-4], "minimum"),
        (lambda x: [2e5, 5, 1] * x, [1e-5, 0.5, 0.0], "not stationary"),
    ],
)
def test_higher_derivatives_and_scales_do_not_mislead(gradient, x, kind):
    assert classify(fc.Function(gradient=gradient), x).kind == kind


def test_the_direction_descends_and_has_the_shape_of_x():
    F = fc.Cauchy(1).shift(np.full((2, 3), 4.0)) + fc.Cauchy(1).shift(np.full((2, 3), -4.0))
    for x, kind in [(np.zeros((2, 3)), "maximum"), (np.ones((2, 3)), "not stationary")]:
        found = classify(F, x)
        assert found.kind == kind
        assert F(x + 0.1 * found.direction) < F(x)


def test_incoherence_follows_its_definition():
    rng = np.random.default_rng(0)
    U, V = rng.standard_normal((40, 3)), rng.standard_normal((25, 3)) ** 3
    left, _, right = np.linalg.svd(U @ V.T)
    expected = max(len(Q) * (Q**2).sum(axis=1).max() / 3 for Q in (left[:, :3], right[:3].T))
    for given in (U @ V.T, V @ U.T, np.float32(U @ V.T), (U, V), (1e-9 * U, V.T)):
        assert incoherence(given) == pytest.approx(expected, rel=1e-5)
    assert incoherence(U @ V.T + 1e-9 * rng.random((40, 25)), 3) == pytest.approx(expected)
    assert incoherence(np.ones((6, 4))) == pytest.approx(1)
    assert incoherence(np.outer(np.eye(6)[0], np.ones(4))) == pytest.approx(6)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: classify([[1, 2], [0, 1]]), "symmetric"),
        (lambda: classify(np.ones((2, 3))), "square"),
        (lambda: classify([[np.nan]]), "finite|NaN"),
        (lambda: classify(fc.L1(), [1.0]), "has no gradient"),
        (lambda: classify(fc.SquaredL2()), "x: is needed"),
        (lambda: classify(fc.LogBarrier(), [-1.0]), "x: the objective"),
        (lambda: incoherence(np.zeros((3, 3))), "rank 0"),
        (lambda: incoherence(np.ones((3, 3)), 2), "has the rank 1"),
        (lambda: incoherence([[1, np.inf]]), "finite"),
        (lambda: incoherence((np.eye(3), np.eye(4))), "do not fit"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
