"""Penalized least squares at a given strength."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from fenchel import _native
from fenchel._arrays import Floats, Matrix, Vector
from fenchel._parameters import real
from fenchel.linear_model._base import LinearModel
from fenchel.linear_model._data import as_vector
from fenchel.linear_model._fits import coefficients
from fenchel.linear_model._one_strength import AtOneStrength
from fenchel.linear_model._problem import Problem
from fenchel.linear_model._request import Loss
from fenchel.linear_model._site import File, running
from fenchel.linear_model._task import Task, any_targets

Self = TypeVar("Self", bound="_EachTarget")

_SQUARED = Loss("squared")


class Regressor(RegressorMixin, LinearModel):
    def predict(self, X: Any) -> Floats:
        """Xw + b."""
        return self._linear_predictor(X)

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a CSR matrix."""
        return sp.csr_matrix(self.coef_)


@dataclass(repr=False, eq=False)
class LeastSquares(Regressor):
    _: KW_ONLY
    copy_X: bool = True

    def _loss(self, task: Task) -> Loss:
        return _SQUARED


@dataclass(repr=False, eq=False)
class _EachTarget(MultiOutputMixin, LeastSquares, AtOneStrength):
    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
        *,
        comm: object = None,
        checkpoint: File = None,
    ) -> Self:
        """Fits each column of y on its own. Input is checked whatever `check_input` says.

        With `comm`, from `fenchel.distributed` or mpi4py, each rank passes its own rows and gets
        the fit of all of them. With `checkpoint`, the fit saves its progress in that file, and
        continues from it if it exists.
        """
        with running(comm, checkpoint) as site:
            return self._fit(X, self._task(X, y, sample_weight, site))

    def _fit(self: Self, X: Any, task: Task) -> Self:
        problem = self._pose(task._replace(shape=()) if task.shape else task, self._l1_ratio())
        if not task.shape:
            return self._solve(X, problem)

        models = [*map(problem.at, self._strengths(*task.shape))]
        fits = _native.fit_each(
            models, task.data, problem.options._replace(start=self._start(task))
        )
        coefs, intercepts = coefficients(fits, problem.task)
        self._record(X, task, fits, models)
        if len(fits) == 1:
            self._keep(fits[0], problem)
        else:
            self.coef_ = coefs
            self.dual_gap_ = np.array([fit.gap for fit in fits])
            self.residual_ = np.array([fit.residual for fit in fits])
            self.n_iter_ = [fit.iterations for fit in fits]
        self.intercept_ = intercepts if self.fit_intercept else 0.0
        self._warn_unless_converged(fits)
        return self

    def _targets(self, x: Matrix, y: Any, weights: Vector | None) -> Task:
        return any_targets(x, y, weights)

    def _pose(self, task: Task, l1_ratio: float) -> Problem:
        if task.shape:
            raise ValueError(f"y: this path takes one target, not the shape {task.y.shape}")
        return super()._pose(task, l1_ratio)

    def _strengths(self, targets: int) -> list[float]:
        return [self._strength()] * targets


@dataclass(repr=False, eq=False)
class _Sparse(_EachTarget):
    path: ClassVar[Any]
    alpha: float = 1.0
    _: KW_ONLY
    precompute: Any = False
    selection: str = "cyclic"


@dataclass(repr=False, eq=False)
class Lasso(_Sparse):
    """Minimizes ``|y - Xw - b|^2 / 2n + alpha |w|_1``, to a relative duality gap of `tol`.

    It takes scikit-learn's parameters, and `standardize`, `penalty_weights`, `solver`,
    `time_limit` and `n_jobs`. After `fit`, `dual_gap_` bounds the distance to the optimal
    objective, and `status_` says why the solver stopped.
    """

    l1_ratio: ClassVar[float] = 1.0


@dataclass(repr=False, eq=False)
class ElasticNet(_Sparse):
    """Minimizes ``|y - Xw - b|^2 / 2n + alpha (l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2)``.

    The other parameters and the attributes are those of `Lasso`.
    """

    _: KW_ONLY
    l1_ratio: float = 0.5


@dataclass(repr=False, eq=False)
class Ridge(_EachTarget):
    """Minimizes ``|y - Xw - b|^2 + alpha |w|^2``, and `dual_gap_` is of that objective.

    `alpha` may hold a value for each target. The other parameters are those of `Lasso`.
    """

    _scale = "summed"
    l1_ratio: ClassVar[float] = 0.0
    alpha: ArrayLike = 1.0

    def _strength(self) -> float:
        return self._strengths(1)[0]

    def _strengths(self, targets: int) -> list[float]:
        is_number = np.isscalar(self.alpha)
        alphas = [real("alpha", self.alpha)] if is_number else as_vector("alpha", self.alpha)
        if len(alphas) not in (1, targets):
            raise ValueError(f"alpha: has {len(alphas)} values, but y has {targets} target(s)")
        return list(alphas) * (targets // len(alphas))
