"""Convergence curves."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fenchel._arrays import Vector
from fenchel._parameters import choice, finite
from fenchel._result import Result, Trace

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Metric = Literal["auto", "suboptimality", "gap", "residual", "infeasibility", "fun"]

_METRICS = {
    "suboptimality": "objective − optimum",
    "gap": "duality gap",
    "residual": "optimality residual",
    "infeasibility": "infeasibility",
    "fun": "objective",
}
_AXES = {
    "iteration": "iteration",
    "time": "time (s)",
    "rounds": "rounds",
    "bytes_sent": "bytes sent",
}


def plot(
    *results: Result,
    labels: Sequence[str] | None = None,
    metric: Metric = "auto",
    x: Literal["iteration", "time", "rounds", "bytes_sent"] = "iteration",
    optimum: float | Result | None = None,
    slopes: Sequence[float] = (),
    ax: "Axes | None" = None,
) -> "Axes":
    """Draws the convergence of results solved with `trace=True`, and returns matplotlib's axes.

    - `labels`: one for each result; by default their methods.
    - `metric`: by default `suboptimality` if `optimum` is given, else `gap` if every result has
      one, else `residual`. Without `optimum`, `suboptimality` is measured from the lowest `fun`.
    - `x`: `rounds` and `bytes_sent` are for results of `fenchel.distributed`.
    - `slopes`: draws guides such as k⁻¹ and k⁻² for `(-1, -2)`, on a logarithmic x axis.
    - `ax`: the axes to draw on; by default new ones.
    """
    traces = [_trace(j, result) for j, result in enumerate(results)]
    if not traces:
        raise TypeError("results: give at least one")
    labels = _methods(results) if labels is None else labels
    labels = [labels] if isinstance(labels, str) else list(map(str, labels))
    if len(labels) != len(results):
        raise ValueError(f"labels: has {len(labels)} entries for {len(results)} results")
    if metric == "auto":
        has_gaps = all(np.isfinite(trace.gap).any() for trace in traces)
        metric = "suboptimality" if optimum is not None else "gap" if has_gaps else "residual"
    ylabel, xlabel = choice("metric", metric, _METRICS), choice("x", x, _AXES)
    slopes = [finite("slopes", slope) for slope in np.atleast_1d(slopes)]

    if optimum is None:
        optimum = min(result.fun for result in results)
    elif metric == "suboptimality":
        optimum = finite("optimum", optimum.fun if isinstance(optimum, Result) else optimum)
    curves = []
    for j, trace in enumerate(traces):
        if not hasattr(trace, x):
            raise ValueError(f"x: result {j} has no {x}")
        across = getattr(trace, x)
        up = trace.fun - optimum if metric == "suboptimality" else getattr(trace, metric)
        if np.isnan(up).all():
            raise ValueError(f"metric: result {j} has no {metric}")
        shown = np.isfinite(up) & ((up > 0) | (metric == "fun")) & ((across > 0) | (not slopes))
        curves.append((across[shown], up[shown]))

    ax = _new_axes() if ax is None else ax
    ax.set(xscale="log" if slopes else "linear", yscale="linear" if metric == "fun" else "log")
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(alpha=0.25)
    earlier = ax.get_legend_handles_labels()
    lines = [
        ax.plot(*curve, label=label, marker="." if len(curve[0]) < 30 else None)[0]
        for curve, label in zip(curves, labels, strict=True)
    ]
    guides = _guides(ax, curves, slopes)
    labels += [guide.get_label() for guide in guides]
    # Labels given outright may start with an underscore, which otherwise hides them.
    legend = ax.legend([*earlier[0], *lines, *guides], [*earlier[1], *labels])
    for label in legend.get_texts():
        label.set(parse_math=False, usetex=False)
    return ax


def _trace(j: int, result: Result) -> Trace:
    if not isinstance(result, Result):
        raise TypeError(f"results: entry {j} must be a result, not {type(result).__name__}")
    if result.trace is None:
        raise ValueError(f"results: entry {j} has no trace; solve it with trace=True")
    return result.trace


def _new_axes() -> "Axes":
    try:
        from matplotlib import pyplot
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "fenchel.plot needs matplotlib: pip install 'fenchel[plot]'", name=error.name
        ) from error
    return pyplot.subplots(layout="constrained")[1]


def _guides(ax: "Axes", curves: list[tuple[Vector, Vector]], slopes: list[float]) -> list[Any]:
    """Power laws from the highest starting point, across the curves."""
    drawn = [curve for curve in curves if len(curve[0])]
    if not drawn:
        return []
    ends = np.array([min(across[0] for across, _ in drawn), max(across[-1] for across, _ in drawn)])
    top = max(up[0] for _, up in drawn)
    styles = cycle(["--", ":", "-."])
    return [
        ax.plot(
            ends,
            top * (ends / ends[0]) ** slope,
            next(styles),
            color="0.45",
            linewidth=1,
            label=f"slope {slope:g}",
        )[0]
        for slope in slopes
    ]


def _methods(results: Sequence[Result]) -> list[str]:
    """Runs of one method are numbered."""
    names = [result.method for result in results]
    return [
        f"{name} {names[: j + 1].count(name)}" if names.count(name) > 1 else name
        for j, name in enumerate(names)
    ]
