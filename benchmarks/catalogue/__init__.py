"""Single calls of the catalogue's functions and operators, each with its twin in NumPy or SciPy."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

Map = Callable[[Any], Any]


class Call(NamedTuple):
    """`ours(x)`, which `twin(x)` must equal to within `tol` of its largest entry."""

    name: str
    x: Any
    ours: Map
    twin: Map | None = None
    tol: float = 1e-9


def calls(name: str, f: Any, x: Any, value: Map | None, prox: Map | None) -> Iterator[Call]:
    """The value, and the prox at the step 1."""
    yield Call(f"{name} value", x, f, value)
    yield Call(f"{name} prox", x, f.prox, prox)


def smooth(
    name: str, f: Any, x: Any, value: Map, prox: Map | None, gradient: Map
) -> Iterator[Call]:
    yield from calls(name, f, x, value, prox)
    yield Call(f"{name} gradient", x, f.gradient, gradient)


def of_set(name: str, f: Any, v: Any, holds: Map, project: Map) -> Iterator[Call]:
    """The value is taken inside the set, where all of the point must be read."""
    yield Call(f"{name} value", project(v), f, lambda x: indicator(holds(x)))
    yield Call(f"{name} prox", v, f.prox, project)


def indicator(holds: Any) -> float:
    return 0.0 if holds else np.inf


def normal(*shape: int, seed: int = 0) -> Any:
    return np.random.default_rng(seed).standard_normal(shape)


def square(n: int) -> tuple[int, int]:
    """A shape of about n entries, with even sides that are no powers of two."""
    side = 2 * round(math.sqrt(n) / 2)
    return side, side


def cubic_side(n: int) -> int:
    """The side of a matrix whose factorization takes work in proportion to n."""
    return round(3 * math.pow(n, 1 / 3))


def sparse(n: int) -> Any:
    """A CSR matrix with about n entries, five to a row."""
    return sp.random_array((n // 5, n // 10), density=50 / n, format="csr", rng=0)
