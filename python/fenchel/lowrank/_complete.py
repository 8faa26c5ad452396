"""`complete`"""

from typing import Any

from fenchel import _native
from fenchel._parameters import flag, integer, real, text
from fenchel._progress import Bar
from fenchel._run import read_trace, warn_unless_converged
from fenchel.lowrank._completion import Completion
from fenchel.lowrank._known import read


def complete(
    observed: Any,
    rank: int | None = None,
    alpha: float | None = None,
    *,
    method: str = "als",
    biases: bool | None = None,
    tol: float | None = None,
    max_iter: int | None = None,
    time_limit: float | None = None,
    trace: bool = False,
    progress: bool = False,
    threads: int | None = None,
    seed: int = 0,
) -> Completion:
    """Fills in a matrix from some of its entries.

    - `observed`: a sparse matrix, whose stored entries are the known ones, zeros too; an array with
      NaN or a mask at its holes; or users, items and ratings, as a tuple of three sequences or a
      frame of three columns, with any labels as ids. A repeated pair counts once, with its mean.
    - `rank`, `alpha`: the number of components, and the weight of their penalty. What is left out
      is chosen on held-out entries.
    - `method`: `als` minimizes ½Σ errors² + ½α(‖U‖² + ‖V‖²). `nuclear` minimizes the convex
      ½Σ errors² + α‖X‖*, or ‖X‖* with no errors if `alpha` is 0; `rank` is only a cap for it.
    - `biases`: whether to add a mean, and a bias for each row and column. By default `als` does.
    - `tol`: the relative gap of `nuclear`, 1e-6; or the relative gradient of `als`, 1e-3.
    - `max_iter`, `trace` and the `progress` bar are for the last solve. `time_limit` covers the
      choice too.
    - `threads`: all cores by default. `seed` picks the held-out entries and the start.
    """
    options = (
        text("method", method),
        None if rank is None else integer("rank", rank),
        None if alpha is None else real("alpha", alpha),
        None if biases is None else flag("biases", biases),
    )
    control = (
        _native.completion_tol(method) if tol is None else real("tol", tol),
        None if max_iter is None else integer("max_iter", max_iter),
        None if time_limit is None else real("time_limit", time_limit),
        flag("trace", trace),
        None if threads is None else integer("threads", threads, least=1),
        integer("seed", seed),
    )
    known, labels = read(observed)
    bar, result = Bar(*control[:3]), None
    try:
        report = bar.update if flag("progress", progress) else None
        model, history = _native.complete(known, options, control, report)
        result = Completion(model, labels, read_trace(history) if trace else None)
    finally:
        bar.close(result.status if result else None)
    warn_unless_converged(result, tol)
    return result
