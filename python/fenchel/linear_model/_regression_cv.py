"""Penalized least squares at a strength chosen by cross-validation."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import Vector
from fenchel.linear_model._data import as_matrix, as_vector
from fenchel.linear_model._path import alpha_grid, candidates, is_count
from fenchel.linear_model._regression import Regressor
from fenchel.linear_model._request import Dataset, check_length, sample_weights, single_target
from fenchel.linear_model._validation import CrossValidated, every_fit

Self = TypeVar("Self", bound="_LeastSquaresCV")


@dataclass(repr=False, eq=False)
class _LeastSquaresCV(Regressor, CrossValidated):
    path: ClassVar[Any]
    _: KW_ONLY
    eps: float = 1e-3
    alphas: ArrayLike | None = 100
    n_alphas: int | str = "deprecated"
    precompute: Any = "auto"
    selection: str = "cyclic"
    alpha_: float = field(init=False)
    alphas_: Vector = field(init=False)
    l1_ratio_: float = field(init=False)
    mse_path_: Vector = field(init=False)

    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Fits a path on each fold, then all rows at the chosen strength. `groups` go to `cv`."""
        x, y = as_matrix(X), as_vector("y", single_target(y))
        check_length("y", y, x.shape[0])
        data = Dataset(x, y, sample_weights(sample_weight, x.shape[0]))
        options = self._options()
        folds = self._folds(X, y, groups)

        ratios = as_vector("l1_ratio", self.l1_ratio).tolist()
        grids = [alpha_grid(self.alphas, self.n_alphas, self.eps, r, data, options) for r in ratios]
        tried = [objective for path in map(candidates, grids, ratios) for objective in path]
        result = _native.cross_validate(tried, data, options, folds, "deviance", self.rule)

        fits = every_fit(result)
        self._record(X, x, fits)
        self._keep(result.fit, x)
        self.alpha_ = tried[result.selected].strength
        self.l1_ratio_ = tried[result.selected].l1_ratio
        self.alphas_ = np.array(grids) if len(grids) > 1 and is_count(self.alphas) else grids[0]
        self.mse_path_ = np.reshape(result.errors, (len(ratios), -1, len(folds))).squeeze()
        self.cv_predictions_ = result.predictions
        self._warn_unless_converged(fits)
        return self


@dataclass(repr=False, eq=False)
class LassoCV(_LeastSquaresCV):
    """`Lasso` at the alpha with the least cross-validated mean squared error.

    With ``rule="one-standard-error"`` it takes the largest alpha whose error is within one
    standard error of the least. `cv_predictions_` holds each row's out-of-fold prediction.
    """

    l1_ratio: ClassVar[float] = 1.0


@dataclass(repr=False, eq=False)
class ElasticNetCV(_LeastSquaresCV):
    """`ElasticNet` with alpha, and `l1_ratio` if that is a list, chosen as in `LassoCV`."""

    _: KW_ONLY
    l1_ratio: ArrayLike = 0.5
