"""Least squares on several targets that share their features."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

from numpy.typing import ArrayLike
from sklearn.utils import Tags

from fenchel._arrays import Floats, Matrix, Vector
from fenchel._native import Fit
from fenchel.linear_model._one_strength import AtOneStrength
from fenchel.linear_model._problem import Problem
from fenchel.linear_model._regression import LeastSquares
from fenchel.linear_model._regression_cv import LeastSquaresCV
from fenchel.linear_model._request import Penalty
from fenchel.linear_model._task import Task, any_targets


@dataclass(repr=False, eq=False)
class _MultiTask(LeastSquares):
    path: ClassVar[Any]
    _: KW_ONLY
    selection: str = "cyclic"
    eps_: float = field(init=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output, tags.target_tags.single_output = True, False
        return tags

    def predict(self, X: Any) -> Floats:
        """XW + b, with a column for each target."""
        predictions = self._linear_predictor(X)
        return predictions.reshape(len(predictions), -1)

    def _targets(self, x: Matrix, y: Any, weights: Vector | None) -> Task:
        task = any_targets(x, y, weights)
        if not task.shape:
            single = type(self).__name__.removeprefix("MultiTask")
            raise ValueError(f"y: must have a column for each target. For a vector, use {single}")
        return task

    def _penalty(self, task: Task, l1_ratio: float) -> Penalty:
        return Penalty("elastic-net" if task.shape == (1,) else "multi-task", l1_ratio)

    def _keep(self, fit: Fit, problem: Problem) -> None:
        super()._keep(fit, problem)
        self.eps_ = problem.options.tol * fit.objective


@dataclass(repr=False, eq=False)
class MultiTaskLasso(_MultiTask, AtOneStrength):
    """Minimizes ``|Y - XW - b|^2 / 2n + alpha sum_j |W_j|``, where W_j is feature j's coefficients.

    So a feature is used for every target or for none. `coef_` has a row for each target. The other
    parameters and the attributes are those of `Lasso`.
    """

    l1_ratio: ClassVar[float] = 1.0
    alpha: float = 1.0


@dataclass(repr=False, eq=False)
class MultiTaskElasticNet(_MultiTask, AtOneStrength):
    """`MultiTaskLasso` with ``alpha (l1_ratio sum_j |W_j| + (1 - l1_ratio) |W|^2 / 2)``."""

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.5


@dataclass(repr=False, eq=False)
class MultiTaskLassoCV(_MultiTask, LeastSquaresCV):
    """`MultiTaskLasso` with alpha chosen as in `LassoCV`."""

    l1_ratio: ClassVar[float] = 1.0


@dataclass(repr=False, eq=False)
class MultiTaskElasticNetCV(_MultiTask, LeastSquaresCV):
    """`MultiTaskElasticNet` with alpha and `l1_ratio` chosen as in `ElasticNetCV`."""

    _: KW_ONLY
    l1_ratio: ArrayLike = 0.5
