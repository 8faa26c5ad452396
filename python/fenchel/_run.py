"""What every solving entry shares: its settings, its precision, and how it reports."""

import math
import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from fenchel import _native
from fenchel._arrays import Floats, contiguous, floats
from fenchel._node import SINGLE
from fenchel._parameters import check_callable, flag, integer, is_integer, is_number, real, text
from fenchel._progress import Bar
from fenchel._result import Iterate, Result, Trace
from fenchel._shapes import Shape, check_fits
from fenchel._warnings import warn

Callback = Callable[[Iterate], object]

# Single precision cannot be expected to reach a tolerance below this.
_SINGLE_REACHES = 1e-4
# Rounding can cause these, so double precision has the last word.
_DOUBTFUL_IN_SINGLE = ("stalled", "infeasible", "unbounded")


class Request(NamedTuple):
    """The settings of one solve. The extension reads these fields by name."""

    method: str
    options: dict[str, Any]
    start: Floats | None
    single: bool
    round_to_single: bool
    tol: float
    max_iter: int | None
    time_limit: float | None
    threads: int | None
    seed: int
    trace: bool
    observer: Callable[..., bool] | None
    monitor: Callable[..., None] | None


# Solves a request, and gives the shapes of the dual variables too.
Solve = Callable[[Request], tuple[_native.Solution, list[Shape]]]


class Run:
    """The checked settings of a call."""

    # Whether the solver works in double precision by itself, where single falls short.
    widens = False

    def __init__(
        self,
        x0: Any,
        method: str,
        options: Mapping[str, Any] | None,
        tol: float,
        max_iter: int | None,
        time_limit: float | None,
        callback: Callback | None,
        trace: bool,
        progress: bool,
        threads: int | None,
        seed: int,
    ) -> None:
        check_callable("callback", callback, optional=True)
        self.start = None if x0 is None else floats("x0", x0)
        self.request = request = Request(
            text("method", method),
            {} if options is None else _read_options(options),
            self.start,
            False,
            False,
            real("tol", tol),
            None if max_iter is None else integer("max_iter", max_iter),
            None if time_limit is None else real("time_limit", time_limit),
            None if threads is None else integer("threads", threads, least=1),
            integer("seed", seed),
            flag("trace", trace),
            None,
            None,
        )
        self._callback = callback
        shows_bar = flag("progress", progress)
        self._bar = Bar(request.tol, request.max_iter, request.time_limit) if shows_bar else None
        # What a first phase in single precision has used up.
        self._iterations, self._seconds = 0, 0.0

    def __call__(self, solve: Solve, shape: Shape, precision: int) -> Result:
        """Solves for an x of this shape, from data of this precision."""
        is_single = precision == SINGLE if self.start is None else self.start.dtype == np.float32
        check_fits("x", shape)
        self._shape = shape
        self._dtype: Any = np.float32 if is_single else np.float64
        request, bar, result = self.request, self._bar, None
        if is_single or self._callback or bar:
            single = is_single and (
                self.widens or request.tol >= _SINGLE_REACHES or request.tol == 0
            )
            request = request._replace(
                single=single,
                round_to_single=is_single and not single,
                observer=None if self._callback is None else self._observe,
                monitor=None if bar is None else self._monitor,
            )
        began = time.perf_counter()
        try:
            result = self._phase(solve, request)
            if request.single and not self.widens and result.status in _DOUBTFUL_IN_SINGLE:
                self._iterations, self._seconds = result.nit, time.perf_counter() - began
                result = _joined(result, self._phase(solve, self._in_double(request, result.x)))
            if bar:
                seconds = time.perf_counter() - began
                bar.update(result.nit, result.fun, result.gap, result.residual, seconds)
        finally:
            if bar:
                bar.close(None if result is None else result.status)
        warn_unless_converged(result, self.request.tol)
        return result

    def _phase(self, solve: Solve, request: Request) -> Result:
        if request.start is not None:
            dtype = np.float32 if request.single else np.float64
            request = request._replace(start=contiguous(request.start, dtype))
        solution, dual_shapes = solve(request)
        trace = None
        if request.trace:
            trace = read_trace(solution.trace, self._iterations, self._seconds)
        return Result(
            self._shaped(solution.x, self._shape),
            solution.objective,
            self._iterations + solution.iterations,
            solution.gap,
            solution.residual,
            solution.infeasibility,
            list(map(self._shaped, solution.dual, dual_shapes)),
            solution.status,
            solution.method,
            solution.reason,
            solution.message,
            trace,
        )

    def _shaped(self, flat: Floats, shape: Shape) -> Floats:
        return flat.astype(self._dtype, copy=False).reshape(shape)

    def _in_double(self, request: Request, start: Floats) -> Request:
        max_iter, limit = request.max_iter, request.time_limit
        return request._replace(
            start=start,
            single=False,
            round_to_single=True,
            max_iter=None if max_iter is None else max_iter - self._iterations,
            time_limit=None if limit is None else max(limit - self._seconds, 0.0),
        )

    def _observe(self, x: Floats, nit: int, fun: float, *errors: Any) -> bool:
        """Whether the callback asks to stop."""
        assert self._callback is not None
        x = self._shaped(x, self._shape)
        return asks_to_stop(self._callback, x, self._iterations + nit, fun, *errors)

    def _monitor(
        self, nit: int, fun: float, gap: float | None, residual: float, seconds: float
    ) -> None:
        assert self._bar is not None
        self._bar.update(self._iterations + nit, fun, gap, residual, self._seconds + seconds)


def asks_to_stop(callback: Callback, x: Floats, nit: int, fun: float, *errors: Any) -> bool:
    """Shows a `callback` the state that the extension reports."""
    try:
        answer = callback(Iterate(x, fun, nit, *errors))
    except StopIteration:
        return True
    return isinstance(answer, bool | np.bool_) and bool(answer)


def read_trace(rows: Floats, iterations: int = 0, seconds: float = 0.0) -> Trace:
    """The extension's history of a run that began after so many iterations and seconds."""
    iteration, *figures, elapsed = rows.T.copy()
    iteration = iteration.astype(np.int64) + iterations
    return Trace(iteration, *figures, time=elapsed + seconds)  # type: ignore[misc]


class Ending(Protocol):
    @property
    def status(self) -> str: ...
    @property
    def message(self) -> str: ...


def warn_unless_converged(result: Ending, tol: float | None) -> None:
    # With tol=0, running out of iterations is what was asked for.
    was_asked = result.status == "max_iter" and tol == 0
    if result.status not in ("converged", "stopped") and not was_asked:
        warn(f"Did not converge: {result.message}")


def _joined(first: Result, second: Result) -> Result:
    if first.trace is not None and second.trace is not None:
        pairs = zip(vars(first.trace).values(), vars(second.trace).values(), strict=True)
        second.trace = Trace(*(np.concatenate([early, late[1:]]) for early, late in pairs))
    return second


def _read_options(options: Any) -> dict[str, Any]:
    if not isinstance(options, Mapping):
        raise TypeError(f"options: must be a dict, not {type(options).__name__}")
    return {
        text("options", name): _read_option(f"options[{name!r}]", value)
        for name, value in options.items()
    }


def _read_option(name: str, value: Any) -> object:
    """The option as a value of JSON, which is how the method table reads it."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if is_integer(value) and abs(value) < 2**63:
        return int(value)
    plain = float(value) if is_number(value) else floats(name, value).ravel().tolist()
    if not all(map(math.isfinite, plain if isinstance(plain, list) else [plain])):
        raise ValueError(f"{name}: must be finite")
    return plain
