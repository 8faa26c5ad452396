"""Stochastic, coordinate and lock-free methods reach the optimum, and claim no more than that."""

from functools import cache

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import expit, logit

import fenchel as fc
from judge import COORDINATE, NOISY, VARIANCE_REDUCED, iterate, minimize

EXACT = VARIANCE_REDUCED + COORDINATE
LOCK_FREE = ["hogwild", "arock"]


def run(objective, method, x0=None, *, options=None, **settings):
    """With an option, `cd` is the general method rather than the working-set solver."""
    return minimize(
        objective, x0, method=method, options={"seed": 0, **(options or {})}, **settings
    )


@cache
def objectives():
    rng = np.random.default_rng(0)
    A = rng.standard_normal((600, 12))
    S = sp.random(600, 150, 0.03, "csr", random_state=0, data_rvs=rng.standard_normal)
    b, B = A @ rng.standard_normal(12) + rng.standard_normal(600), rng.standard_normal((600, 3))
    y, classes = np.sign(b), rng.integers(3, size=600)
    counts = rng.poisson(np.abs(A).sum(axis=1))
    return {
        "logistic": fc.Logistic(y) @ A + 5 * fc.SquaredL2(),
        "by columns": fc.Logistic(y) @ np.asfortranarray(A) + 5 * fc.L1(),
        "squares by columns": fc.LeastSquares(np.asfortranarray(A[:599]), b[:599]) + 20 * fc.L1(),
        "unscaled": fc.LeastSquares(A * np.logspace(-3, 3, 12), b) + fc.L1(),
        "sparse": fc.Logistic(y) @ S + 0.5 * fc.L1(rng.uniform(0, 2, 150)) + fc.SquaredL2(),
        "csc": fc.SquaredHinge(y) @ S.tocsc() + fc.L1() + fc.NonNegative(),
        "box": fc.LeastSquares(S, b) + fc.Box(-0.5, 1),
        "classes": 2 * fc.Multinomial(classes) @ S + fc.L1() + fc.SquaredL2(),
        "tasks": fc.LeastSquares(A, B) + 10 * fc.L1(),
        "groups": fc.LeastSquares(A, b) + 400 * fc.GroupL2(3) + 50 * fc.L1(),
        "huber": fc.Logistic(y) @ A + 10 * fc.Huber(0.1),
        "poisson": fc.Poisson(counts) @ np.abs(A) + fc.NonNegative(),
    }


@cache
def optimum(name):
    best = fc.minimize(objectives()[name], tol=1e-10)
    assert best.success
    return best.fun


def pairs(methods):
    nets = set(objectives()) - {"groups", "huber"}
    return [(n, m) for n in objectives() for m in methods if n in nets or m not in LOCK_FREE]


@pytest.mark.parametrize(("name", "method"), pairs(EXACT))
def test_exact_methods_prove_the_optimum(name, method):
    result = run(objectives()[name], method, tol=1e-8, max_iter=1500)
    assert result.success
    assert result.method == method
    assert abs(result.fun - optimum(name)) <= 1.1e-8 * abs(optimum(name))


@pytest.mark.parametrize(("name", "method"), pairs(NOISY))
def test_noisy_methods_come_near_and_say_no_more(name, method):
    result = run(objectives()[name], method, tol=1e-10, max_iter=100)
    assert result.status == "max_iter"
    assert result.fun - optimum(name) <= 2e-2 * abs(optimum(name))
    assert result.gap is None or result.gap >= result.fun - optimum(name)


@pytest.mark.parametrize("batch_size", [1, 4, 50, 10**6])
@pytest.mark.parametrize("method", VARIANCE_REDUCED)
@pytest.mark.parametrize("name", ["logistic", "sparse", "classes"])
def test_any_batch_size_converges(name, method, batch_size):
    assert run(
        objectives()[name], method, options={"batch_size": batch_size}, max_iter=3000
    ).success


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("cd", {"order": "uniform", "blocks": 5}),
        ("cd", {"order": "importance"}),
        ("parallel-cd", {"block_count": 3, "blocks": 6}),
        ("parallel-cd", {"damping": 3}),
        ("svrg", {"snapshot": "random", "inner_steps": 1500}),
        ("svrg", {"inner_steps": 100}),
        ("miso", {"schedule": "inverse-sqrt"}),
    ],
    ids=str,
)
@pytest.mark.parametrize("name", ["unscaled", "sparse"])
def test_options_keep_the_optimum(name, method, options):
    assert run(objectives()[name], method, options=options, max_iter=1000).success


