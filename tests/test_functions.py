"""The catalogue and its calculus, against NumPy's formulas, cvxpy and the conformance suite."""

import pickle
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.fft import dct
from scipy.optimize import isotonic_regression

import fenchel as fc

rng = np.random.default_rng(0)
A, B, b = rng.normal(size=(4, 6)), rng.normal(size=(6, 5)), rng.normal(size=4)
c, w = rng.normal(size=6), rng.uniform(0.5, 2, 6)
signs, counts, classes = np.sign(c), np.array([0, 1, 2, 5, 3, 1]), np.array([2, 0, 1, 2])
falling, targets, C = (
    np.sort(w)[::-1],
    rng.normal(size=(4, 3)),
    dct(np.eye(6), norm="ortho", axis=0),
)


def isotropic(x):
    down = cp.vstack([x[1:] - x[:-1], np.zeros((1, x.shape[1]))])
    right = cp.hstack([x[:, 1:] - x[:, :-1], np.zeros((x.shape[0], 1))])
    return cp.sum(cp.norm(cp.vstack([cp.vec(down, "C"), cp.vec(right, "C")]), axis=0))


def half_square(z):
    return cp.sum_squares(z) / 2


# A function, the shape of its argument, and its value or its constraints in cvxpy.
CATALOGUE = [
    (fc.L1(w), 6, lambda x: w @ cp.abs(x)),
    (fc.L1(w), (2, 6), lambda x: cp.sum(cp.abs(x) @ w)),
    (fc.L2(), 6, cp.norm),
    (fc.SquaredL2(c), 6, lambda x: half_square(x - c)),
    (fc.LInf(), 6, cp.norm_inf),
    (fc.GroupL2(3), 6, lambda x: cp.norm(x[:3]) + cp.norm(x[3:])),
    (fc.GroupL2([[0, 4], [2]], weights=[2, 1]), 6, lambda x: 2 * cp.norm(x[[0, 4]]) + cp.abs(x[2])),
    (fc.GroupL2(axis=-1, weights=w[:2]), (2, 3), lambda x: w[:2] @ cp.norm(x, axis=1)),
    (fc.SortedL1(falling), 6, lambda x: cp.dotsort(cp.abs(x), falling)),
    (fc.Nuclear(), (4, 3), cp.normNuc),
    (fc.TotalVariation(), 6, cp.tv),
    (fc.Box(-0.5, w), 6, lambda x: [x >= -0.5, x <= w]),
    (fc.NonNegative(), 6, lambda x: [x >= 0]),
    (fc.L1Ball(2), 6, lambda x: [cp.norm1(x) <= 2]),
    (fc.L2Ball(2), 6, lambda x: [cp.norm(x) <= 2]),
    (fc.Simplex(2), 6, lambda x: [x >= 0, cp.sum(x) == 2]),
    (fc.HalfSpace(c, -9), 6, lambda x: [c @ x <= -9]),
    (fc.HalfSpace(1, -9), 6, lambda x: [cp.sum(x) <= -9]),
    (fc.Affine(A, b), 6, lambda x: [A @ x == b]),
    (fc.Affine(sp.csr_array(A), targets), (6, 3), lambda x: [A @ x == targets]),
    (fc.SecondOrderCone(), 6, lambda x: [cp.norm(x[1:]) <= x[0]]),
    (fc.PsdCone(), (3, 3), lambda x: [x == x.T, x >> 0]),
    (fc.LeastSquares(B, c), 5, lambda x: half_square(B @ x - c)),
    (fc.LeastSquares(B, A.T), (5, 4), lambda x: half_square(B @ x - A.T)),
    (fc.Quadratic(A @ A.T, b), 4, lambda x: half_square(A.T @ x) + b @ x),
    (fc.Linear(c), 6, lambda x: c @ x),
    (fc.Huber(0.7), 6, lambda x: cp.sum(cp.huber(x, 0.7)) / 2),
    (fc.Logistic(signs), 6, lambda x: cp.sum(cp.logistic(-cp.multiply(signs, x)))),
    (
        fc.Multinomial(classes),
        (4, 3),
        lambda x: cp.sum(cp.log_sum_exp(x, axis=1) - x[np.arange(4), classes]),
    ),
    (fc.Hinge(signs), 6, lambda x: cp.sum(cp.pos(1 - cp.multiply(signs, x)))),
    (fc.SquaredHinge(signs), 6, lambda x: cp.sum_squares(cp.pos(1 - cp.multiply(signs, x)))),
    (fc.Quantile(0.8), 6, lambda x: cp.sum(cp.maximum(0.8 * x, -0.2 * x))),
    (fc.Poisson(counts + 1), 6, lambda x: cp.sum(x) - (counts + 1) @ cp.log(x)),
    (fc.LogBarrier(), 6, lambda x: -cp.sum(cp.log(x))),
    (fc.Entropy(), 6, lambda x: -cp.sum(cp.entr(x))),
    (fc.Hyperbolic(0.3), 6, lambda x: cp.sum(cp.norm(cp.vstack([x, np.full(6, 0.3)]), axis=0))),
]
CALCULUS = [
    (np.float64(3) * fc.L2() / 2, 6, lambda x: 1.5 * cp.norm(x)),
    (fc.L2().shift(c), 6, lambda x: cp.norm(x - c)),
    (fc.LInf().shift(c).precompose(-2).shift(1), 6, lambda x: cp.norm_inf(-2 * (x - 1) - c)),
    (fc.L2() - fc.Linear(c), 6, lambda x: cp.norm(x) - c @ x),
    (2 * (fc.L1() + fc.SquaredL2(c)), 6, lambda x: 2 * cp.norm1(x) + cp.sum_squares(x - c)),
    (fc.L1() @ fc.Dct(6), 6, lambda x: cp.norm1(C @ x)),
    (fc.L1().conjugate(), 6, lambda x: [cp.norm_inf(x) <= 1]),
    (fc.SquaredL2(c).conjugate(), 6, lambda x: half_square(x) + c @ x),
    (fc.L1().moreau_envelope(0.5), 6, lambda x: cp.sum(cp.huber(x, 0.5))),
    (
        fc.SeparableSum([(fc.L2(), slice(2)), (fc.L1(), slice(3, None))]),
        6,
        lambda x: cp.norm(x[:2]) + cp.norm1(x[3:]),
    ),
    (
        fc.SeparableSum([(fc.L2(), 0), (fc.L1(w), -1)]),
        (2, 6),
        lambda x: cp.norm(x[0]) + w @ cp.abs(x[1]),
    ),
]
# Their proxes have no closed form.
SOLVED = [
    (fc.TotalVariation(), (4, 3), isotropic),
    (fc.L1() @ A @ B, 5, lambda x: cp.norm1(A @ B @ x)),
    ((fc.Huber() @ A).shift(c), 6, lambda x: cp.sum(cp.huber(A @ (x - c))) / 2),
    (sum([fc.L1(), fc.TotalVariation()]), 6, lambda x: cp.norm1(x) + cp.tv(x)),
]
# These fall short at the conformance suite's extreme steps: 1e16 magnifies the rounding of a zero
# eigenvalue, and at 1e-16 the solve behind the sum's prox stalls, which is an error.
AT_ORDINARY_STEPS = [
    ((fc.L1() + fc.L2()).shift(b) @ A, 6, lambda x: cp.norm1(A @ x - b) + cp.norm(A @ x - b)),
    (fc.LeastSquares(A, b), 6, lambda x: half_square(A @ x - b)),
    (fc.LeastSquares(A, targets), (6, 3), lambda x: half_square(A @ x - targets)),
    (fc.Quadratic(A.T @ A, c), 6, lambda x: half_square(A @ x) + c @ x),
]
NONCONVEX = [
    (fc.Cauchy(0.5), lambda t: np.log1p(4 * t**2)),
    (fc.Welsch(0.5), lambda t: 1 - np.exp(-2 * t**2)),
    (fc.L0(), lambda t: 1.0 * (t != 0)),
    (fc.Mcp(1, 3), lambda t: np.where(abs(t) < 3, abs(t) - t**2 / 6, 1.5)),
    (fc.Scad(1, 3), lambda t: np.where(abs(t) < 1, abs(t), 2 - np.maximum(3 - abs(t), 0) ** 2 / 4)),
]
EVERY = [
    *((f, shape) for f, shape, _ in CATALOGUE + CALCULUS + SOLVED),
    *((f, 6) for f, _ in NONCONVEX),
    (fc.LogDet(), (3, 3)),
    (fc.SparsityAtMost(2), 6),
    (fc.RankAtMost(1), (4, 3)),
]


