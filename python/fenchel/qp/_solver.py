"""`solve`, and the `Solver` that is updated and solved again."""
# ruff: noqa: E741

from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import numpy as np

from fenchel import _native, _result
from fenchel._arrays import Vector
from fenchel._help import explained
from fenchel._parameters import check_callable, flag, integer, real, text
from fenchel._progress import Bar
from fenchel._run import Callback, asks_to_stop, read_trace, warn_unless_converged
from fenchel.qp._data import matrix, vector, zeros


@dataclass(eq=False, repr=False)
class Result(_result.Result):
    """The end of a solve, with the fields of `fenchel.Result`.

    - `dual`: the multipliers y, with Px + q + Aᵀy = 0: positive on a row at its upper bound, and
      negative at its lower.
    - `gap`: the difference between the objective and its dual; None until the dual residual meets
      the tolerance.
    - `certificate`: if the problem is infeasible, a y with Aᵀy = 0 and uᵀy₊ + lᵀy₋ < 0, which
      `dual` repeats. If it is unbounded, a d with Pd = 0 and qᵀd < 0 along which `x` stays
      feasible. Otherwise None.
    """

    x: Vector
    dual: Vector  # type: ignore[assignment]
    certificate: Vector | None


class Solver:
    """A program that is checked and analyzed once. Each solve starts from the last one's answer.

    `P`, `q`, `A`, `l`, `u`, `tol`, `tol_rel`, `method`, `memory_limit`, `callback`, `trace`,
    `progress` and `threads` are as in `solve`. `max_iter` and `time_limit` apply to each call of
    `Solver.solve`. The data are copied.
    """

    # Whether the time limit covers the set-up.
    _is_for_one_solve = False

    def __init__(
        self,
        P: Any,
        q: Any,
        A: Any = None,
        l: Any = None,
        u: Any = None,
        tol: float = 1e-6,
        tol_rel: float | None = None,
        *,
        method: str = "auto",
        max_iter: int | None = None,
        time_limit: float | None = None,
        memory_limit: int | None = None,
        callback: Callback | None = None,
        trace: bool = False,
        progress: bool = False,
        threads: int | None = None,
    ) -> None:
        self._tol, self._trace = real("tol", tol), flag("trace", trace)
        check_callable("callback", callback, optional=True)
        self._observer = None if callback is None else partial(asks_to_stop, callback)
        self._progress = flag("progress", progress)
        self._max_iter = None if max_iter is None else integer("max_iter", max_iter)
        self._time_limit = None if time_limit is None else real("time_limit", time_limit)
        if self._time_limit is not None and not self._time_limit >= 0:
            raise ValueError(f"time_limit: must be at least 0 seconds, not {time_limit}")
        q = vector("q", q)
        if A is None and not (l is None and u is None):
            raise ValueError("A: must be given with l or u; for bounds on x it is the identity")
        P = zeros(len(q), len(q)) if P is None else matrix("P", P)
        A = zeros(0, len(q)) if A is None else matrix("A", A)
        self._rows = A.shape[0]
        l = vector("l", -np.inf if l is None else l, self._rows)
        u = vector("u", np.inf if u is None else u, self._rows)
        options = (
            None if tol_rel is None else real("tol_rel", tol_rel),
            text("method", method),
            None if memory_limit is None else integer("memory_limit", memory_limit),
        )
        control = (
            self._tol,
            self._time_limit if self._is_for_one_solve else None,
            None if threads is None else integer("threads", threads, least=1),
        )
        self._solver = _native.QpSolver((P, q, A, l, u), options, control)

    def update(
        self, *, P: Any = None, q: Any = None, A: Any = None, l: Any = None, u: Any = None
    ) -> None:
        """Replaces some of `P`, `q`, `A`, `l` and `u` with others of the same sizes.

        A matrix may have any pattern. After an error the solver holds what it held before.
        """
        data = (
            None if P is None else matrix("P", P),
            None if q is None else vector("q", q),
            None if A is None else matrix("A", A),
            None if l is None else vector("l", l, self._rows),
            None if u is None else vector("u", u, self._rows),
        )
        self._solver.update(data)

    @explained
    def solve(self, *, max_iter: int | None = None, time_limit: float | None = None) -> Result:
        """Solves the program as it now is. A limit replaces the solver's own for this call."""
        return self._solve(
            self._max_iter if max_iter is None else integer("max_iter", max_iter),
            self._time_limit if time_limit is None else real("time_limit", time_limit),
        )

    def _solve(self, max_iter: int | None, time_limit: float | None) -> Result:
        control = (self._tol, max_iter, time_limit, self._trace)
        bar, status = Bar(self._tol, max_iter, time_limit) if self._progress else None, None
        began = perf_counter()
        try:
            monitor = None if bar is None else bar.update
            figures, words, rows, certificate = self._solver.solve(control, self._observer, monitor)
            result = Result(
                *figures, *words, None if rows is None else read_trace(rows), certificate
            )
            status = result.status
            if bar:
                bar.update(
                    result.nit, result.fun, result.gap, result.residual, perf_counter() - began
                )
        finally:
            if bar:
                bar.close(status)
        warn_unless_converged(result, self._tol)
        return result


class _OneSolve(Solver):
    _is_for_one_solve = True


@explained
def solve(
    P: Any,
    q: Any,
    A: Any = None,
    l: Any = None,
    u: Any = None,
    tol: float = 1e-6,
    tol_rel: float | None = None,
    *,
    method: str = "auto",
    max_iter: int | None = None,
    time_limit: float | None = None,
    memory_limit: int | None = None,
    callback: Callback | None = None,
    trace: bool = False,
    progress: bool = False,
    threads: int | None = None,
) -> Result:
    """Minimizes ½xᵀPx + qᵀx with l ≤ Ax ≤ u.

    - `P`: positive semidefinite, whole or as its upper triangle; None for a linear program. `P` and
      `A` may be dense or sparse.
    - `l`, `u`: vectors or numbers. None, or a size of 1e19 or more, is no bound.
    - `tol`: for both residuals and the gap, relative to the data. With `tol_rel` it is absolute,
      and each error may be larger by `tol_rel` times its terms.
    - `method`: `auto`, `admm`, `interior-point` or `primal-dual`, which factors nothing.
    - `memory_limit`: the most bytes for a factor, 4 GiB by default. Beyond it `primal-dual` runs.
    """
    began = perf_counter()
    solver = _OneSolve(
        *(P, q, A, l, u, tol, tol_rel),
        method=method,
        max_iter=max_iter,
        time_limit=time_limit,
        memory_limit=memory_limit,
        callback=callback,
        trace=trace,
        progress=progress,
        threads=threads,
    )
    left = None if time_limit is None else max(time_limit - (perf_counter() - began), 0.0)
    return solver._solve(solver._max_iter, left)
