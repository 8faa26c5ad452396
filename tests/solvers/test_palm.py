"""`palm`: couplings of blocks."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

import fenchel as fc

GUARD = {"max_iter": 20_000, "time_limit": 30}
UNIT_ROWS = fc.GroupL2(axis=1).conjugate()


def factorization(X):
    """½‖CD − X‖² and its gradients."""
    gradients = [lambda C, D: (C @ D - X) @ D.T, lambda C, D: C.T @ (C @ D - X)]
    return lambda C, D: 0.5 * np.sum((C @ D - X) ** 2), gradients


def small(seed=0):
    rng = np.random.default_rng(seed)
    return rng.random((12, 9)), [rng.random((12, 3)), rng.random((3, 9))]


def far_start(excess):
    rng = np.random.default_rng(0)
    X = rng.random((30, 3)) @ rng.random((3, 20)) + 0.1 * rng.standard_normal((30, 20))
    return X, [excess**0.5 * rng.random(shape) for shape in [(30, 3), (3, 20)]]


def assert_falls(values):
    assert np.all(np.diff(values) <= 1e-12 * values[0])
    assert values[-1] < values[0]


@pytest.mark.parametrize(("scale", "unit"), [(1e-12, 1e-6), (1, 1), (1e6, 1)])
def test_free_factors_reach_the_truncated_svd(scale, unit):
    X, start = small()
    start = [unit * block for block in start]
    result = fc.palm(*factorization(scale * X), None, start, **GUARD)
    assert (result.status, result.gap, result.method) == ("converged", None, "palm")
    tail = np.linalg.svd(scale * X)[1][3:]
    assert result.fun == pytest.approx(tail @ tail / 2, rel=1e-8, abs=0)
    assert [block.shape for block in result.blocks] == [(12, 3), (3, 9)]


def test_a_convex_problem_in_three_blocks_agrees_with_cvxpy():
    rng = np.random.default_rng(1)
    parts, b = rng.standard_normal((3, 30, 6)) * [[[1]], [[100]], [[0.01]]], rng.standard_normal(30)

    def misfit(*blocks):
        return sum(A @ x for A, x in zip(parts, blocks, strict=True)) - b

    gradients = [lambda *blocks, A=A: A.T @ misfit(*blocks) for A in parts]
    penalties = [fc.L1() + fc.NonNegative(), fc.TotalVariation(), fc.Simplex(50)]
    result = fc.palm(
        lambda *x: misfit(*x) @ misfit(*x) / 2, gradients, penalties, [-np.ones(6)] * 3, **GUARD
    )
    u, v, w = (cp.Variable(6) for _ in range(3))
    objective = cp.sum_squares(misfit(u, v, w)) / 2 + cp.norm1(u) + cp.tv(v)
    optimum = cp.Problem(cp.Minimize(objective), [u >= 0, w >= 0, cp.sum(w) == 50]).solve(
        "CLARABEL"
    )
    assert result.success
    assert result.fun == pytest.approx(optimum, rel=1e-7)


@pytest.mark.parametrize(
    "penalty",
    [
        0.1 * fc.L1(),
        0.02 * fc.L0(),
        fc.Mcp(0.1),
        fc.Scad(0.1),
        fc.SparsityAtMost(20),
        fc.RankAtMost(2),
    ],
    ids=repr,
)
@pytest.mark.parametrize("inertia", [True, False])
def test_the_objective_falls_at_each_step(penalty, inertia):
    X, start = small(2)
    settings = {"options": {"acceleration": inertia}, "tol": 0, "max_iter": 150, "trace": True}
    result = fc.palm(*factorization(X), [penalty, UNIT_ROWS], start, **settings)
    assert_falls(result.trace.fun)
    C, D = result.blocks
    assert result.fun == pytest.approx(np.sum((C @ D - X) ** 2) / 2 + penalty(C), rel=1e-12)


def test_converged_means_stationary():
    X, start = small(3)
    coupling, gradients = factorization(X)
    result = fc.palm(coupling, gradients, [fc.NonNegative()] * 2, start, tol=1e-11, **GUARD)
    assert result.success
    for block, gradient in zip(result.blocks, gradients, strict=True):
        assert np.abs(np.minimum(block, gradient(*result.blocks))).max() < 1e-9


def test_given_metrics_are_the_textbook_iteration():
    X, start = small()
    coupling, gradients = factorization(X)
    metrics = [lambda C, D: np.abs(D @ D.T).sum(axis=0), lambda C, D: np.linalg.norm(C, 2) ** 2]
    penalties = [0.1 * fc.L1(), fc.L2Ball(10)]
    result = fc.palm(coupling, gradients, penalties, start, metrics=metrics, tol=0, max_iter=7)
    C, D = start
    for _ in range(7):
        V = C - gradients[0](C, D) / metrics[0](C, D)
        C = np.sign(V) * np.maximum(np.abs(V) - 0.1 / metrics[0](C, D), 0)
        D = D - gradients[1](C, D) / metrics[1](C, D)
        D /= max(np.linalg.norm(D) / 10, 1)
    np.testing.assert_allclose(result.x, np.concatenate([C.ravel(), D.ravel()]), atol=1e-13)


def test_a_short_step_is_not_convergence():
    X, start = small()
    with pytest.warns(ConvergenceWarning):
        result = fc.palm(*factorization(X), None, start, metrics=[1e14, 1e14], max_iter=50)
    assert result.residual > 0.01


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("excess", [1e5, 1e7, 1e9])
def test_a_plateau_far_from_the_data_is_not_convergence(excess):
    X, start = far_start(excess)
    result = fc.palm(*factorization(X), None, start, max_iter=1000)
    tail = np.linalg.svd(X)[1][3:]
    assert result.success == (result.residual <= 1e-6) == (result.fun < 1.001 * tail @ tail / 2)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("first", [0.0, 1.0])
def test_a_stiff_entry_hides_no_slope(first):
    rng = np.random.default_rng(0)
    A = rng.standard_normal((100, 4))
    b = A @ [1, 2, 3, 4] + rng.standard_normal(100)
    least, A = np.linalg.lstsq(A, b)[1][0] / 2, A * [1e7, 1, 1, 1]
    problem = lambda w: np.sum((A @ w - b) ** 2) / 2, [lambda w: A.T @ (A @ w - b)]
    result = fc.palm(*problem, None, [np.full(4, first)], max_iter=1000)
    assert result.success == (result.fun < 1.001 * least)


def test_a_run_that_only_crawls_ends_soon_and_says_what_to_do():
    X, start = far_start(1e7)
    with pytest.warns(ConvergenceWarning, match="start nearer the scale of the data"):
        result = fc.palm(*factorization(X), None, start)
    assert result.status == "stalled"
    assert result.nit < 10_000


@pytest.mark.parametrize("tol", [1e-6, 1e-10])
@pytest.mark.parametrize("cancels", [False, True])
def test_a_least_value_of_zero_converges_from_afar_and_from_itself(tol, cancels):
    rng = np.random.default_rng(0)
    X, start = rng.random((12, 3)) @ rng.random((3, 9)), small(1)[1]
    squares, gradients = factorization(X)

    def expanded(C, D):
        return np.sum(X**2) / 2 - np.sum(X * (C @ D)) + np.sum((C @ D) ** 2) / 2

    for _ in range(2):
        result = fc.palm(expanded if cancels else squares, gradients, None, start, tol=tol, **GUARD)
        start = result.blocks
        assert result.success
        assert np.abs(np.matmul(*start) - X).max() < 100 * tol


def test_the_callers_prox_needs_no_value():
    X, start = small()
    own = fc.Function(prox=lambda v, step: np.maximum(v, 0))
    result = fc.palm(*factorization(X), [own, own], start, **GUARD)
    known = fc.palm(*factorization(X), [fc.NonNegative()] * 2, result.blocks, **GUARD)
    assert result.success
    assert np.isnan(result.fun)
    assert factorization(X)[0](*result.blocks) == pytest.approx(known.fun, rel=1e-8)


@pytest.mark.parametrize("start", [(-1.2, 1.0), (300.0, -200.0)])
def test_a_coupling_with_no_lipschitz_constant(start):
    gradients = [lambda x, y: 2 * (x - 1) - 40 * x * (y - x**2), lambda x, y: 20 * (y - x**2)]
    result = fc.palm(lambda x, y: (x - 1) ** 2 + 10 * (y - x**2) ** 2, gradients, None, start)
    assert result.success
    assert result.x == pytest.approx([1, 1], abs=1e-3)


def test_planted_atoms_are_recovered():
    rng = np.random.default_rng(4)
    atoms = rng.standard_normal((12, 16))
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True)
    X = (rng.standard_normal((400, 12)) * (rng.random((400, 12)) < 0.2)) @ atoms
    start = [np.zeros((400, 12)), rng.standard_normal((12, 16))]
    result = fc.palm(*factorization(X), [0.1 * fc.L1(), UNIT_ROWS], start, **GUARD)
    assert result.success
    assert np.abs(atoms @ result.blocks[1].T).max(axis=1).min() > 0.99


def test_the_callback_sees_the_blocks_and_may_stop():
    X, start = small()
    seen = []
    result = fc.palm(
        *factorization(X), None, start, callback=lambda now: seen.append(now.blocks) or now.nit == 3
    )
    assert (result.status, len(seen)) == ("stopped", 3)
    np.testing.assert_array_equal(seen[-1][1], result.blocks[1])


def test_threads_change_no_bit():
    target = np.random.default_rng(0).standard_normal(40_000)
    gradients = [lambda u, v: (u * v - target) * v, lambda u, v: (u * v - target) * u]
    problem = lambda u, v: np.sum((u * v - target) ** 2) / 2, gradients, [0.1 * fc.L1()] * 2
    start = [np.ones_like(target)] * 2
    one, three = (fc.palm(*problem, start, tol=0, max_iter=5, threads=n).x for n in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_runs_that_cannot_succeed_say_why():
    X, start = small()
    coupling, (first, second) = factorization(X)
    with pytest.warns(ConvergenceWarning, match="gradient of block 1 does not fit"):
        assert not fc.palm(coupling, [first, lambda C, D: -second(C, D)], None, start).success
    with pytest.warns(ConvergenceWarning, match="no minimizer"):
        result = fc.palm(lambda u, v: u * v, [lambda u, v: v, lambda u, v: u], None, [1.0, 2.0])
    assert np.isfinite(result.x).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"x0": np.ones((2, 3))}, "x0: must be a list"),
        ({"x0": [np.ones((12, 3)), np.full((3, 9), np.nan)]}, r"x0\[1\]"),
        ({"penalties": [None]}, "penalties: has 1 entries, for 2 blocks"),
        ({"penalties": [None, fc.L1() + fc.Nuclear()]}, r"penalties\[1\]: term 1 .* has no prox"),
        ({"penalties": [fc.L1(np.ones(5)), None]}, r"penalties\[0\]"),
        ({"gradients": [lambda C, D: C, lambda C, D: C]}, r"gradients\[1\]: must return the shape"),
        (
            {"gradients": [lambda C, D: C * np.nan, lambda C, D: D]},
            r"gradients\[0\]: is not finite",
        ),
        ({"coupling": lambda C, D: np.inf}, "x0: the coupling is inf"),
        ({"metrics": [1e-3, None]}, r"metrics\[0\]: gave a step that raised"),
        ({"metrics": [None, -1]}, r"metrics\[1\]: must be finite and at least 0"),
        ({"metrics": [[1, 2], None]}, r"metrics\[0\]: the shape"),
        ({"metrics": [[9, 8, 7], None], "penalties": [fc.L2(), None]}, "must be one number"),
        ({"penalties": [None, fc.Function(prox=lambda v, _: v * np.nan)]}, "returned NaN"),
        ({"options": {"step": 1}}, "palm has no option"),
    ],
)
def test_refusals(change, message):
    X, start = small()
    coupling, gradients = factorization(X)
    given = {"coupling": coupling, "gradients": gradients, "penalties": None, "x0": start}
    with pytest.raises((TypeError, ValueError), match=message):
        fc.palm(**given | change)


@pytest.mark.parametrize(
    ("method", "entry"), [("palm", "fenchel.palm"), ("als", "complete"), ("multiplicative", "NMF")]
)
def test_minimize_names_the_entry_of_a_method_on_blocks(method, entry):
    with pytest.raises(ValueError, match=entry):
        fc.minimize(fc.SquaredL2([1.0]), method=method)
