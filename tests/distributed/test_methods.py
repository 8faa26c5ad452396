"""Every method across agents tunes itself, and finds the optimum of the pooled data."""

import itertools
import signal
import threading

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fenchel as fc
from fenchel.distributed import Graph, ring, simulate, simulate_sharing, torus

rng = np.random.default_rng(0)
scales = np.logspace(-1, 1, 8)
X = (rng.standard_normal((200, 8)) + 0.5 * rng.standard_normal((200, 1))) * scales
b = X @ (rng.standard_normal(8) / scales) + 2 * rng.standard_normal(200)
X, b = X[np.argsort(b)], np.sort(b)
y = np.sign(b)
# Uneven, sorted by label, and one of them empty.
SHARDS = [slice(*ends) for ends in itertools.pairwise([0, 60, 60, 75, 130, 200])]

LOSSES = {
    "squares": lambda rows: fc.LeastSquares(X[rows], b[rows]),
    "logistic": lambda rows: fc.Logistic(y[rows]) @ X[rows],
    "hinge": lambda rows: fc.Hinge(y[rows]) @ X[rows],
    "absolute": lambda rows: fc.L1().shift(b[rows]) @ X[rows],
}
SQUARES, LOGISTIC = ([LOSSES[name](rows) for rows in SHARDS] for name in ("squares", "logistic"))
GOSSIP = ["dgd", "gradient-tracking", "extra", "async-primal-dual"]
EXACT = [
    *((method, {}) for method in ["auto", "ista", "fista", "consensus-admm", *GOSSIP[1:]]),
    *((method, {"chebyshev": True}) for method in ["gradient-tracking", "extra"]),
    *((m, o) for m in ["scaffold", "proxskip"] for o in [{}, {"participation": 0.6}]),
    ("auto", {"compression": "qsgd"}),
]


def run(locals, method="auto", **settings):
    graph = ring(len(locals)) if method in GOSSIP else None
    return simulate(locals, method=method, **{"graph": graph, **settings})


def assert_optimal(result, pooled, has_gap=True):
    best = fc.minimize(pooled, tol=1e-11)
    assert result.success
    has_gap |= result.method == "newton"  # it proves a least-squares fit without a penalty too
    assert (result.gap is not None) == has_gap
    bound = result.gap if has_gap else 1e-6 * best.fun
    assert result.fun - best.fun <= bound + 1e-11 * best.fun
    assert result.fun >= best.fun * (1 - 1e-5)


@pytest.mark.parametrize(("method", "options"), EXACT)
@pytest.mark.parametrize(
    ("loss", "shared"),
    [("squares", None), ("squares", fc.Box(-0.5, 0.5)), ("logistic", 3 * fc.L1())],
)
def test_methods_reach_the_pooled_optimum(method, options, loss, shared):
    result = run([LOSSES[loss](rows) for rows in SHARDS], method, shared=shared, options=options)
    assert_optimal(result, LOSSES[loss](slice(None)) + (shared or 0), shared is not None)
    assert np.linalg.norm(result.agents - result.x, axis=1).max() <= 1e-6 * np.linalg.norm(result.x)


@pytest.mark.parametrize(
    ("loss", "each", "shared"),
    [
        ("logistic", 0.2 * fc.SquaredL2(), None),
        ("squares", 5 * fc.L1(), None),
        ("squares", fc.L2Ball(1), None),
        ("logistic", None, fc.L1() + fc.SquaredL2()),
        ("squares", None, 30 * fc.L1() @ np.diff(np.eye(8), 2, axis=0) + fc.SquaredL2()),
        ("hinge", None, fc.SquaredL2()),
        ("absolute", None, 5 * fc.L1()),
    ],
)
def test_the_default_has_a_gap_wherever_the_penalty_is(loss, each, shared):
    result = run([LOSSES[loss](rows) + (each or 0) for rows in SHARDS], shared=shared)
    assert_optimal(result, LOSSES[loss](slice(None)) + 5 * (each or 0) + (shared or 0))


@pytest.mark.parametrize("method", ["extra", "async-primal-dual"])
def test_gossip_with_constraints_that_each_agent_keeps_to_itself(method):
    boxes = [fc.Box(-0.3 - k / 10, 1 - k / 10) for k in range(5)]
    result = run([f + box for f, box in zip(SQUARES, boxes, strict=True)], method)
    assert_optimal(result, fc.LeastSquares(X, b) + fc.Box(-0.3, 0.6))


