"""The progress bar: one line of standard error, which notebooks show too."""

import math
import sys

_WIDTH = 24


class Bar:
    """Fills as the error falls from its first value to `tol`, or as a limit draws near."""

    def __init__(self, tol: float, max_iter: int | None, time_limit: float | None) -> None:
        self._tol, self._max_iter, self._time_limit = tol, max_iter, time_limit
        self._first_errors: dict[str, float] = {}
        self._share = 0.0
        self._length = 0

    def update(
        self, nit: int, fun: float, gap: float | None, residual: float, seconds: float
    ) -> None:
        name, error = ("residual", residual) if gap is None else ("gap", gap)
        relative = gap / abs(fun) if gap is not None and fun else error
        shares = [self._share]
        if self._max_iter:
            shares.append(nit / self._max_iter)
        if self._time_limit:
            shares.append(seconds / self._time_limit)
        if 0 < self._tol < relative < math.inf:
            first = self._first_errors.setdefault(name, max(relative, 1.0))
            shares.append(math.log(first / relative) / math.log(first / self._tol))
        self._share = min(max(shares), 1.0)
        self._state = f"iteration {nit}, objective {fun:.6g}, {name} {error:.1e}, {seconds:.1f} s"
        self._draw()

    def close(self, status: str | None) -> None:
        """Ends the line. `status` is None after an exception."""
        if self._length:
            self._share = 1.0 if status == "converged" else self._share
            self._draw(f": {status}\n" if status else "\n")

    def _draw(self, end: str = "") -> None:
        line = f"[{'#' * int(self._share * _WIDTH):-<{_WIDTH}}] {self._state}"
        print(f"\r{line:<{self._length}}", end=end, file=sys.stderr, flush=True)
        self._length = len(line)
