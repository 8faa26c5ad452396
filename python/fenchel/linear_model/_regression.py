"""Penalized least squares at a given strength."""

import time
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from fenchel import _native
from fenchel._arrays import Floats, Matrix
from fenchel._native import Fit
from fenchel._parameters import real
from fenchel.linear_model._base import LinearModel, coefficients
from fenchel.linear_model._data import as_doubles, as_matrix, as_vector
from fenchel.linear_model._request import Dataset, Objective, require_target, sample_weights

Self = TypeVar("Self", bound="_LeastSquares")


@dataclass(repr=False, eq=False)
class Regressor(RegressorMixin, LinearModel):
    _: KW_ONLY
    copy_X: bool = True

    def predict(self, X: Any) -> Floats:
        """Xw + b."""
        return self._linear_predictor(X)

    @property
    def sparse_coef_(self) -> Any:
        """`coef_` as a CSR matrix."""
        return sp.csr_matrix(self.coef_)

    def _keep(self, fit: Fit, x: Matrix) -> None:
        self.coef_ = coefficients([fit], x)[0]
        self.intercept_ = self.coef_.dtype.type(fit.intercept)
        self.dual_gap_ = fit.gap
        self.n_iter_ = fit.iterations


@dataclass(repr=False, eq=False)
class _LeastSquares(MultiOutputMixin, Regressor, ABC):
    _: KW_ONLY
    warm_start: bool = False

    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        check_input: bool = True,
    ) -> Self:
        """Fits each column of y on its own. Input is checked whatever `check_input` says."""
        x, y = as_matrix(X), as_doubles("y", require_target(y))
        if y.ndim > 2 or y.shape[1:] == (0,):
            raise ValueError(f"y: must be a vector or have a column for each target, not {y.shape}")
        targets = [y] if y.ndim == 1 else list(np.ascontiguousarray(y.T))
        weights = sample_weights(sample_weight, x.shape[0])
        objectives = self._objectives(len(targets))
        starts = self._starts(self.warm_start, len(targets), x)

        fits: list[Fit] = []
        began = time.monotonic()
        for target, objective, start in zip(targets, objectives, starts, strict=True):
            options = self._options(start)
            if fits and options.time_limit is not None:
                left = options.time_limit - (time.monotonic() - began)
                options = options._replace(time_limit=max(0.0, left))
            fits.append(_native.fit(objective, Dataset(x, target, weights), options))

        self._record(X, x, fits)
        if len(fits) == 1:
            self._keep(fits[0], x)
        else:
            self.coef_ = coefficients(fits, x)
            self.dual_gap_ = np.array([fit.gap for fit in fits])
            self.n_iter_ = [fit.iterations for fit in fits]
        if y.ndim == 2:
            intercepts = np.array([fit.intercept for fit in fits], self.coef_.dtype)
            self.intercept_ = intercepts if self.fit_intercept else 0.0
        self._warn_unless_converged(fits)
        return self

    @abstractmethod
    def _objectives(self, targets: int) -> list[Objective]:
        """What to minimize for each target."""


@dataclass(repr=False, eq=False)
class _Sparse(_LeastSquares):
    path: ClassVar[Any]
    alpha: float = 1.0
    _: KW_ONLY
    precompute: Any = False
    selection: str = "cyclic"

    def _objectives(self, targets: int) -> list[Objective]:
        alpha, l1_ratio = real("alpha", self.alpha), real("l1_ratio", self.l1_ratio)
        return [Objective("squared", "per-sample", alpha, l1_ratio)] * targets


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
class Ridge(_LeastSquares):
    """Minimizes ``|y - Xw - b|^2 + alpha |w|^2``, and `dual_gap_` is of that objective.

    `alpha` may hold a value for each target. The other parameters are those of `Lasso`.
    """

    alpha: ArrayLike = 1.0

    def _objectives(self, targets: int) -> list[Objective]:
        is_number = np.isscalar(self.alpha)
        alphas = [real("alpha", self.alpha)] if is_number else as_vector("alpha", self.alpha)
        if len(alphas) not in (1, targets):
            raise ValueError(f"alpha: has {len(alphas)} values, but y has {targets} target(s)")
        objectives = [Objective("squared", "summed", alpha, 0.0) for alpha in alphas]
        return objectives * (targets // len(alphas))
