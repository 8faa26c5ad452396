"""A fixed number of iterations of each method, with a twin in NumPy, SciPy or scikit-learn."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import fenchel as fc

STEPS = 100
COSTLY_STEPS = 10  # where each factors a matrix, or visits the rows one by one


class Race(NamedTuple):
    """Two runs. If `is_same`, the twin is the same iteration, and must end at the same point."""

    name: str
    ours: Callable[[], Any]
    twin: Callable[[], Any]
    is_same: bool = True


def named(
    method: str, objective: Any, x0: Any = None, steps: int = STEPS, **options: Any
) -> Callable[[], Any]:
    return lambda: fc.minimize(objective, x0, method=method, options=options, tol=0, max_iter=steps)


def repeated(step: Callable[..., Any], *start: Any, steps: int = STEPS) -> Any:
    """The first part of the state, after so many steps."""
    state = start
    for _ in range(steps):
        state = step(*state)
    return state[0]


def regression(entries: int) -> tuple[Any, Any]:
    """A matrix of norm just under one, with twice as many rows as columns, and a response."""
    rng, n = np.random.default_rng(0), round(math.sqrt(entries / 2))
    A = rng.standard_normal((2 * n, n)) * np.logspace(0, -1, n)
    A /= 1.01 * np.linalg.norm(A, 2)
    return A, A @ rng.standard_normal(n) + 0.1 * rng.standard_normal(2 * n)


def signal(entries: int) -> Any:
    """Noisy levels. An iteration holds about ten arrays, so it has a tenth of the entries."""
    rng, n = np.random.default_rng(0), entries // 10
    return np.cumsum(rng.standard_normal(n) * (rng.random(n) < 0.05)) + rng.standard_normal(n)


def shrink(v: Any, threshold: float) -> Any:
    return v - np.clip(v, -threshold, threshold)


def pulled_back(u: Any) -> Any:
    """Dᵀu, where Dx is `np.diff(x)`."""
    return -np.diff(u, prepend=0, append=0)
