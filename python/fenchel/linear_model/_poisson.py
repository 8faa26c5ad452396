"""Regression on counts."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import ArrayLike
from sklearn.metrics import d2_tweedie_score
from sklearn.utils import Tags

from fenchel._arrays import Floats
from fenchel.linear_model._fits import means
from fenchel.linear_model._one_strength import WithOffset
from fenchel.linear_model._regression import Regressor
from fenchel.linear_model._request import Loss
from fenchel.linear_model._task import Task
from fenchel.linear_model._validation import WithOffsetCV

POISSON = Loss("poisson")


class _Poisson(Regressor):
    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = True
        return tags

    def predict(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """The expected counts, exp(Xw + b + offset)."""
        return self._response(self._linear_predictor(X, offset))

    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """D², the share of the deviance about the mean count that the model explains."""
        return deviance_explained(y, self.predict(X, offset), sample_weight=sample_weight)

    def _loss(self, task: Task) -> Loss:
        return POISSON

    def _response(self, scores: Floats) -> Floats:
        return means(POISSON, scores)


@dataclass(repr=False, eq=False)
class PoissonRegressor(_Poisson, WithOffset):
    """Minimizes ``mean(deviance) / 2 + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2)``.

    The expected counts are ``exp(Xw + b + offset)``, so the offset is the logarithm of the
    exposure. The other parameters and the attributes are those of `Lasso`.
    """

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.0
    verbose: int = 0


@dataclass(repr=False, eq=False)
class PoissonRegressorCV(_Poisson, WithOffsetCV):
    """`PoissonRegressor` with the least cross-validated deviance, or the best `scoring`."""

    _: KW_ONLY
    l1_ratio: ArrayLike = 0.0


def deviance_explained(y: ArrayLike, expected: Floats, sample_weight: ArrayLike | None) -> float:
    return float(d2_tweedie_score(y, expected, sample_weight=sample_weight, power=1))