@pytest.mark.parametrize("method", VARIANCE_REDUCED)
@pytest.mark.parametrize("name", ["logistic", "sparse"])
def test_variance_reduction_converges_linearly(name, method):
    F = objectives()[name]
    best = fc.minimize(F, tol=1e-14).x
    errors = [np.linalg.norm(iterate(F, method, k).x - best) for k in (10, 25, 40)]
    assert errors[1] <= 0.2 * errors[0]
    assert errors[2] <= 0.2 * errors[1] or errors[2] < 1e-6


@pytest.mark.parametrize("method", [m for m in EXACT if m not in LOCK_FREE])
def test_a_penalty_that_is_not_convex_gets_a_stationary_point(method):
    rng = np.random.default_rng(0)
    A, truth = rng.standard_normal((300, 8)), np.array([2.0, -2, 0, 0, 0, 3, 0, 0])
    b = A @ truth + 0.1 * rng.standard_normal(300)
    result = run(fc.LeastSquares(A, b) + 300 * fc.Mcp(0.3, 3), method, tol=1e-9, max_iter=1000)
    assert result.success
    assert result.gap is None
    assert np.array_equal(result.x != 0, truth != 0)
    unbiased = np.linalg.lstsq(A[:, truth != 0], b, rcond=None)[0]
    np.testing.assert_allclose(result.x[truth != 0], unbiased, rtol=1e-6)


@pytest.mark.parametrize("method", NOISY)
def test_noisy_methods_take_subgradients(method):
    rng = np.random.default_rng(0)
    A = rng.standard_normal((400, 5))
    F = fc.Hinge(np.sign(A[:, 0] + rng.standard_normal(400))) @ A + fc.SquaredL2()
    assert run(F, method, max_iter=100).fun <= 1.01 * fc.minimize(F).fun


def test_without_a_limit_a_noisy_run_ends():
    with pytest.warns(fc.ConvergenceWarning):
        result = fc.minimize(objectives()["logistic"], method="sgd", tol=1e-12)
    assert (result.status, result.nit) == ("stalled", 1000)


@pytest.mark.parametrize("method", EXACT + NOISY)
def test_no_seed_converges_falsely(method):
    x, y = np.repeat([[1.0], [-1]], 4, axis=0), np.array([1.0, 1, 1, -1, -1, -1, -1, 1])
    F = fc.Logistic(y) @ x / 8 + 0.05 * fc.L1()
    for seed in range(200):
        result = run(
            F, method, options={"seed": seed}, tol=1e-10, max_iter=400 if method in EXACT else 40
        )
        assert result.success or method in NOISY
        assert not result.success or abs(result.x[0] - logit(0.7)) < 5e-5


@pytest.mark.parametrize("method", EXACT + NOISY)
def test_weights_are_counts(method):
    x, y, weights = np.array([[1.0], [1], [-1], [-1], [50]]), [1, -1, -1, 1], [3000, 1000] * 2
    parts = [
        (w * fc.Logistic(label), slice(i, i + 1))
        for i, (w, label) in enumerate(zip(weights, y, strict=True))
    ]
    parts.append((0 * fc.Logistic(1), slice(4, 5)))
    F = fc.SeparableSum(parts) @ x + 400 * fc.L1()
    result = run(F, method, tol=1e-10, max_iter=5000)
    assert result.success or method in NOISY
    assert abs(result.x[0] - logit(0.7)) < (5e-5 if result.success else 3e-2)


@pytest.mark.parametrize("batch_size", [1, 3])
@pytest.mark.parametrize("method", ["sgd", "adagrad", *VARIANCE_REDUCED])
@pytest.mark.parametrize("outputs", [1, 2])
def test_lazy_steps_on_sparse_rows_are_the_dense_ones(outputs, method, batch_size):
    rng = np.random.default_rng(0)
    S = sp.random(80, 120, 0.04, "csr", random_state=0, data_rvs=rng.standard_normal)
    shape = (120,) if outputs == 1 else (120, outputs)
    b, x0 = rng.standard_normal((80, *shape[1:])), rng.uniform(0, 0.5, shape)
    for penalty in [
        0.3 * fc.L1(rng.uniform(0, 2, shape)),
        0.1 * fc.L1() + 2 * fc.SquaredL2() + fc.NonNegative(),
        0.1 * fc.L1() + fc.SquaredL2(0.2) + fc.Box(-0.1, 0.5),
    ]:
        options = {"step": 5e-4, "batch_size": batch_size}
        lazy, dense = (
            iterate(fc.LeastSquares(X, b) + penalty, method, 6, x0, **options).x
            for X in (S, S.toarray())
        )
        assert np.abs(dense - x0).max() > 1e-3
        np.testing.assert_allclose(lazy, dense, atol=1e-11)


