"""What every linear model shares: its solver settings, its reporting and its linear predictor."""

import sys
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from fenchel import _native
from fenchel._arrays import Floats, Matrix, Vector
from fenchel._native import Fit
from fenchel._parameters import flag, integer, real, seed, threads
from fenchel.linear_model._data import as_doubles, as_matrix, as_vector, is_unlabelled
from fenchel.linear_model._request import Options

# These are accepted and mean "auto".
_SKLEARN_SOLVERS = {
    *("cholesky", "lsqr", "sparse_cg", "svd"),
    *("lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"),
}


class Fitted:
    """The attributes that `fit` sets on every model. Their shapes follow scikit-learn's."""

    coef_: Floats
    intercept_: Any
    dual_gap_: Any
    status_: str
    solver_: str
    n_iter_: Any
    n_features_in_: int


# Estimators are dataclasses, so that each parameter is declared once and inherited.
@dataclass(repr=False, eq=False)
class LinearModel(Fitted, BaseEstimator):
    _: KW_ONLY
    fit_intercept: bool = True
    standardize: bool = False
    positive: bool = False
    penalty_weights: ArrayLike | None = None
    solver: str = "auto"
    tol: float = 1e-6
    max_iter: int | None = None
    time_limit: float | None = None
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _options(self, start: tuple[Vector, float] | None = None) -> Options:
        weights, solver = self.penalty_weights, str(self.solver)
        return Options(
            flag("fit_intercept", self.fit_intercept),
            flag("standardize", self.standardize),
            flag("positive", self.positive),
            None if weights is None else as_vector("penalty_weights", weights),
            start,
            "auto" if solver in _SKLEARN_SOLVERS else solver,
            real("tol", self.tol),
            None if self.max_iter is None else integer("max_iter", self.max_iter),
            None if self.time_limit is None else real("time_limit", self.time_limit),
            threads(self.n_jobs),
            seed(self.random_state),
        )

    def _predictors(self) -> list[tuple[Vector, float]]:
        """The fitted coefficients and intercept of each target."""
        coef: Any = self.coef_
        coef = as_doubles("coef_", coef.toarray() if sp.issparse(coef) else coef)
        rows = coef.reshape(-1, coef.shape[-1])
        return list(zip(rows, np.full(len(rows), self.intercept_).tolist(), strict=True))

    def _starts(self, warm_start: Any, targets: int, x: Matrix) -> Sequence[Any]:
        """Where each target's fit starts."""
        if not (flag("warm_start", warm_start) and hasattr(self, "coef_")):
            return [None] * targets
        starts = self._predictors()
        if (len(starts), len(starts[0][0])) != (targets, x.shape[1]):
            raise ValueError(
                f"warm_start: coef_ has the shape {self.coef_.shape}, "
                f"but the data have {targets} target(s) and {x.shape[1]} features"
            )
        return starts

    def _record(self, X: Any, x: Matrix, fits: Sequence[Fit]) -> None:
        """Called once the solver has returned, so that a failed fit leaves the last one intact."""
        if is_unlabelled(X):
            self.n_features_in_ = x.shape[1]
            self.__dict__.pop("feature_names_in_", None)
        else:
            validate_data(self, X, skip_check_array=True)
        self.status_ = next((fit.status for fit in fits if fit.status != "converged"), "converged")
        self.solver_ = fits[0].method

    def _warn_unless_converged(self, fits: Sequence[Fit]) -> None:
        # With tol=0, running out of iterations is what was asked for.
        expected = ("converged", "max_iter") if self.tol == 0 else ("converged",)
        short = [fit for fit in fits if fit.status not in expected]
        if short:
            which = "The fit" if len(fits) == 1 else f"{len(short)} of {len(fits)} fits"
            message = f"{which} did not converge: {short[0].message}"
            warnings.warn(message, ConvergenceWarning, stacklevel=_callers_level())

    def _linear_predictor(self, X: Any) -> Floats:
        """Xw + b, with a column for each target if there are several."""
        if not hasattr(self, "coef_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call `fit` first")
        x = as_matrix(X)
        is_as_fitted = is_unlabelled(X) and not hasattr(self, "feature_names_in_")
        if not (is_as_fitted and x.shape[1] == getattr(self, "n_features_in_", None)):
            validate_data(self, X, reset=False, skip_check_array=True)
        columns = [_native.predict(x, *predictor) for predictor in self._predictors()]
        scores = columns[0] if len(columns) == 1 else np.column_stack(columns)
        is_single = x.dtype == getattr(self.coef_, "dtype", None) == np.float32
        return scores.astype(np.float32) if is_single else scores


def _precision(fits: Sequence[Fit], x: Matrix) -> "np.dtype[Any]":
    """That of the data, unless a fit needed more digits to meet its tolerance."""
    if x.dtype == np.float32:
        values = np.concatenate([np.append(fit.values, fit.intercept) for fit in fits])
        with np.errstate(over="ignore"):
            if np.array_equal(values.astype(np.float32), values):
                return np.dtype(np.float32)
    return np.dtype(np.float64)


def coefficients(fits: Sequence[Fit], x: Matrix) -> Floats:
    """A dense row for each fit."""
    dense = np.zeros((len(fits), x.shape[1]), _precision(fits, x))
    for row, fit in enumerate(fits):
        dense[row][fit.indices] = fit.values
    return dense


def _callers_level() -> int:
    """The `stacklevel` that points a warning at the first line outside this package."""
    level = 1
    while sys._getframe(level).f_globals.get("__package__") == __package__:
        level += 1
    return level
