"""Random programs whose outcome is known by construction, and checks that use no solver."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag

INF = np.inf


class Program(NamedTuple):
    P: np.ndarray
    q: np.ndarray
    A: np.ndarray
    lower: np.ndarray
    upper: np.ndarray

    def value(self, x):
        return 0.5 * x @ self.P @ x + self.q @ x

    def violation(self, x):
        rows = self.A @ x
        return np.max(np.maximum(self.lower - rows, rows - self.upper), initial=0)

    def support(self, y):
        return self.upper[y > 0] @ y[y > 0] + self.lower[y < 0] @ y[y < 0]

    def error(self, result):
        """The largest of both residuals and the gap, all absolute."""
        x, y = result.x, result.dual
        dual = np.abs(self.P @ x + self.q + self.A.T @ y).max()
        gap = x @ self.P @ x + self.q @ x + self.support(y)
        return max(self.violation(x), dual, abs(gap))

    def rescaled(self, seed, decades):
        """In other units of the variables and the rows, which keeps the optimal value."""
        rng = np.random.default_rng(seed)
        rows, columns = (10 ** rng.uniform(-decades, decades, size) for size in self.A.shape)
        P, A = self.P * np.outer(columns, columns), self.A * np.outer(rows, columns)
        return Program(P, self.q * columns, A, self.lower * rows, self.upper * rows)


def solvable(seed):
    """A program and its optimum: often singular or linear, degenerate, and with repeated rows."""
    rng = np.random.default_rng(seed)
    n = rng.choice([2, 5, 12, 40])
    shape = (int(n * rng.choice([0.5, 1, 3])), n)
    A = rng.standard_normal(shape) * (rng.random(shape) < rng.choice([0.25, 1]))
    A = np.vstack([A, A[:1], np.eye(n)[: rng.choice([0, n])]])
    F = rng.standard_normal((rng.choice([0, 1, n // 2, 2 * n]), n))
    x = rng.standard_normal(n)
    kind = rng.choice(["equal", "lower", "upper", "loose"], len(A), p=[0.1, 0.25, 0.25, 0.4])
    room = np.where(rng.random((2, len(A))) < 0.4, INF, rng.random((2, len(A))))
    lower = A @ x - np.where(np.isin(kind, ["equal", "lower"]), 0, room[0])
    upper = A @ x + np.where(np.isin(kind, ["equal", "upper"]), 0, room[1])
    y = np.select([kind == "lower", kind != "loose"], [-1, 1]) * rng.random(len(A))
    y *= rng.random(len(A)) < 0.8
    program = Program(F.T @ F, -F.T @ F @ x - A.T @ y, A, lower, upper)
    return program, program.value(x)


def infeasible(seed):
    """One more row asks a sum of the others for a little more than they allow."""
    rng, (program, _) = np.random.default_rng(seed), solvable(seed)
    y = rng.standard_normal(len(program.A))
    y *= np.isfinite(np.where(y > 0, program.upper, program.lower))
    P, q, A, lower, upper = program
    beyond = program.support(y) + 10 ** rng.uniform(-3, 0)
    return Program(P, q, np.vstack([A, y @ A]), np.r_[lower, beyond], np.r_[upper, INF])


def unbounded(seed):
    """P is flat and q falls along one direction, and the bounds in its way are gone."""
    rng, ((P, q, A, lower, upper), _) = np.random.default_rng(seed), solvable(seed)
    d = rng.standard_normal(len(q))
    across = np.eye(len(q)) - np.outer(d, d) / (d @ d)
    lower, upper = np.where(A @ d < 0, -INF, lower), np.where(A @ d > 0, INF, upper)
    return Program(across @ P @ across, across @ q - 0.1 * d, A, lower, upper)


def with_a_faint_ray(seed):
    """An unbounded linear program beside a solvable one, in units that make its costs tiny."""
    rng, ((P, q, A, lower, upper), _) = np.random.default_rng(seed), solvable(seed)
    _, costs, rows, below, above = unbounded(seed + 1)
    if rng.random() < 0.3:
        costs, rows, below, above = np.array([-1.0]), np.ones((1, 1)), [0], [INF]
    unit = 2.0 ** -rng.integers(20, 60)
    P, A = np.pad(P, (0, len(costs))), block_diag(A, unit * rows)
    return Program(P, np.r_[q, unit * costs], A, np.r_[lower, below], np.r_[upper, above])


def assert_infeasible(program, result):
    assert result.status == "infeasible"
    y = result.certificate
    assert np.abs(y).max() == 1
    assert np.all(np.abs(program.A.T @ y) <= 1e-13 * np.abs(program.A.T) @ np.abs(y))
    assert program.support(y) < 0


def assert_unbounded(program, result):
    assert result.status == "unbounded"
    (P, q, A, lower, upper), d = program, result.certificate
    assert q @ d < 0
    assert np.all(np.abs(P @ d) <= 1e-13 * np.abs(P) @ np.abs(d))
    noise = 1e-13 * np.abs(A) @ np.abs(d)
    assert np.all(((A @ d <= noise) | np.isinf(upper)) & ((A @ d >= -noise) | np.isinf(lower)))
    assert program.violation(result.x) <= 1e-6 * max(1, np.abs(A @ result.x).max())