@cache
def large(is_sparse):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((6000, 120))
    if is_sparse:
        X = sp.csr_matrix(
            (X[:, :60].ravel(), rng.integers(2000, size=360_000), range(0, 360_001, 60))
        )
    y = np.sign(X @ rng.standard_normal(X.shape[1]) + 5 * rng.standard_normal(6000))
    return fc.Logistic(y) @ X + fc.L1() + 20 * fc.SquaredL2()


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("method", ["adam", "saga", "svrg", "parallel-cd"])
def test_threads_change_no_bit(method, is_sparse):
    options = {} if method == "parallel-cd" else {"batch_size": 1500}
    one, two = (
        run(large(is_sparse), method, options=options, max_iter=4, threads=t) for t in (1, 2)
    )
    assert np.array_equal(one.x, two.x)
    assert one.fun < 0.9 * 6000 * np.log(2)


@pytest.mark.parametrize(
    ("method", "error", "is_sparse"),
    [("hogwild", 2e-2, False), ("hogwild", 2e-2, True), ("arock", 1e-6, True)],
)
def test_lock_free_methods_work_on_several_threads(method, error, is_sparse):
    result = run(large(is_sparse), method, threads=3, max_iter=30 if method == "hogwild" else 500)
    assert result.fun <= (1 + error) * fc.minimize(large(is_sparse)).fun


@pytest.mark.parametrize("method", LOCK_FREE)
def test_on_dense_data_lock_free_methods_are_serial(method):
    one, three = (run(large(False), method, threads=t, max_iter=3) for t in (1, 3))
    assert one.method == method
    assert np.array_equal(one.x, three.x)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("rows", [5, 32, 203])
def test_cyclic_steps_on_least_squares_are_the_textbook_ones(rows, order, dtype):
    rng = np.random.default_rng(rows)
    A, b = np.asarray(rng.standard_normal((rows, 9)), dtype, order), rng.standard_normal(rows)
    found = iterate(3 * fc.LeastSquares(A, b) + 1.5 * fc.L1(), "cd", 2, order="cyclic").x
    x, A = np.zeros(9), A.astype(float)
    for j in [*range(9)] * 2:
        square = A[:, j] @ A[:, j]
        free = x[j] * square - A[:, j] @ (A @ x - b)
        x[j] = np.sign(free) * max(abs(free) - 0.5, 0) / square
    np.testing.assert_allclose(found, x, atol=1e4 * np.finfo(dtype).eps)


def test_the_seed_decides_the_draws():
    first, again, other = (
        minimize(large(False), method="saga", seed=s, max_iter=1) for s in (1, 1, 2)
    )
    assert np.array_equal(first.x, again.x)
    assert not np.array_equal(first.x, other.x)


@pytest.mark.parametrize("method", ["saga", "cd"])
def test_single_precision(method):
    rng = np.random.default_rng(0)
    A, b = rng.standard_normal((300, 10), np.float32), rng.standard_normal(300, np.float32)
    F = fc.LeastSquares(A, b) + 10 * fc.GroupL2(2)
    result = run(F, method, tol=1e-4)
    assert result.success
    assert result.x.dtype == np.float32
    assert result.fun <= 1.0001 * fc.minimize(F).fun


