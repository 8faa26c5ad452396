"""What a solve returns, and what its callback sees."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fenchel._arrays import Floats, Vector


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """The history of a run, as arrays whose entry 0 is the start.

    `gap` is NaN where there was none, and `time` is in seconds.
    """

    iteration: NDArray[np.int64]
    fun: Vector
    gap: Vector
    residual: Vector
    infeasibility: Vector
    time: Vector

    def __len__(self) -> int:
        return len(self.iteration)

    def __repr__(self) -> str:
        return f"Trace({len(self)} entries of {', '.join(vars(self))})"


@dataclass(eq=False)
class Iterate:
    """The state after an iteration, with the fields of a `Result`. `x` is yours to keep."""

    x: Floats
    fun: float
    nit: int
    gap: float | None
    residual: float
    infeasibility: float

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is None:
            return np.asarray(self.x, dtype)
        return np.array(self.x, dtype, copy=copy)


@dataclass(eq=False)
class TwoBlockIterate(Iterate):
    """The state of `admm`, with the second block `z`."""

    z: Floats


@dataclass(eq=False, repr=False)
class Result(Iterate):
    """The end of a run. `numpy.asarray(result)` is `x`.

    - `x`: the best point found.
    - `fun`: the objective there, without the constraints' indicators; NaN if a term has no value.
    - `nit`: the iterations done.
    - `gap`: a proven upper bound on `fun` minus the optimum, or None.
    - `residual`: the scale-free error in the optimality conditions.
    - `infeasibility`: the largest violation of a constraint, relative to the data.
    - `dual`: for each term f(Lx) an array of the shape of Lx, at the optimum a subgradient of f.
    - `status`: `converged`, `max_iter`, `time_limit`, `stopped`, `stalled`, `diverged`,
      `infeasible` or `unbounded`.
    - `method`, `reason`: what ran, and why. `message` says that and how the run ended.
    - `trace`: the history, if `trace=True` was given.
    """

    dual: list[Floats]
    status: str
    method: str
    reason: str
    message: str
    trace: Trace | None

    @property
    def success(self) -> bool:
        """Whether the answer is certified to the tolerance."""
        return self.status == "converged"

    def _figures(self) -> list[str]:
        """The further numbers that it shows."""
        return []

    def __repr__(self) -> str:
        rows = {
            "status": self.status,
            "method": f"{self.method} ({self.reason})" if self.reason else self.method,
            "nit": self.nit,
            "fun": f"{self.fun:.10g}",
            "gap": None if self.gap is None else f"{self.gap:.2e}",
            "residual": f"{self.residual:.2e}",
            "infeasibility": f"{self.infeasibility:.2e}",
            **{name: _figure(getattr(self, name)) for name in self._figures()},
            **{name: _preview(getattr(self, name)) for name in "xz" if hasattr(self, name)},
        }
        return "\n".join(f"{name:>13}: {value}" for name, value in rows.items())


@dataclass(eq=False, repr=False)
class TwoBlockResult(Result):
    """The result of `admm`, with the second block `z`. `dual[-1]` is the equations' multiplier."""

    z: Floats


def _figure(number: float) -> str:
    return str(number) if isinstance(number, int) else f"{number:.4g}"


def _preview(array: Floats) -> str:
    entries = [f"{entry:.4g}" for entry in array.flat[:6]]
    more = ", ..." if array.size > len(entries) else ""
    return f"[{', '.join(entries)}{more}], {array.dtype} of shape {array.shape}"
