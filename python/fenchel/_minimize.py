"""`minimize`: any sum of terms."""

from collections.abc import Mapping
from math import prod
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._functions.expression import Expression, read_function
from fenchel._functions.lowering import infer_shape, lower_argument
from fenchel._parameters import file_path
from fenchel._result import Result
from fenchel._run import Callback, Request, Run
from fenchel._shapes import Shape


def minimize(
    objective: Expression,
    x0: ArrayLike | None = None,
    *,
    method: str = "auto",
    options: Mapping[str, Any] | None = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    trace: bool = False,
    progress: bool = False,
    threads: int | None = None,
    seed: int = 0,
    checkpoint: str | PathLike[str] | None = None,
) -> Result:
    """Minimizes a sum of terms Σⱼ fⱼ(Lⱼx), and certifies the answer.

    - `x0`: the start. It is needed only if no term gives the shape of x. The result is `float32`
      if `x0` is, or without `x0` if all the data are.
    - `method`, `options`: by default the structure decides the method, which tunes itself.
    - `tol`: the duality gap to reach, relative to the objective; where there is no gap, the
      residual. `tol=0` with `max_iter=k` runs exactly k iterations.
    - `max_iter`, `time_limit`: limits, the second in seconds.
    - `callback(iterate)`: sees `x`, `fun`, `nit`, `gap` and `residual` after each iteration, and
      stops the run by returning True or raising `StopIteration`.
    - `trace`: keeps the history, for `plot`. `progress` shows a bar on standard error.
    - `threads`: all cores by default. It changes the result of no method but the lock-free ones.
    - `seed`: fixes random choices.
    - `checkpoint`: a file to save the point in now and then. If it exists, the run starts there.

    A run that falls short returns its best point, with a `ConvergenceWarning`. Bad input raises
    `ValueError` or `TypeError`.
    """
    terms = read_function("objective", objective)._terms
    run = Run(
        x0, method, options, tol, max_iter, time_limit, callback, trace, progress, threads, seed
    )
    shape = infer_shape(terms) if run.start is None else run.start.shape
    if shape is None:
        raise ValueError("x0: is needed, since no term gives the shape of x")

    def solve(request: Request) -> tuple[_native.Solution, list[Shape]]:
        lowered = lower_argument("objective", terms, shape, request.single)
        file = file_path("checkpoint", checkpoint)
        solution = _native.minimize(lowered, prod(shape), request, file)
        return solution, [term.shape for term in lowered]

    return run(solve, shape, objective._precision)