@pytest.mark.parametrize("method", ["sgd", *VARIANCE_REDUCED])
def test_a_finite_sum_is_read_one_term_at_a_time(method):
    rng = np.random.default_rng(0)
    A, y = rng.standard_normal((20, 3)) * rng.uniform(1, 5, (20, 1)), rng.choice([-1.0, 1], 20)
    own = fc.FiniteSum(
        20,
        gradient=lambda x, i: -y[i] * expit(-y[i] * A[i] @ x) * A[i],
        value=lambda x, i: np.logaddexp(0, -y[i] * A[i] @ x),
        convex=True,
    )
    penalty = 0.05 * fc.L1() + 0.1 * fc.SquaredL2()
    best = fc.minimize(fc.Logistic(y) @ A / 20 + penalty, tol=1e-10)
    result = run(own / 20 + penalty, method, np.zeros(3), max_iter=100)
    assert result.success or method == "sgd"
    assert result.fun - best.fun <= (1e-6 if result.success else 1e-2) * best.fun


def test_steps_that_a_steep_term_overturns_are_taken_back():
    counts = np.array([900.0, 1000, 0, 2100])
    own = fc.FiniteSum(4, gradient=lambda x, i: np.exp(np.minimum(x, 700)) - counts[i])
    result = run(own, "saga", np.zeros(1), tol=1e-9, max_iter=300)
    assert result.success
    assert result.x[0] == pytest.approx(np.log(1000))


def test_an_error_in_a_term_passes_through():
    calls = iter(range(25))

    def gradient(x, i):
        if next(calls, None) is None:
            raise KeyError("mine")
        return x - i

    with pytest.raises(KeyError, match="mine"):
        run(fc.FiniteSum(5, gradient), "saga", np.zeros(2), options={"step": 0.01})


@pytest.mark.parametrize("method", ["sgd", "miso"])
def test_noise_leaves_a_saddle(method):
    own = fc.FiniteSum(2, lambda x, i: x**3 - x, lambda x, i: np.sum(x**4 / 4 - x**2 / 2))
    assert iterate(own, method, 200, np.zeros(2), step=0.05).fun == 0
    noisy = iterate(own, method, 200, np.zeros(2), step=0.05, noise=0.01)
    np.testing.assert_allclose(np.abs(noisy.x), 1, atol=0.01)


@pytest.mark.parametrize("method", EXACT + NOISY)
def test_empty_and_extreme_data(method):
    b = np.array([1.0, 2, 3])
    nothing = run(
        fc.LeastSquares(sp.csr_matrix((3, 9)), b) + fc.L1(), method, np.ones(9), max_iter=200
    )
    assert np.abs(nothing.x).max() < 1e-3
    for scale in (1e-90, 1e90):
        result = run(fc.LeastSquares(scale * b[:, None], b) + scale * fc.L1(), method, max_iter=200)
        assert scale * result.x[0] == pytest.approx(13 / 14, rel=2e-2)


def test_too_long_a_step_is_reported():
    result = run(objectives()["unscaled"], "saga", options={"step": 1.0})
    assert result.status == "diverged"
    assert np.isfinite(result.x).all()


A3, B3 = np.eye(3) + 1, np.arange(3.0)


@pytest.mark.parametrize(
    ("objective", "method", "options", "message"),
    [
        (fc.SquaredL2(B3) + fc.L1(), "saga", {}, "no term is a sum of losses over the rows"),
        (fc.Hinge([1, -1, 1]) @ A3 + fc.L1(), "svrg", {}, r"Hinge.*has no gradient.*These do.*sgd"),
        (fc.LeastSquares(A3, B3) + fc.L1() @ A3, "saga", {}, "has no prox together"),
        (fc.LeastSquares(A3, B3) + fc.Simplex(), "cd", {}, "not a sum over entries or groups"),
        (fc.LeastSquares(A3, B3) + fc.L2(), "arock", {}, "no penalty but l1, l2 and bounds"),
        (fc.FiniteSum(2, lambda x, i: x, shape=3), "cd", {}, "over the rows of a matrix"),
        (fc.FiniteSum(4 * 10**9, lambda x, i: x, shape=10**5), "sag", {}, "not fit in memory"),
        (fc.LeastSquares(A3, B3), "parallel-cd", {"block_count": 4}, "at most the 3 blocks"),
        (fc.LeastSquares(A3, B3), "saga", {"batch_size": 0}, "batch_size must be positive"),
        (fc.LeastSquares(A3, B3), "sgd", {"schedule": "cosine"}, "schedule.*inverse-sqrt"),
        (fc.LeastSquares(A3, B3), "saga", {"inner_steps": 5}, 'no option "inner_steps"'),
    ],
)
def test_refusals(objective, method, options, message):
    with pytest.raises(ValueError, match=message):
        fc.minimize(objective, method=method, options=options)
