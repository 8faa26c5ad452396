"""Linear model predictive control."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fenchel._arrays import Vector, contiguous, numbers
from fenchel._native import Controller, Plan
from fenchel._parameters import integer, real
from fenchel._run import warn_unless_converged

__all__ = ["MPC", "Plan"]

Bounds = tuple[ArrayLike | None, ArrayLike | None]
_Pair = tuple[list[float], list[float]]


class _Design(NamedTuple):
    """The extension reads these fields by name."""

    states: int
    inputs: int
    horizon: int
    a: Vector
    b: Vector
    q: Vector
    r: Vector
    terminal: Vector | None
    x_bounds: _Pair | None
    u_bounds: _Pair | None
    du_bounds: _Pair | None
    soft_weights: list[float] | None
    tol: float
    max_iter: int | None
    time_limit: float | None


class MPC:
    """A controller for the plant x[k+1] = A x[k] + B u[k].

    Each `step` plans `horizon` inputs. It minimizes the sum of ½‖u − u_ref‖² in `R` and
    ½‖x − x_ref‖² in `Q`, with `terminal` in place of `Q` for the last state.

    - `A`, `B`: matrices, or for a time-varying model a stack of `horizon` of them.
    - `Q`, `R`, `terminal`: matrices, their diagonals, or multiples of the identity. `R` is positive
      definite. By default `terminal` solves the Riccati equation of the last stage.
    - `x_bounds`, `u_bounds`, `du_bounds`: (low, high) for the predicted states, the inputs, and the
      inputs' changes from stage to stage. Each side is a number, a vector or None.
    - `soft_weights`: in a step that cannot meet `x_bounds`, a violation v costs ½·weight·v².
    - `tol`: what the relative gap, the residual and the infeasibility must all meet.
    - `max_iter`, `time_limit`: limits on each step. The time is in seconds.
    """

    def __init__(
        self,
        A: ArrayLike,
        B: ArrayLike,
        Q: ArrayLike,
        R: ArrayLike,
        horizon: int,
        *,
        terminal: ArrayLike | None = None,
        x_bounds: Bounds | None = None,
        u_bounds: Bounds | None = None,
        du_bounds: Bounds | None = None,
        soft_weights: ArrayLike | None = None,
        tol: float = 1e-4,
        max_iter: int | None = None,
        time_limit: float | None = None,
    ) -> None:
        self._horizon = integer("horizon", horizon, least=1)
        a, b = _doubles("A", A), _doubles("B", B)
        n = self._states = a.shape[-1] if a.ndim else 1
        m = self._inputs = b.shape[-1] if b.ndim > 1 else 1
        self._a, self._b = self._plant(a, b)
        design = _Design(
            n,
            m,
            self._horizon,
            self._a,
            self._b,
            _cost("Q", Q, n),
            _cost("R", R, m),
            None if terminal is None else _cost("terminal", terminal, n),
            _bounds("x_bounds", x_bounds, n),
            _bounds("u_bounds", u_bounds, m),
            _bounds("du_bounds", du_bounds, m),
            None if soft_weights is None else _each("soft_weights", soft_weights, n),
            real("tol", tol),
            None if max_iter is None else integer("max_iter", max_iter),
            None if time_limit is None else real("time_limit", time_limit),
        )
        self._controller = Controller(design, partial(_rows, "x", length=n, count=1))
        self._tol = design.tol

    def step(
        self,
        x: ArrayLike,
        *,
        x_ref: ArrayLike | None = None,
        u_ref: ArrayLike | None = None,
        u_prev: ArrayLike | None = None,
    ) -> Plan:
        """Plans from the state `x`. The result's `u` is the input to apply.

        `x_ref` and `u_ref` are one vector, or a row for each stage; each holds until another is
        given, and starts as zero. `u_prev` is the input applied last, if it was not the last `u`.
        """
        plan = self._controller.step(
            x,
            None if x_ref is None else _rows("x_ref", x_ref, self._states, self._horizon),
            None if u_ref is None else _rows("u_ref", u_ref, self._inputs, self._horizon),
            None if u_prev is None else _rows("u_prev", u_prev, self._inputs, 1),
        )
        if plan._fell_short:
            warn_unless_converged(plan, self._tol)
        return plan

    def update(self, A: ArrayLike | None = None, B: ArrayLike | None = None) -> None:
        """Replaces `A` or `B`, and so the default terminal cost. An error changes nothing."""
        a, b = self._plant(
            self._a if A is None else _doubles("A", A), self._b if B is None else _doubles("B", B)
        )
        self._controller.update(a, b)
        self._a, self._b = a, b

    def reset(self) -> None:
        """Forgets the references, the last input and the warm start."""
        self._controller.reset()

    @property
    def terminal(self) -> Vector:
        """The terminal cost in use."""
        return np.reshape(self._controller.terminal(), (self._states, self._states))

    @property
    def soft_weights(self) -> Vector:
        """The weights in use. By default a violation costs a million times the cheapest move of its
        state by as much, or more after a softened step towards a very distant target."""
        return np.array(self._controller.soft_weights())

    def _plant(self, a: Vector, b: Vector) -> tuple[Vector, Vector]:
        """Copies of A and B. A lone number or, for B, a vector stands for its matrix."""
        n, m, horizon = self._states, self._inputs, self._horizon
        a, b = np.array(a, ndmin=2), np.array(b.reshape(-1, 1) if b.ndim < 2 else b)
        _check_shape("A", a, (n, n), (horizon, n, n))
        _check_shape("B", b, (n, m), (horizon, n, m))
        return a, b


def _doubles(name: str, value: Any) -> Vector:
    return contiguous(numbers(name, value), np.float64)


def _check_shape(name: str, array: Vector, *shapes: tuple[int, ...]) -> None:
    if array.shape not in shapes:
        wanted = " or ".join(map(str, dict.fromkeys(shapes)))
        raise ValueError(f"{name}: must have the shape {wanted}, not {array.shape}")


def _cost(name: str, value: Any, order: int) -> Vector:
    array = _doubles(name, value)
    _check_shape(name, array, (order, order), (order,), ())
    return array if array.ndim == 2 else np.diag(np.broadcast_to(array, order))


def _each(name: str, value: Any, count: int) -> list[float]:
    array = _doubles(name, value)
    return list(_rows(name, array, count, 1)) if array.ndim else [float(array)]


def _rows(name: str, value: Any, length: int, count: int) -> Vector:
    """One vector, which may be a column, or `count` rows; flat."""
    array = _doubles(name, value)
    is_plain = length == 1 and array.shape in ((), (count,))
    if not is_plain and array.shape not in ((length, 1), (1, length)):
        _check_shape(name, array, (length,), (count, length) if count > 1 else (length,))
    return array.reshape(-1)


def _bounds(name: str, value: Any, count: int) -> _Pair | None:
    if value is None:
        return None
    try:
        low, high = value
    except (TypeError, ValueError):
        raise TypeError(f"{name}: must be a pair (low, high), not {value!r}") from None
    return (
        _each(name, -np.inf if low is None else low, count),
        _each(name, np.inf if high is None else high, count),
    )
