"""Fixed steps give the textbook's iterates, on threads and on MPI ranks."""

import networkx as nx
import numpy as np
import pytest
from numpy.testing import assert_allclose

import fenchel as fc
import known_answers
from fenchel import analysis
from fenchel.distributed import Graph, average, complete, ring, simulate, torus
from launch import launch
from shards import on_ranks


@pytest.mark.parametrize("name", ["ring_of_ten", "biased_descent", "client_drift"])
def test_on_threads(name):
    getattr(known_answers, name)(simulate)


def test_gossip_in_one_process():
    known_answers.path_of_three(average)


@pytest.mark.parametrize("graph", [torus(2, 3), [ring(6), Graph(6, [(0, 3)])]])
def test_a_simulated_average_is_that_of_ranks(graph):
    values = np.random.default_rng(0).standard_normal((6, 4))
    settings = {"graph": graph, "chebyshev": isinstance(graph, Graph)}
    long, short = (
        on_ranks(6, lambda comm, k=k: average(values[comm.rank], comm=comm, rounds=k, **settings))
        for k in (7, 0)
    )
    simulated = average(values, rounds=7, **settings)
    assert_allclose(simulated.x, long, atol=1e-15)
    assert simulated.rounds == long[0].rounds - short[0].rounds == 7
    assert simulated.bytes_sent == long[0].bytes_sent - short[0].bytes_sent


def test_on_mpi_ranks():
    assert launch(10, known_answers.__file__, timeout=300).stdout.count("checked") == 10


def test_spectral_gaps():
    gaps = [analysis.spectral_gap(ring(agents)) for agents in (10, 20, 40, 80)]
    assert_allclose(gaps, [0.1273, 0.0326, 0.0082, 0.0021], atol=5e-5)
    assert_allclose(analysis.spectral_gap(ring(500)), 4 / 3 * np.sin(np.pi / 500) ** 2, rtol=1e-6)
    assert analysis.spectral_gap(complete(7)) == analysis.spectral_gap(ring(1)) == 1
    assert analysis.spectral_gap(Graph(3, [(0, 1)])) == 0
    assert_allclose(analysis.spectral_gap(nx.path_graph(3)), 1 / 3)
    assert analysis.gossip_rounds(nx.path_graph(3), 1e-6) == 35
    assert_allclose(analysis.allreduce_time(8 * 10**7, 8, 10e9), 0.014)


@pytest.mark.parametrize("seed", range(4))
def test_any_graph_gets_metropolis_weights_and_their_gap(seed):
    graph = nx.connected_watts_strogatz_graph(20 + 40 * seed, 4, 0.2, seed=seed)
    W = analysis.mixing_matrix(graph)
    for i, j in graph.edges:
        assert W[i, j] == W[j, i] == 1 / (1 + max(graph.degree[i], graph.degree[j]))
    assert_allclose(W.sum(axis=1), 1)
    assert_allclose(analysis.spectral_gap(W), 1 - np.sort(abs(np.linalg.eigvalsh(W)))[-2])


def test_a_torus_is_a_periodic_grid():
    grid = nx.grid_2d_graph(3, 4, periodic=True)
    assert_allclose(analysis.mixing_matrix(torus(3, 4)), analysis.mixing_matrix(grid))


def test_chebyshev_needs_about_the_root_of_the_rounds():
    values = np.random.default_rng(0).standard_normal((30, 2, 3))
    mean, fast = values.mean(axis=0), average(values, ring(30), chebyshev=True)
    assert np.linalg.norm(fast.x - mean) <= 1e-6 * np.linalg.norm(values - mean)
    assert fast.rounds < analysis.gossip_rounds(ring(30)) / 5


@pytest.mark.parametrize("method", ["dgd", "gradient-tracking", "extra"])
def test_gossip_follows_its_papers_recurrence(method):
    centres, weights = np.random.default_rng(0).uniform(1, 2, (2, 5, 1))
    W, step = analysis.mixing_matrix(ring(5)), 0.05

    def slope(x):
        return weights * (x - centres)

    old = np.zeros((5, 1))
    x, y = W @ old - step * slope(old), slope(old)
    for _ in range(6):
        y = W @ y + slope(x) - slope(old)
        steps = {
            "dgd": W @ x - step * slope(x),
            "gradient-tracking": W @ x - step * y,
            "extra": x + W @ x - (old + W @ old) / 2 - step * (slope(x) - slope(old)),
        }
        old, x = x, steps[method]
    locals = [w.item() * fc.SquaredL2(c) for w, c in zip(weights, centres, strict=True)]
    result = simulate(locals, method=method, graph=W, options={"step": step}, tol=0, max_iter=7)
    assert_allclose(result.agents, x, rtol=1e-13)