def name(value):
    return repr(value)[:50] if isinstance(value, fc.Expression) else ""


@pytest.mark.parametrize(
    ("f", "shape", "formula"), CATALOGUE + CALCULUS + SOLVED + AT_ORDINARY_STEPS, ids=name
)
def test_prox_and_value_agree_with_cvxpy(f, shape, formula):
    v, x = 2 * np.random.default_rng(1).normal(size=shape), cp.Variable(shape)
    term = formula(x)
    value, constraints = (cp.Constant(0), term) if isinstance(term, list) else (term, [])
    cp.Problem(cp.Minimize(value + half_square(x - v) / 0.7), constraints).solve(cp.CLARABEL)
    reference, x.value = x.value, f.prox(v, 0.7)
    assert_allclose(x.value, reference, atol=3e-4)
    assert f(x.value) == pytest.approx(value.value, rel=1e-9, abs=1e-12)


@pytest.mark.parametrize(("f", "formula"), NONCONVEX, ids=name)
def test_nonconvex_proxes_beat_a_grid(f, formula):
    v, grid = np.linspace(-4, 4, 41), np.arange(-5000, 5001)[:, None] / 1000
    x = f.prox(v, 0.7)
    best = np.min(formula(grid) + (grid - v) ** 2 / 1.4, axis=0)
    assert np.all(formula(x) + (x - v) ** 2 / 1.4 <= best + 1e-12)
    assert f(v) == pytest.approx(formula(v).sum())


