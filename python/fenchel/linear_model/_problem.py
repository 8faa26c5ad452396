"""A model and its data, with only the strength of the penalty left open."""

from typing import Any, NamedTuple

import numpy as np

from fenchel import _native
from fenchel._arrays import Vector
from fenchel._native import Fit
from fenchel._parameters import integer, is_integer, real
from fenchel.linear_model._data import some_values
from fenchel.linear_model._request import Loss, Objective, Options, Penalty, Scale
from fenchel.linear_model._task import Task

MOST_STRENGTHS = 10**6


class Problem(NamedTuple):
    task: Task
    loss: Loss
    penalty: Penalty
    scale: Scale
    options: Options
    # The model's objective at a strength is `unit` times the extension's at `factor` times it.
    factor: float = 1.0
    unit: float = 1.0

    def at(self, strength: float) -> Objective:
        return Objective(self.loss, self.penalty, self.scale, self.factor * strength)

    def along(self, strengths: Vector) -> list[Objective]:
        return [self.at(strength) for strength in strengths.tolist()]

    def gap(self, fit: Fit) -> float | None:
        gap = fit.gap
        return None if gap is None else self.unit * gap

    def grid(self, name: str, strengths: Any, eps: Any) -> Vector:
        """The strengths that were given, or that many chosen from the data: strongest first."""
        is_inverse = self.scale in ("inverse", "inverse-summed")
        if not is_integer(strengths):
            increasing = np.sort(some_values(name, strengths))
            return increasing if is_inverse else increasing[::-1].copy()

        if self.factor == 0:
            raise ValueError("penalty: has no strength to vary")
        count, data = integer(name, strengths, least=1, most=MOST_STRENGTHS), self.task.data
        grid = _native.alpha_grid(
            self.loss, self.penalty, count, real("eps", eps), data, self.options
        )
        if self.scale != "per-sample":
            # Of classes that are weighted apart, the heaviest decides where the grid starts.
            rows, weights = self.task.rows, data.weights
            own = rows if weights is None or not rows else weights.reshape(rows, -1).sum(0).tolist()
            grid *= np.max(sum(map(np.array, self.task.site.gather(own))))
        return (1 / grid if is_inverse else grid) / self.factor


def alphas_or_count(alphas: Any, n_alphas: Any) -> Any:
    """Reads scikit-learn's older ways to ask for a grid."""
    is_unset = alphas is None or (isinstance(alphas, str) and alphas == "warn")
    if n_alphas != "deprecated" and (is_unset or is_integer(alphas)):
        return integer("n_alphas", n_alphas, least=1)
    return 100 if is_unset else alphas
