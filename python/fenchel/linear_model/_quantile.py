"""Regression on a quantile of the target."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

from fenchel._parameters import real
from fenchel.linear_model._one_strength import AtOneStrength
from fenchel.linear_model._regression import Regressor
from fenchel.linear_model._request import Loss
from fenchel.linear_model._task import Task
from fenchel.linear_model._validation import ScoredCV


@dataclass(repr=False, eq=False)
class _Quantile(Regressor):
    l1_ratio: ClassVar[float] = 1.0
    _: KW_ONLY
    quantile: float = 0.5

    def _loss(self, task: Task) -> Loss:
        return Loss("quantile", real("quantile", self.quantile))


@dataclass(repr=False, eq=False)
class QuantileRegressor(_Quantile, AtOneStrength):
    """Minimizes ``mean(max(q r, (q - 1) r)) + alpha |w|_1``, for the residuals r and quantile q.

    The other parameters and the attributes are those of `Lasso`.
    """

    _: KW_ONLY
    alpha: float = 1.0
    solver_options: dict[str, Any] | None = None


@dataclass(repr=False, eq=False)
class QuantileRegressorCV(_Quantile, ScoredCV):
    """`QuantileRegressor` with the least cross-validated pinball loss, or the best `scoring`."""
