"""Entries that iterate the caller's own map."""

from collections.abc import Callable, Mapping
from typing import Any

from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import Floats
from fenchel._functions.custom import adapted
from fenchel._functions.expression import Expression
from fenchel._help import explained
from fenchel._parameters import check_callable
from fenchel._result import Result
from fenchel._run import Callback, Run
from fenchel._shapes import Shape


@explained
def fixed_point(
    T: Callable[[Floats], ArrayLike],
    x0: ArrayLike,
    *,
    options: Mapping[str, Any] | None = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    trace: bool = False,
    progress: bool = False,
    threads: int | None = None,
    seed: int = 0,
) -> Result:
    """Finds x = T(x) for a nonexpansive map T, by relaxed and safeguarded Anderson steps.

    `residual` is the relative size of T(x) − x; `fun` is NaN. The options are `relaxation`, which
    gives the plain iteration, `acceleration`, `memory`, `blocks` and `block_probability`.
    """
    check_callable("T", T)
    run = Run(
        x0, "auto", options, tol, max_iter, time_limit, callback, trace, progress, threads, seed
    )
    shape = _shape_of_start(run)
    apply = adapted("T", T, shape)
    return run(lambda request: (_native.fixed_point(apply, request), []), shape, 0)


@explained
def majorize_minimize(
    objective: Expression | Callable[[Floats], float],
    step: Callable[[Floats], ArrayLike],
    x0: ArrayLike,
    *,
    tol: float = 1e-6,
    max_iter: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    trace: bool = False,
    progress: bool = False,
    threads: int | None = None,
    seed: int = 0,
) -> Result:
    """Iterates x ← step(x), the minimizer of your majorant at x, and checks that `objective` falls.

    `objective` is a function of the catalogue or any callable.
    """
    check_callable("objective", objective)
    check_callable("step", step)
    run = Run(x0, "auto", None, tol, max_iter, time_limit, callback, trace, progress, threads, seed)
    shape = _shape_of_start(run)
    value, advance = (
        adapted("objective", objective, shape, is_value=True),
        adapted("step", step, shape),
    )
    return run(lambda request: (_native.majorize_minimize(value, advance, request), []), shape, 0)


def _shape_of_start(run: Run) -> Shape:
    if run.start is None:
        raise TypeError("x0: must be an array, not None")
    return run.start.shape