def test_spectral_proxes_follow_the_decompositions():
    u, s, vt = np.linalg.svd(A, full_matrices=False)
    assert_allclose(fc.RankAtMost(2).prox(A), u[:, :2] * s[:2] @ vt[:2], atol=1e-12)
    x = fc.LogDet().prox(A @ A.T - 2, 0.7)
    assert_allclose(x - 0.7 * np.linalg.inv(x), A @ A.T - 2, atol=1e-10)
    assert fc.LogDet()(x) == pytest.approx(-np.linalg.slogdet(x)[1])


@pytest.mark.parametrize(("f", "shape"), EVERY, ids=name)
def test_conformance(f, shape):
    is_exact = all(f is not solved for solved, _, _ in SOLVED)
    fc.conformance.check_function(f, shape, **({"tol": 1e-10} if is_exact else {}))


@pytest.mark.parametrize(("f", "shape"), EVERY, ids=name)
def test_pickled_and_in_single_precision(f, shape):
    v = np.random.default_rng(1).normal(size=shape)
    expected = f.prox(v)
    restored = pickle.loads(pickle.dumps(f))
    assert repr(restored) == repr(f)
    assert_array_equal(restored.prox(v), expected)
    single = f.prox(v.astype(np.float32))
    assert single.dtype == np.float32
    assert_allclose(single, expected, atol=2e-5)


@pytest.mark.parametrize(
    ("f", "v", "expected"),
    [
        (fc.Huber(1), 1.5, 0.75),
        (fc.LInf(), [0.2, -0.1], [0, 0]),
        (fc.L0(), [1.2, 1.5], [0, 1.5]),
        (fc.SparsityAtMost(1), [1, -3, 2], [0, -3, 0]),
        (0.2 * fc.TotalVariation(), [0, 0, 1, 1], [0.1, 0.1, 0.9, 0.9]),
        (0.2 * fc.TotalVariation(), [[0], [0], [1], [1]], [[0.1], [0.1], [0.9], [0.9]]),
        (0 * fc.L1(), [1, -2], [1, -2]),
        (fc.LeastSquares(A, b), c, np.linalg.solve(A.T @ A + np.eye(6), A.T @ b + c)),
    ],
    ids=name,
)
def test_closed_forms(f, v, expected):
    assert_allclose(f.prox(v), expected, atol=1e-13)


@pytest.mark.parametrize(("f", "shape"), EVERY, ids=name)
def test_an_entry_that_is_not_finite_is_refused_wherever_it_is(f, shape):
    inside = f.prox(np.ones(shape))
    for g, place, fault in product(
        [f, 0 * f, 2 * f.shift(0.5).precompose(2)], range(inside.size), [np.nan, np.inf, -np.inf]
    ):
        x = inside.copy()
        x.flat[place] = fault
        refusal = f"must be finite, but entry {place} is"
        for call, lack in [(g, ""), (g.gradient, "|has none"), (g.prox, "|has none")]:
            with pytest.raises(ValueError, match=refusal + lack):
                call(x)


@pytest.mark.parametrize(
    ("f", "x"), [(fc.LogBarrier(), 0), (fc.Poisson([0, 1]), -1), (fc.Entropy(), -1e-3)], ids=name
)
def test_no_gradient_outside_the_domain(f, x):
    with pytest.raises(ValueError, match="infinite there"):
        f.gradient([x, 1])


