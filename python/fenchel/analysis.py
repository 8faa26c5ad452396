"""Measurements of functions, operators and points, and the limits of working in parallel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import Vector, floats
from fenchel._functions.expression import Expression, read_function
from fenchel._operators.matrices import OperatorLike, read_operator
from fenchel._parameters import flag, integer, real
from fenchel.distributed._graphs import GraphLike, read_graph

__all__ = [
    "Classification",
    "allreduce_time",
    "amdahl",
    "check_adjoint",
    "check_gradient",
    "classify_stationary_point",
    "coordinate_damping",
    "delay_step_limit",
    "gossip_rounds",
    "incoherence",
    "mixing_matrix",
    "operator_norm",
    "spectral_gap",
]


def operator_norm(operator: OperatorLike) -> float:
    """The largest singular value of `operator`, from above and within about half a percent."""
    return _native.operator_norm(read_operator("operator", operator)._built(single=False))


def check_adjoint(operator: OperatorLike, *, seed: int = 0) -> float:
    """The relative error in uᵀ(Lx) = (Lᵀu)ᵀx for the `operator` L, and x and u drawn by `seed`."""
    built = read_operator("operator", operator)._built(single=False)
    return _native.check_adjoint(built, integer("seed", seed))


def check_gradient(function: Expression, x: ArrayLike, *, seed: int = 0) -> float:
    """The relative error of the `function`'s gradient at x, against differences drawn by `seed`."""
    point = floats("x", x).astype(float, copy=False)
    built = read_function("function", function)._built(point)
    return _native.check_gradient(built, point, integer("seed", seed))


class Classification(NamedTuple):
    """The kind of a point, and the evidence.

    - `kind`: `minimum`, `maximum`, `strict saddle`, `degenerate` or `not stationary`.
    - `least_curvature`, `greatest_curvature`: the extreme eigenvalues of the Hessian.
    - `direction`: a unit vector along which the objective falls, or None if none is known.
    """

    kind: str
    least_curvature: float
    greatest_curvature: float
    direction: Vector | None


def classify_stationary_point(
    objective: Expression | OperatorLike,
    x: ArrayLike | None = None,
    *,
    tol: float = 1e-4,
    seed: int = 0,
) -> Classification:
    """What second derivatives say of a point. `seed` fixes random choices.

    Give a smooth objective and `x`, or just the Hessian at a stationary point, as a matrix or an
    operator. The first takes differences of gradients and forms no matrix. It calls x stationary if
    a move of `tol`·max(‖x‖, 1) could account for the gradient.
    """
    seed = integer("seed", seed)
    if x is None:
        if isinstance(objective, Expression):
            raise TypeError("x: is needed with a function; only a Hessian goes without")
        hessian = read_operator("objective", objective)._built(single=False)
        return Classification(*_native.classify_hessian(hessian, seed))
    point = floats("x", x).astype(float, copy=False)
    built = read_function("objective", objective)._built(point)
    kind, least, most, way = _native.classify_stationary_point(built, point, real("tol", tol), seed)
    return Classification(kind, least, most, None if way is None else way.reshape(point.shape))


def incoherence(matrix: ArrayLike | tuple[ArrayLike, ArrayLike], rank: int | None = None) -> float:
    """How unevenly a matrix of low rank spreads over its rows and columns.

    It is the least μ for which each row of the r leading left singular vectors has a squared norm
    of at most μr/rows, and likewise on the right: 1 at best, and up to the longer side over r.
    `rank` is r, by default the numerical rank. A tuple (U, V) stands for UVᵀ, or else for UV, which
    is not formed.
    """
    given = [floats("matrix", part) for part in (matrix if isinstance(matrix, tuple) else [matrix])]
    if len(given) not in (1, 2) or any(part.ndim != 2 for part in given):
        raise ValueError("matrix: must have two axes, or be a tuple of two factors that do")
    precision = max(float(np.finfo(part.dtype).eps) for part in given)
    left, *rest = (part.astype(float, copy=False) for part in given)
    width = left.shape[1]
    if not rest:
        rank = None if rank is None else integer("rank", rank, least=1)
        return _native.incoherence(left, width, rank, precision)
    right = rest[0] if rest[0].shape[1] == width else np.ascontiguousarray(rest[0].T)
    if right.shape[1] != width:
        raise ValueError(
            f"matrix: factors of the shapes {left.shape} and {rest[0].shape} do not fit"
        )
    if rank not in (None, width):
        raise ValueError(f"rank: that of factors is their width, {width}, not {rank}")
    return _native.incoherence_of_factors(left, right, width, precision)


def amdahl(serial: float, cores: float) -> float:
    """The speed-up on so many `cores` of work of which the share `serial` runs on one."""
    return _native.amdahl(real("serial", serial), real("cores", cores))


def coordinate_damping(p: int, tau: int, omega: float) -> float:
    """β = 1 + (ω − 1)(τ − 1)/(p − 1), by which steps shrink when `tau` of `p` blocks move at once.

    No row of the matrix may touch more than `omega` blocks.
    """
    return _native.coordinate_damping(integer("p", p), integer("tau", tau), real("omega", omega))


def delay_step_limit(delay: float) -> float:
    """The largest stable step times L, if each gradient is `delay` steps old: 2 sin(π/(4τ + 2))."""
    return _native.delay_step_limit(real("delay", delay))


def mixing_matrix(graph: GraphLike) -> Vector:
    """The weights W with which agents mix: Metropolis–Hastings weights, unless a matrix was given.

    A graph that varies in time has a stack of them.
    """
    built = read_graph(graph)
    stack = np.array([built.mixing_matrix(k) for k in range(built.period)])
    stack = stack.reshape(built.period, built.agents, built.agents)
    return stack if built.period > 1 else stack.squeeze(0)


def spectral_gap(graph: GraphLike) -> float:
    """1 − λ, for the second largest eigenvalue in size of the mixing matrix of `graph`.

    It is 0 if the graph is disconnected.
    """
    return read_graph(graph).spectral_gap()


def gossip_rounds(graph: GraphLike, tol: float = 1e-6, *, chebyshev: bool = False) -> int:
    """The rounds of gossip on `graph` that surely shrink the distance to the mean by `tol`.

    With `chebyshev`, the rounds are accelerated.
    """
    return read_graph(graph).gossip_rounds(real("tol", tol), flag("chebyshev", chebyshev))


def allreduce_time(nbytes: float, agents: int, bandwidth: float, latency: float = 0.0) -> float:
    """The seconds of a ring all-reduce: 2(m − 1) messages of `nbytes`/m from each of m `agents`.

    `bandwidth` is in bytes a second, and `latency` in seconds.
    """
    return _native.allreduce_time(
        real("nbytes", nbytes),
        integer("agents", agents),
        real("bandwidth", bandwidth),
        real("latency", latency),
    )
