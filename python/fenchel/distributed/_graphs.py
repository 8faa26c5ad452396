"""Who may talk to whom."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import numpy as np

from fenchel import _native
from fenchel._arrays import contiguous, is_sparse, numbers
from fenchel._parameters import integer, naming

# A `Graph`, a NetworkX graph, a mixing matrix, or a list of those that take turns.
GraphLike: TypeAlias = Any


class Graph:
    """Undirected `edges` between agents 0 to `agents` − 1, with Metropolis–Hastings weights."""

    def __init__(self, agents: int, edges: Iterable[tuple[int, int]]) -> None:
        with naming("edges"):
            pairs = [(i, j) for i, j in edges]
        pairs = [(integer("edges", i), integer("edges", j)) for i, j in pairs]
        self._built = _native.Graph(integer("agents", agents, least=1), pairs)

    def __len__(self) -> int:
        return self._built.agents

    def __repr__(self) -> str:
        return f"<Graph of {len(self)} agents>"


def _wrapped(built: _native.Graph) -> Graph:
    graph = Graph.__new__(Graph)
    graph._built = built
    return graph


def ring(agents: int) -> Graph:
    """Each of so many `agents` talks to the one before it and the one after."""
    return torus(1, integer("agents", agents, least=1))


def torus(rows: int, columns: int) -> Graph:
    """A grid whose rows and columns are rings. Agents are numbered row by row."""
    sides = integer("rows", rows, least=1), integer("columns", columns, least=1)
    return _wrapped(_native.Graph.torus(*sides))


def complete(agents: int) -> Graph:
    """Each of so many `agents` talks to all others."""
    return _wrapped(_native.Graph.complete(integer("agents", agents, least=1)))


def read_graph(graph: GraphLike) -> _native.Graph:
    if isinstance(graph, Graph):
        return graph._built
    if _is_networkx(graph):
        if graph.is_directed():
            raise ValueError("graph: must be undirected, since neighbours talk both ways")
        is_numbered = set(graph) == set(range(len(graph)))
        ranks = {node: int(node) if is_numbered else k for k, node in enumerate(graph)}
        return _native.Graph(len(ranks), [(ranks[a], ranks[b]) for a, b in graph.edges()])
    if isinstance(graph, list | tuple) and any(map(_is_graph, graph)):
        return _native.Graph.varying([read_graph(entry) for entry in graph])
    matrix = numbers("graph", graph.toarray() if is_sparse(graph) else graph)
    if matrix.ndim == 3:
        return read_graph(list(matrix))
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"graph: must be a graph or a square mixing matrix, not of the shape {matrix.shape}"
        )
    return _native.Graph.from_mixing(len(matrix), contiguous(matrix, np.float64).ravel())


def _is_networkx(graph: object) -> bool:
    return hasattr(graph, "is_directed") and hasattr(graph, "edges")


def _is_graph(entry: object) -> bool:
    return isinstance(entry, Graph) or _is_networkx(entry) or getattr(entry, "ndim", 0) == 2