def test_each_call_reads_the_layout_of_its_own_argument():
    x = np.arange(6.0).reshape(2, 3)
    unaligned = np.frombuffer(b"." + x.tobytes(), offset=1).reshape(2, 3)
    others = [np.asfortranarray(x), x.astype(">f8"), x.astype(int), x.astype("f4"), unaligned]
    for call in fc.Linear([1, 2, 3]).prox, fc.Diagonal(x), fc.Diagonal(x).T:
        for other in others:
            assert_array_equal(call(x), call(other))
        assert call(x.astype("f4")).dtype == np.float32
        assert call(x).dtype == np.float64
        with pytest.raises(ValueError, match="masked"):
            call(np.ma.masked_equal(x, 1))
        with pytest.raises(ValueError, match="shape"):
            call(x.reshape(3, 2))


@pytest.mark.parametrize("largest", [1, 30, 1e3, 1e5])
def test_the_prox_of_least_squares_keeps_its_digits(largest):
    rng = np.random.default_rng(2)
    left, right = (np.linalg.qr(rng.normal(size=(rows, 20)))[0] for rows in (90, 20))
    tall, x = left * np.geomspace(largest, 0.1, 20) @ right, rng.normal(size=20)
    f = fc.LeastSquares(tall, tall @ x)
    for step in 1, 1e-12, 100:  # x is the prox of itself, and the normal matrix would blur it
        assert_allclose(f.prox(x, step), x, rtol=0, atol=2e-12 + 1e-15 * largest)


def test_long_arrays_are_sorted_in_parts():
    x = np.random.default_rng(3).normal(size=150_000).round(3)
    weights = np.linspace(2, 0.1, x.size)
    assert fc.SortedL1(weights)(x) == pytest.approx(np.sort(abs(x)) @ weights[::-1], rel=1e-12)
    order = np.argsort(-abs(x))
    pooled = isotonic_regression(abs(x[order]) - weights / 2, increasing=False).x
    found = fc.SortedL1(weights).prox(x, 0.5)
    assert_allclose(found[order], np.copysign(pooled.clip(0), x[order]), atol=1e-12)


def test_gradients_follow_the_chain_rule():
    f = fc.LeastSquares(A, b) + 2 * (fc.Hyperbolic(1) @ A).shift(w)
    z = A @ (c - w)
    assert_allclose(f.gradient(c), A.T @ (A @ c - b + 2 * z / np.hypot(z, 1)))
    assert fc.L1().moreau_envelope(0.5).gradient(0.2) == pytest.approx(0.4)


@pytest.mark.parametrize("norm", [fc.L1(), 2 * fc.GroupL2(2), fc.L2()], ids=repr)
def test_the_gradient_of_an_envelope_is_the_step_of_the_prox(norm):
    assert_allclose(norm.moreau_envelope(0.3).gradient(c), (c - norm.prox(c, 0.3)) / 0.3)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("n", [128, 129, 1300])
def test_the_prox_of_a_large_quadratic_solves_its_system(n, order):
    rng = np.random.default_rng(n)
    root, (q, v) = rng.standard_normal((n, n // 2)), rng.standard_normal((2, n))
    P = np.asarray(root @ root.T / n, order=order)
    x = fc.Quadratic(P, q).prox(v, 2.0)
    assert_allclose(x + 2 * (P @ x + q), v, atol=1e-10)


def test_the_conjugate_of_a_sum_meets_youngs_equality():
    f = fc.LeastSquares(B.T, b[0]) + fc.L2() + fc.SquaredL2(w)
    x = f.prox(c)
    assert f(x) + f.conjugate()(c - x) == pytest.approx(x @ (c - x), abs=1e-6)
    assert_allclose(f.conjugate().prox(c), c - x, atol=1e-5)


def test_long_sums_and_chains_stay_flat():
    total = sum(fc.SquaredL2(float(k)) for k in range(3000))
    assert total.gradient([0.0]) == pytest.approx(-3000 * 2999 / 2)
    assert len(repr(total)) < 200

    f, swap = fc.L1([1, 2]), np.array([[0, 1], [1, 0]])
    for _ in range(1001):
        f = (1.0 * f.shift(1) @ swap).precompose(1)
    assert pickle.loads(pickle.dumps(f))([0, 1]) == 1000 + 2 * 1001


def test_endless_nesting_is_refused():
    def nest(f):
        for _ in range(10_000):
            f = f.conjugate() + fc.SquaredL2()

    with pytest.raises(ValueError, match="nested more than"):
        nest(fc.L1())


def test_repr_reads_as_written():
    f = fc.LeastSquares(A, b) + 0.1 * (fc.L1() @ fc.Gradient(6)).shift(c) + fc.Box(0, 1)
    assert repr(f).split(" + ")[1:] == [
        "0.1 * (L1() @ Gradient((6,), boundary='neumann')).shift(<6 array>)",
        "Box(lower=0, upper=1)",
    ]