@pytest.mark.parametrize("shared", [None, fc.SquaredL2(), 3 * fc.L1()])
def test_the_default_needs_few_rounds(shared):
    assert run(LOGISTIC, shared=shared).rounds <= 50


@pytest.mark.parametrize(
    ("method", "options", "shared"),
    [
        ("gd", {"step": 1e-4}, fc.Box(-0.1, 0.1)),
        ("ista", {}, fc.L1()),
        ("fista", {}, fc.L1()),
        ("nesterov", {"step": 1e-4, "restart": 3}, fc.SquaredL2()),
        ("v-fista", {"step": 1e-4}, fc.SquaredL2()),
        ("lbfgs", {}, fc.SquaredL2()),
        ("nonlinear-cg", {"metric": "majorant"}, fc.SquaredL2()),
        ("mirror-descent", {"step": 1e-3}, fc.Simplex()),
    ],
)
def test_gradient_methods_have_the_iterates_of_pooled_data(method, options, shared):
    settings = {"method": method, "options": options, "tol": 0, "max_iter": 8}
    pooled = fc.minimize(fc.Logistic(y) @ X + shared, **settings)
    assert_allclose(simulate(LOGISTIC, shared=shared, **settings).x, pooled.x, rtol=1e-9)


@pytest.mark.parametrize("method", ["dgd", "fedavg"])
def test_biased_methods_stall(method):
    with pytest.warns(fc.ConvergenceWarning):
        result = run(SQUARES, method, shared=fc.SquaredL2())
    assert result.status == "stalled"
    assert 1e-6 < result.fun - fc.minimize(fc.LeastSquares(X, b) + fc.SquaredL2()).fun <= result.gap


def test_an_optimal_mean_does_not_hide_disagreement():
    with pytest.warns(fc.ConvergenceWarning):
        result = run([fc.SquaredL2([1.0]), fc.SquaredL2([-1.0])], "dgd", x0=[3.0])
    assert (result.status, abs(result.x[0]) < 1e-6) == ("stalled", True)


@pytest.mark.parametrize("method", ["sgd", "dgd", "gradient-tracking", "scaffold", "proxskip"])
def test_batches_come_near_the_optimum_and_follow_the_seed(method):
    settings = {"shared": fc.SquaredL2(), "options": {"batch_size": 8}, "tol": 0, "max_iter": 600}
    first, again, other = (run(LOGISTIC, method, seed=seed, **settings) for seed in (0, 0, 1))
    assert_array_equal(first.x, again.x)
    assert not np.array_equal(first.x, other.x)
    assert first.fun < 1.1 * fc.minimize(fc.Logistic(y) @ X + fc.SquaredL2()).fun


def test_compression_saves_bytes():
    locals = [fc.SquaredL2(c) for c in rng.standard_normal((4, 900))]
    settings = {"method": "gd", "tol": 0, "max_iter": 200}
    plain = simulate(locals, options={"step": 0.01}, **settings)
    packed = simulate(locals, options={"step": 0.01, "compression": "qsgd"}, **settings)
    assert packed.bytes_sent < plain.bytes_sent / 5
    assert plain.fun < packed.fun < 1.01 * plain.fun


