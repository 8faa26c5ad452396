"""Known answers of the methods across agents. As a script, it checks them on the ranks of a job.

Each check takes `solve(locals, **settings)`, whose result has every agent's point in `agents`.
"""

from unittest import TestCase

import numpy as np
from numpy.testing import assert_allclose

import fenchel as fc
from fenchel import distributed


def ten_agents():
    rng = np.random.default_rng(0)
    blocks = [rng.standard_normal((40, 5)) for _ in range(10)]
    targets = [A @ rng.normal(1, 1, 5) + 0.1 * rng.standard_normal(40) for A in blocks]
    best = np.linalg.lstsq(np.vstack(blocks), np.concatenate(targets), rcond=None)[0]
    curvature = max(np.linalg.norm(A, 2) ** 2 for A in blocks)
    return list(map(fc.LeastSquares, blocks, targets)), best, curvature


def ring_of_ten(solve, iterations=(3000, 3000)):
    locals, best, curvature = ten_agents()

    def error(method, count, **options):
        graph = None if method == "consensus-admm" else distributed.ring(10)
        settings = {"method": method, "options": options, "graph": graph}
        result = solve(locals, tol=0, max_iter=count, **settings)
        return np.linalg.norm(result.agents - best, axis=1).max()

    biases = [error("dgd", iterations[0], step=step / curvature) for step in (0.2, 0.1, 0.05)]
    assert_allclose(biases, [0.67, 0.42, 0.24], atol=0.005)
    assert error("gradient-tracking", iterations[1], step=0.1 / curvature) < 1e-13
    assert 1e-13 < error("consensus-admm", 50, rho=50) < 1e-11


def biased_descent(solve):
    locals, graph = [fc.SquaredL2([1.0]), fc.SquaredL2([-1.0])], [[0.75, 0.25], [0.25, 0.75]]
    for step, bias in [(0.1, 1 / 6), (0.25, 1 / 3)]:
        settings = {"method": "dgd", "options": {"step": step}, "graph": graph}
        result = solve(locals, tol=0, max_iter=200, **settings)
        assert_allclose(result.agents, [[bias], [-bias]], atol=1e-14)


def client_drift(solve):
    locals = [fc.SquaredL2([0.0]), 4 * fc.SquaredL2([1.0])]
    for method, limit in [("fedavg", 0.6041), ("scaffold", 0.8), ("proxskip", 0.8)]:
        options = {"step": 0.1, "local_steps": 10}
        result = solve(locals, method=method, options=options, tol=0, max_iter=200)
        assert_allclose(result.x, [limit], atol=5e-5)


def path_of_three(average):
    path = distributed.Graph(3, [(0, 1), (1, 2)])
    assert_allclose(average([3, 0, 0], path, rounds=1), [2, 1, 0], atol=1e-15)
    assert_allclose(average([3, 0, 0], path, rounds=2), [5 / 3, 1, 1 / 3], atol=1e-15)
    assert_allclose(average([3, 0, 0], path), [1, 1, 1], atol=3e-6)


def on_ten_ranks():
    from mpi4py import MPI

    world, rank = MPI.COMM_WORLD, MPI.COMM_WORLD.rank
    pair, triple = (world.Split(int(rank >= count)) for count in (2, 3))

    def solve(locals, **settings):
        comm = world if len(locals) == 10 else pair
        result = distributed.minimize(locals[rank], comm=comm, **settings)
        result.agents = np.concatenate(comm.allgather(result.agents))
        return result

    def average(values, graph, **settings):
        return triple.allgather(distributed.average(values[rank], graph, comm=triple, **settings).x)

    ring_of_ten(solve, (400, 800))  # the iterates are at rest by then
    if rank < 2:
        biased_descent(solve)
        client_drift(solve)
    if rank < 3:
        path_of_three(average)

    # Ranks and threads agree, with an empty shard too.
    locals, ring = [None, *ten_agents()[0][1:]], distributed.ring(10)
    best = fc.minimize(sum(locals[1:]) + 200 * fc.L1(), tol=1e-12).fun
    for method in ["auto", "consensus-admm", "extra", "async-primal-dual", "scaffold"]:
        graph = ring if method in ("extra", "async-primal-dual") else None
        result = solve(locals, shared=200 * fc.L1(), method=method, graph=graph)
        assert result.success
        assert -1e-9 <= result.fun - best <= result.gap + 1e-9

    rng = np.random.default_rng(0)
    A, b = rng.standard_normal((30, 20)), rng.standard_normal(30)
    result = distributed.minimize_sharing(A[:, rank::10], 3 * fc.L1(), loss=fc.SquaredL2(b))
    assert_allclose(result.fun, fc.minimize(fc.LeastSquares(A, b) + 3 * fc.L1()).fun, rtol=2e-6)

    calls = iter(range(150))
    fragile = fc.Function(value=lambda x: x @ x / 2, gradient=lambda x: x + 0 * next(calls))
    faults = [
        ({"local": fc.LeastSquares(np.full((2, 5), np.nan), [1, 2])}, ValueError, "local"),
        ({"local": fc.SquaredL2(np.ones(6))}, ValueError, "shape"),
        ({"local": "text"}, TypeError, "local"),
        ({"local": fragile}, (StopIteration, RuntimeError), ""),
        ({"shared": 201 * fc.L1()}, ValueError, "shared: differs"),
        ({"method": "dgd"}, ValueError, "method: differs"),
        ({"graph": None}, ValueError, "graph: differs"),
        ({"options": {"steps": 1}}, ValueError, "options"),
    ]
    for change, kind, text in faults:
        settings = {"local": locals[1], "shared": 200 * fc.L1(), "method": "extra", "graph": ring}
        with TestCase().assertRaisesRegex(kind, text):  # noqa: PT027 (ten ranks import less)
            distributed.minimize(**settings | (change if rank == 7 else {}), tol=0, max_iter=10**9)
    print("checked")


if __name__ == "__main__":
    on_ten_ranks()
