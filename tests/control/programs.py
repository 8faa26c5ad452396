"""Random control problems, and the same problems as cvxpy solves them."""

from dataclasses import dataclass, field, replace

import cvxpy as cp
import numpy as np
import scipy.linalg as la

from fenchel.control import MPC

FEATURES = ("x_bounds", "u_bounds", "du_bounds", "references", "varying", "terminal")


@dataclass
class Program:
    """A and B have a matrix for each stage if they vary. Bounds are pairs of vectors."""

    A: np.ndarray
    B: np.ndarray
    Q: np.ndarray
    R: np.ndarray
    horizon: int
    settings: dict = field(default_factory=dict)

    def controller(self, **more):
        return MPC(self.A, self.B, self.Q, self.R, self.horizon, **self.settings, **more)

    def stages(self):
        return [np.broadcast_to(M, (self.horizon, *M.shape[-2:])) for M in (self.A, self.B)]

    def terminal(self):
        if "terminal" in self.settings:
            return self.settings["terminal"]
        A, B = self.stages()
        return la.solve_discrete_are(A[-1], B[-1], self.Q, self.R)

    def in_units(self, x, u, cost):
        """The same problem, with states, inputs and cost multiplied by these."""
        settings = dict(self.settings)
        for name, unit in (("x_bounds", x), ("u_bounds", u), ("du_bounds", u)):
            if name in settings:
                settings[name] = tuple(unit * side for side in settings[name])
        if "terminal" in settings:
            settings["terminal"] = cost * settings["terminal"] / np.outer(x, x)
        A, B = x[:, None] * self.A / x, x[:, None] * self.B / u
        Q, R = cost * self.Q / np.outer(x, x), cost * self.R / np.outer(u, u)
        return replace(self, A=A, B=B, Q=Q, R=R, settings=settings)

    def cost(self, plan, x_ref=0.0, u_ref=0.0, soft_weights=0.0):
        x, u = plan.x - x_ref, plan.inputs - u_ref
        low, high = self.settings.get("x_bounds", (-np.inf, np.inf))
        penalty = np.sum(soft_weights * (plan.x - plan.x.clip(low, high)) ** 2)
        running = np.sum(x[:-1] @ self.Q * x[:-1]) + np.sum(u @ self.R * u)
        return (running + x[-1] @ self.terminal() @ x[-1] + penalty) / 2

    def solve(self, x, u_prev=0.0, x_ref=0.0, u_ref=0.0, soft_weights=None):
        """The optimum and its inputs, or None if there is no feasible plan."""
        (A, B), N = self.stages(), self.horizon
        n, m = B.shape[1:]
        X, U = cp.Variable((N, n)), cp.Variable((N, m))
        before = cp.hstack([x, cp.vec(X, "C")])[: N * n]
        moved = la.block_diag(*A) @ before + la.block_diag(*B) @ cp.vec(U, "C")
        constraints = [cp.vec(X, "C") == moved]
        state_errors = cp.vec(X - np.broadcast_to(x_ref, (N, n)), "C")
        roots = la.block_diag(*[root(self.Q)] * (N - 1), root(self.terminal()))
        cost = cp.sum_squares(roots @ state_errors)
        cost += cp.sum_squares((U - np.broadcast_to(u_ref, (N, m))) @ root(self.R).T)
        changes = U - cp.vstack([np.broadcast_to(u_prev, (1, m)), U])[:N]
        for name, signal in (("x_bounds", X), ("u_bounds", U), ("du_bounds", changes)):
            for sign, bound in zip((-1, 1), self.settings.get(name, ()), strict=False):
                if (kept := np.flatnonzero(np.isfinite(bound))).size:
                    excess = sign * (signal[:, kept] - np.tile(bound[kept], (N, 1)))
                    if name == "x_bounds" and soft_weights is not None:
                        slack = cp.Variable(excess.shape)
                        cost += cp.sum_squares(slack @ np.diag(np.sqrt(soft_weights[kept])))
                        excess = excess - slack
                    constraints.append(excess <= 0)
        unit = 1 if soft_weights is None else soft_weights.max()  # Clarabel errs on huge costs
        problem = cp.Problem(cp.Minimize(cost / (2 * unit)), constraints)
        problem.solve(cp.CLARABEL, tol_gap_abs=1e-10 / unit, tol_gap_rel=1e-10)
        return None if "infeasible" in problem.status else (unit * problem.value, U.value)


def root(matrix):
    values, vectors = np.linalg.eigh(matrix)
    return np.sqrt(values.clip(0))[:, None] * vectors.T


def box(rng, count, size):
    """Uneven bounds, of which a few are missing."""
    sides = size * rng.uniform(0.5, 1.5, (2, count))
    sides[rng.random((2, count)) < 0.1] = np.inf
    return -sides[0], sides[1]


def random_program(rng, features, states, inputs, horizon, growth=1.05):
    A, B = rng.standard_normal((states, states)), rng.standard_normal((states, inputs))
    A *= growth / np.abs(np.linalg.eigvals(A)).max()
    if "varying" in features:
        A, B = (M + 0.05 * rng.standard_normal((horizon, *M.shape)) for M in (A, B))
    C, D = rng.standard_normal((states // 2 + 1, states)), rng.standard_normal((inputs, inputs))
    settings = {}
    for name, count, size in (
        ("x_bounds", states, 2.0),
        ("u_bounds", inputs, 0.6),
        ("du_bounds", inputs, 0.3),
    ):
        if name in features:
            settings[name] = box(rng, count, size)
    if "terminal" in features:
        settings["terminal"] = np.diag(rng.uniform(0, 5, states))
    return Program(A, B, C.T @ C, 0.3 * D.T @ D + 0.1 * np.eye(inputs), horizon, settings)


def random_references(rng, program):
    (n, m), N = program.B.shape[-2:], program.horizon
    x_ref = rng.standard_normal((N, n) if rng.random() < 0.5 else n)
    return {"x_ref": 1.5 * x_ref, "u_ref": 0.3 * rng.standard_normal(m)}


def assert_usable(program, plan, u_prev):
    """The inputs meet their bounds, and those on their changes."""
    inputs = plan.inputs
    assert np.array_equal(plan.u, inputs[0])
    assert np.isfinite(inputs).all()
    low, high = program.settings.get("u_bounds", (-np.inf, np.inf))
    assert ((low <= inputs) & (inputs <= high)).all()
    low, high = program.settings.get("du_bounds", (-np.inf, np.inf))
    changes = np.diff(inputs, axis=0, prepend=np.broadcast_to(u_prev, inputs[:1].shape))
    rounding = 1e-15 * np.abs(inputs).max(axis=0) + 1e-15 * np.abs(u_prev)
    assert ((low - rounding <= changes) & (changes <= high + rounding)).all()