def test_graphs_of_every_kind():
    matchings = [Graph(5, [(0, 1), (2, 3)]), Graph(5, [(1, 2), (3, 4)])]
    for graph in [nx.star_graph(4), np.full((5, 5), 0.2), matchings]:
        result = run(SQUARES, "gradient-tracking", shared=fc.SquaredL2(), graph=graph)
        assert_optimal(result, fc.LeastSquares(X, b) + fc.SquaredL2())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"graph": Graph(5, [(0, 1), (1, 2), (3, 4)])}, "graph: is not connected"),
        ({"graph": ring(4)}, "graph: has 4 agents, but there are 5"),
        ({"graph": np.full((5, 5), 0.3)}, "row 0 sums to 1.5"),
        ({"graph": (np.eye(5) + np.roll(np.eye(5), 1, 0)) / 2}, "not symmetric"),
        ({"graph": 2 * np.eye(5) - 0.2}, r"entry \(0, 1\) is -0.2"),
        ({"graph": nx.DiGraph(nx.path_graph(5))}, "must be undirected"),
        ({"method": "extra"}, "graph: extra needs one"),
        ({"method": "extra", "graph": [ring(5), ring(5)]}, "varies in time"),
        ({"method": "saga"}, "method: must be one of"),
        ({"method": "sharing-admm"}, "minimize_sharing"),
        ({"method": "lbfgs", "shared": fc.L1()}, "lbfgs does not apply"),
        ({"method": "fedavg", "options": {"rho": 1}}, "fedavg has no option"),
        ({"method": "fedavg", "options": {"participation": 2}}, "participation must be"),
        ({"x0": np.full(8, np.nan)}, "x0: entry 0"),
        ({"x0": np.zeros(7)}, r"locals\[0\]"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(ValueError, match=message):
        simulate(SQUARES, **settings)


def test_a_mixing_matrix_that_never_averages_is_refused():
    with pytest.raises(ValueError, match="never averages"):
        simulate(SQUARES[:2], method="dgd", graph=[[0, 1], [1, 0]])


def test_data_without_rows_are_only_for_agents():
    for empty in [SQUARES[1], LOGISTIC[1], fc.L1() @ X[:0]]:
        with pytest.raises(ValueError, match="no entries"):
            fc.minimize(empty + fc.SquaredL2(np.ones(8)))


def test_a_shard_may_lack_a_class():
    labels = np.arange(200) // 67
    result = simulate([fc.Multinomial(labels[s]) @ X[s] for s in SHARDS], shared=fc.SquaredL2())
    assert result.x.shape == (8, 3)
    assert_optimal(result, fc.Multinomial(labels) @ X + fc.SquaredL2())


def test_separable_classes_have_no_minimizer():
    with pytest.warns(fc.ConvergenceWarning):
        result = simulate([fc.Logistic(np.sign(X[rows, 0])) @ X[rows] for rows in SHARDS])
    assert result.status == "unbounded"


@pytest.mark.parametrize("method", ["auto", "consensus-admm", "extra", "proxskip"])
def test_the_callers_own_functions(method):
    def own(c):
        return fc.Function(
            lambda x: np.hypot(1, x - c).sum(), gradient=lambda x: (x - c) / np.hypot(1, x - c)
        )

    assert_allclose(run([own(c) for c in (0, 1, 2)], method, x0=np.zeros(2)).x, 1, atol=1e-4)
    calls = itertools.count(20, -1)
    fragile = fc.Function(lambda x: x @ x / 2, gradient=lambda x: x + 0 / next(calls))
    with pytest.raises(ZeroDivisionError):
        run([own(1), fragile, own(2)], method, x0=np.zeros(2), tol=0, max_iter=10**9)


def test_a_thousand_agents():
    centres = rng.standard_normal((1000, 3)) + 1
    locals = list(map(fc.SquaredL2, centres))
    assert_allclose(simulate(locals).x, centres.mean(axis=0))
    result = simulate(locals, method="extra", graph=torus(25, 40), tol=0, max_iter=5)
    assert result.agents.shape == (1000, 3)
    assert_allclose(result.agents.mean(axis=0), result.x)


@pytest.mark.parametrize("method", ["lbfgs", "consensus-admm", "extra", "scaffold"])
def test_limits_callbacks_and_traces(method):
    endless = {"tol": 0, "max_iter": 10**9}
    with pytest.warns(fc.ConvergenceWarning):
        assert run(SQUARES, method, time_limit=0.02, **endless).status == "time_limit"
    stopped = run(SQUARES, method, callback=lambda state: state.nit == 3, **endless)
    assert (stopped.status, stopped.nit) == ("stopped", 3)

    plain, traced = (run(SQUARES, method, tol=0, max_iter=9, trace=on) for on in (False, True))
    assert_array_equal(plain.x, traced.x)
    assert len(traced.trace.rounds) == len(traced.trace) == 10
    assert (np.diff(traced.trace.bytes_sent) > 0).all()
    assert traced.trace.rounds[-1] <= plain.rounds < traced.rounds


@pytest.mark.parametrize("method", ["fedavg", "dgd"])
def test_ctrl_c(method):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.1, signal.raise_signal, [signal.SIGINT]).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            run(SQUARES, method, tol=0, max_iter=10**12)
    finally:
        signal.signal(signal.SIGINT, previous)


