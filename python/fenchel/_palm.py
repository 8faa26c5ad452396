"""`palm`: blocks of variables, tied by a smooth function."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import Floats, floats, numbers, returned
from fenchel._functions.expression import Expression, read_function
from fenchel._functions.lowering import Lowered, lower_argument
from fenchel._help import explained
from fenchel._parameters import check_callable
from fenchel._result import Iterate, Result
from fenchel._run import Callback, Request, Run
from fenchel._shapes import Shape, broadcasts

Map = Callable[[Floats], Floats]


@dataclass(eq=False)
class BlockIterate(Iterate):
    """The state of `palm`. `x` is flat, and holds the `blocks` one after another."""

    blocks: list[Floats]


@dataclass(eq=False, repr=False)
class BlockResult(Result):
    """The result of `palm`. `x` is flat, and holds the `blocks` one after another."""

    blocks: list[Floats]


class Block(NamedTuple):
    """One block. The extension reads these fields by name."""

    length: int
    gradient: Map
    penalty: list[Lowered] | None
    metric: Map | None


@explained
def palm(
    coupling: Callable[..., float],
    gradients: Sequence[Callable[..., ArrayLike]],
    penalties: Sequence[Expression | None] | None,
    x0: Sequence[ArrayLike],
    *,
    metrics: Sequence[Callable[..., ArrayLike] | ArrayLike | None] | None = None,
    options: Mapping[str, Any] | None = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    trace: bool = False,
    progress: bool = False,
    threads: int | None = None,
    seed: int = 0,
) -> BlockResult:
    """Minimizes coupling(x₁, …, xₘ) + Σ gᵢ(xᵢ) by proximal gradient steps on each block in turn.

    Nothing need be convex. The objective falls at each step, and `converged` means a stationary
    point: there is a `residual` and no `gap`. The result's `blocks` are `float64` arrays.

    - `coupling(*blocks)`: a smooth function. `gradients[i](*blocks)` is its gradient in block i.
    - `penalties`: for each block a function with a prox, or None.
    - `x0`: the start of each block.
    - `metrics`: by default each block finds its own step. A block's metric bounds the coupling's
      curvature in it, and is the inverse of its step: a number, an array with one for each entry,
      or a function of the blocks that returns either.
    - `options`: `acceleration`, by inertia, which is on unless a metric is given.
    """
    check_callable("coupling", coupling)
    check_callable("callback", callback, optional=True)
    starts = [floats(f"x0[{i}]", start) for i, start in enumerate(_listed("x0", x0))]
    for i, start in enumerate(starts):
        if not np.isfinite(start).all():
            raise ValueError(f"x0[{i}]: every entry must be finite")
    ends = pairwise(accumulate((start.size for start in starts), initial=0))
    places = [(slice(*span), start.shape) for span, start in zip(ends, starts, strict=True)]

    def split(x: Floats) -> list[Floats]:
        return [x[place].reshape(shape) for place, shape in places]

    def value(x: Floats) -> Floats:
        return returned("coupling", coupling(*split(x)), (), float)

    absent = [None] * len(starts)
    each = zip(
        _listed("gradients", gradients, len(starts)),
        _listed("penalties", absent if penalties is None else penalties, len(starts)),
        _listed("metrics", absent if metrics is None else metrics, len(starts)),
        strict=True,
    )
    blocks = [_block(i, starts[i], split, *given) for i, given in enumerate(each)]

    def solve(request: Request) -> tuple[_native.Solution, list[Shape]]:
        return _native.palm(value, blocks, request), []

    flat = np.concatenate([start.ravel() for start in starts], dtype=float)
    observe = callback and (lambda now: callback(BlockIterate(**vars(now), blocks=split(now.x))))
    run = Run(
        flat, "auto", options, tol, max_iter, time_limit, observe, trace, progress, threads, seed
    )
    result = run(solve, flat.shape, 0)
    return BlockResult(**vars(result), blocks=split(result.x))


def _listed(name: str, given: Any, count: int | None = None) -> Sequence[Any]:
    if not isinstance(given, list | tuple):
        found = type(given).__name__
        raise TypeError(f"{name}: must be a list with an entry for each block, not {found}")
    if not given or count not in (None, len(given)):
        raise ValueError(f"{name}: has {len(given)} entries, for {count or 'one or more'} blocks")
    return given


def _block(
    i: int,
    start: Floats,
    split: Callable[[Floats], list[Floats]],
    gradient: Callable[..., ArrayLike],
    penalty: Expression | None,
    metric: Any,
) -> Block:
    of_gradient, of_metric = f"gradients[{i}]", f"metrics[{i}]"
    check_callable(of_gradient, gradient)
    shape, terms = start.shape, None
    if penalty is not None:
        name = f"penalties[{i}]"
        terms = lower_argument(name, read_function(name, penalty)._terms, shape, single=False)

    def slopes(x: Floats) -> Floats:
        return returned(of_gradient, gradient(*split(x)), shape, float)

    def diagonal(x: Floats) -> Floats:
        given = metric(*split(x)) if callable(metric) else metric
        if not isinstance(given, float):
            given = numbers(of_metric, given)
            if not broadcasts(given.shape, shape):
                raise ValueError(f"{of_metric}: the shape {given.shape} does not fit {shape}")
        return np.full(shape, given, float).reshape(-1)

    return Block(start.size, slopes, terms, None if metric is None else diagonal)
