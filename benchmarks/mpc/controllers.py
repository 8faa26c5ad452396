"""Each contender as a function from the state to the input, or to None if it reports a failure."""

from collections.abc import Callable
from typing import Any

import daqp
import numpy as np
import osqp
import scipy.linalg as la
import scipy.sparse as sp

from mpc.plants import Plant

TOL = 1e-4
Controller = Callable[[Any], Any]


def with_fenchel(plant: Plant, horizon: int) -> Controller:
    mpc = plant.controller(horizon, tol=TOL)

    def step(x: Any) -> Any:
        plan = mpc.step(x)
        return plan.u if plan.success else None

    return step


def _state_costs(plant: Plant, horizon: int) -> list[Any]:
    return [*[plant.Q] * (horizon - 1), la.solve_discrete_are(plant.A, plant.B, plant.Q, plant.R)]


def with_daqp(plant: Plant, horizon: int) -> Controller:
    """On the condensed problem, in which the states are free·x + forced·(the inputs)."""
    n, m = plant.B.shape
    powers = [np.linalg.matrix_power(plant.A, k) for k in range(horizon + 1)]
    free, response = np.vstack(powers[1:]), np.vstack(powers[:-1]) @ plant.B
    forced = np.zeros((horizon * n, horizon * m))
    for k in range(horizon):
        forced[k * n :, k * m : (k + 1) * m] = response[: (horizon - k) * n]
    weighed = sp.block_diag(_state_costs(plant, horizon), "csr") @ forced
    hessian, slope = forced.T @ weighed + np.kron(np.eye(horizon), plant.R), weighed.T @ free
    box = np.r_[np.tile(plant.u_max, horizon), np.tile(plant.x_max, horizon)]
    offset = np.vstack([np.zeros((horizon * m, n)), free])
    model = daqp.Model()
    if model.setup(hessian, np.zeros(horizon * m), forced, box, -box)[0] < 0:
        return lambda x: None
    model.settings = {"primal_tol": TOL}

    def step(x: Any) -> Any:
        centre = offset @ x
        model.update(f=slope @ x, bupper=box - centre, blower=-box - centre)
        inputs, _, flag, _ = model.solve()
        return inputs[:m] if flag > 0 else None

    return step


def with_osqp(plant: Plant, horizon: int) -> Controller:
    """On the sparse problem, whose variables are the inputs and then the states."""
    n, m = plant.B.shape
    stages = sp.eye(horizon)
    carry = sp.kron(sp.eye(horizon, k=-1), plant.A) - sp.eye(horizon * n)
    rows = sp.vstack([sp.hstack([sp.kron(stages, plant.B), carry]), sp.eye(horizon * (n + m))])
    hessian = sp.triu(sp.block_diag([*[plant.R] * horizon, *_state_costs(plant, horizon)]))
    high = np.r_[
        np.zeros(horizon * n), np.tile(plant.u_max, horizon), np.tile(plant.x_max, horizon)
    ]
    low, solver = -high, osqp.OSQP()
    P, A = sp.csc_matrix(hessian), sp.csc_matrix(rows)
    solver.setup(P, np.zeros(P.shape[0]), A, low, high, eps_abs=TOL, eps_rel=TOL, verbose=False)

    def step(x: Any) -> Any:
        low[:n] = high[:n] = -plant.A @ x
        solver.update(l=low, u=high)
        result = solver.solve(raise_error=False)
        return result.x[:m] if result.info.status == "solved" else None

    return step


CONTROLLERS = {"Fenchel": with_fenchel, "DAQP": with_daqp, "OSQP": with_osqp}