def test_a_checkpoint_resumes_on_another_number_of_agents(tmp_path):
    settings = {"shared": fc.L1() + fc.Box(-1, 1), "checkpoint": tmp_path / "run"}
    first = run(LOGISTIC, "scaffold", tol=0, max_iter=20, **settings)
    halves = [LOSSES["logistic"](slice(k, None, 2)) for k in range(2)]
    assert_allclose(run(halves, "extra", tol=0, max_iter=0, **settings).x, first.x)
    assert run(halves, **settings).success
    with pytest.raises(ValueError, match="another problem"):
        run(SQUARES, **settings)


@pytest.mark.parametrize(
    ("loss", "penalty"),
    [
        (fc.Logistic(y), 3 * fc.L1()),
        (fc.SquaredL2(b), fc.SquaredL2()),
        (fc.SquaredL2(b), None),
        (fc.Hinge(y), fc.SquaredL2()),
    ],
)
def test_features_split_among_agents(loss, penalty):
    result = simulate_sharing(np.split(X, [1, 4], axis=1), penalty, loss=loss)
    assert_optimal(result, loss @ X + (penalty or 0), penalty is not None)
    assert_allclose((loss @ X + (penalty or 0))(result.x), result.fun)
    assert [len(point) for point in result.agents] == [1, 3, 4]


def test_sharing_follows_the_textbook():
    blocks, rho = np.split(X, 2, axis=1), 0.7
    x, (mean, z, u) = np.zeros((2, 4)), np.zeros((3, 200))
    for _ in range(5):
        for A, own in zip(blocks, x, strict=True):
            own[:] = np.linalg.solve(np.eye(4) / rho + A.T @ A, A.T @ (A @ own + z - mean - u))
        mean = X @ x.ravel() / 2
        z = (b + rho * (mean + u)) / (2 + rho)
        u = u + mean - z
    settings = {"options": {"rho": rho}, "tol": 0, "max_iter": 5}
    result = simulate_sharing(blocks, fc.SquaredL2(), loss=fc.SquaredL2(b), **settings)
    assert_allclose(result.x, x.ravel(), rtol=1e-10)


@pytest.mark.parametrize("method", ["auto", "consensus-admm", "extra", "proxskip"])
def test_columns_of_very_different_sizes(method):
    wild = X * np.logspace(-5, 5, 8)
    result = run([fc.LeastSquares(wild[rows], b[rows]) for rows in SHARDS], method, max_iter=5000)
    assert_optimal(result, fc.LeastSquares(X, b), has_gap=False)


def test_gradient_steps_need_a_start_inside_the_domain():
    locals = [fc.Poisson([counts, 2.0]) for counts in (1.0, 2.0, 6.0)]
    with pytest.raises(ValueError, match=r"x0: .* is not finite there"):
        run(locals, "extra")
    assert_allclose(run(locals, "extra", x0=[1.0, 1.0]).x, [3, 2], rtol=1e-3)


@pytest.mark.parametrize("locals", [SQUARES, LOGISTIC])
def test_a_linear_model_has_dual_variables_that_cancel(locals):
    result = simulate(locals, shared=3 * fc.L1(), tol=1e-12)
    assert result.method == "newton"
    *slopes, penalty = result.dual
    assert_allclose(X.T @ np.concatenate(slopes), -penalty, atol=1e-3)
    assert_allclose(penalty @ result.x, 3 * np.abs(result.x).sum())
    assert np.abs(penalty).max() <= 3 + 1e-9


def test_a_linear_model_counts_its_constants_and_refuses_gaps():
    locals = [fc.SquaredL2(b[rows]).shift(1.0) @ X[rows] for rows in (slice(50), slice(50, None))]
    assert_optimal(simulate(locals, shared=fc.L1()), fc.LeastSquares(X, b + 1) + fc.L1())
    with pytest.raises(ValueError, match=r"local: .*NaN.* \(on rank 1\)"):
        simulate([locals[0], fc.LeastSquares(np.full((2, 8), np.nan), [1, 2])], shared=fc.L1())


def test_a_progress_bar_costs_no_round(capsys):
    assert run(SQUARES, "extra", progress=True).rounds == run(SQUARES, "extra").rounds
    assert capsys.readouterr().err.endswith(": converged\n")
