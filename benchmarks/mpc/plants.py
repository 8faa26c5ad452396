"""Plants with their costs and bounds, and the states that a disturbed closed loop visits."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.linalg as la

from fenchel.control import MPC

STEPS = 100


@dataclass(frozen=True)
class Plant:
    """The bounds are symmetric, and `kick` bounds each state's disturbance in a step."""

    A: Any
    B: Any
    Q: Any
    R: Any
    x_max: Any
    u_max: Any
    kick: Any

    def controller(self, horizon: int, margin: float = 1.0, tol: float = 1e-4) -> MPC:
        x_max, u_max = margin * self.x_max, self.u_max
        bounds: Any = {"x_bounds": (-x_max, x_max), "u_bounds": (-u_max, u_max)}
        return MPC(self.A, self.B, self.Q, self.R, horizon, tol=tol, **bounds)


def sampled(A: Any, B: Any, period: float) -> tuple[Any, Any]:
    n, m = B.shape
    both = la.expm(period * np.block([[A, B], [np.zeros((m, n + m))]]))
    return both[:n, :n].copy(), both[:n, n:].copy()


def masses(count: int, actuators: list[tuple[int, int | None]], x_max: float) -> Plant:
    """Unit masses and springs between two walls. An actuator pulls on two masses, or on one."""
    n, m = 2 * count, len(actuators)
    springs = np.eye(count, k=1) + np.eye(count, k=-1) - 2 * np.eye(count)
    A, B = np.eye(n, k=count), np.zeros((n, m))
    A[count:, :count] = springs
    for j, (first, second) in enumerate(actuators):
        B[count + first, j] = 1
        if second is not None:
            B[count + second, j] = -1
    kick = np.repeat([0, 0.5], count)
    return Plant(
        *sampled(A, B, 0.5), np.eye(n), np.eye(m), np.full(n, x_max), np.full(m, 0.5), kick
    )


def six_masses(x_max: float) -> Plant:
    return masses(6, [(0, 1), (2, 4), (3, 5)], x_max)


def pendulum() -> Plant:
    """Upright on a cart, whose track is short: position, angle and their rates."""
    A = np.eye(4, k=2)
    A[2:, 1] = -1.96, 23.5
    A, B = sampled(A, np.array([[0], [0], [1], [-2.0]]), 0.05)
    x_max, kick = np.array([0.4, 0.25, 2, 2]), np.array([0, 0, 0.15, 0.25])
    return Plant(A, B, np.diag([10, 10, 1, 1.0]), 0.1 * np.eye(1), x_max, np.array([4.0]), kick)


def unstable() -> Plant:
    """Ten random states, the fastest of which grows by a tenth in a step."""
    rng = np.random.default_rng(1)
    A, B = rng.standard_normal((10, 10)), 0.3 * rng.standard_normal((10, 3))
    A *= 1.1 / np.abs(la.eigvals(A)).max()
    return Plant(A, B, np.eye(10), np.eye(3), np.full(10, 2.0), np.full(3, 0.5), np.full(10, 0.6))


def in_odd_units(plant: Plant) -> Plant:
    """Each state and input is measured in a unit of its own, from 10⁻³ to 10³."""
    rng = np.random.default_rng(0)
    x, u = (10 ** rng.uniform(-3, 3, size) for size in plant.B.shape)
    A, B = x[:, None] * plant.A / x, x[:, None] * plant.B / u
    plant = replace(plant, A=A, B=B, Q=plant.Q / np.outer(x, x), R=plant.R / np.outer(u, u))
    return replace(plant, x_max=x * plant.x_max, u_max=u * plant.u_max, kick=x * plant.kick)


PLANTS: dict[str, tuple[str, Callable[[], Plant]]] = {
    "loose": ("12 states, loose bounds", lambda: six_masses(4.0)),
    "tight": ("12 states, tight bounds", lambda: six_masses(1.2)),
    "units": ("the same in odd units", lambda: in_odd_units(six_masses(1.2))),
    "small": ("4 states", lambda: masses(2, [(0, None)], 1.0)),
    "pendulum": ("4 states, unstable", pendulum),
    "unstable": ("10 states, unstable", unstable),
    "large": ("40 states", lambda: masses(20, [(k, k + 1) for k in range(0, 20, 2)], 1.5)),
}


def visited(plant: Plant) -> list[Any]:
    """Random kicks drive the loop. One that would leave the bounds out of reach is shrunk."""
    exact, cautious = plant.controller(30, tol=1e-9), plant.controller(30, margin=0.98)
    moved = np.flatnonzero(plant.kick)
    kicks = np.zeros((STEPS, len(plant.kick)))
    kicks[:, moved] = np.random.default_rng(0).uniform(-1, 1, (STEPS, len(moved)))
    x, states = np.zeros(len(plant.kick)), []
    for kick in kicks * plant.kick:
        shrunk = (x + 0.7**k * kick for k in range(40))
        x = next((kicked for kicked in shrunk if cautious.step(kicked).success), x)
        states.append(x)
        x = plant.A @ x + plant.B @ exact.step(x).u
    return states
