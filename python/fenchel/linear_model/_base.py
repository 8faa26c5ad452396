"""What every linear model shares: its solver settings, its reporting and its linear predictor."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from fenchel import _frames, _native
from fenchel._arrays import Compressed, Floats, Matrix, Vector
from fenchel._native import Fit
from fenchel._parameters import FilePath, flag, integer, real, required_path, seed, threads
from fenchel._warnings import warn
from fenchel.linear_model._data import as_doubles, as_matrix, as_vector, is_unlabelled
from fenchel.linear_model._fits import coefficients
from fenchel.linear_model._origin import Origin
from fenchel.linear_model._problem import Problem
from fenchel.linear_model._request import Loss, Objective, Options, Penalty, Predictor, Scale
from fenchel.linear_model._shards import align
from fenchel.linear_model._site import Site
from fenchel.linear_model._task import Task, one_target, per_row

# These are accepted and mean "auto".
_SKLEARN_SOLVERS = {
    *("cholesky", "lsqr", "sparse_cg", "svd"),
    *("lbfgs", "liblinear", "newton-cg", "newton-cholesky"),
    *("highs", "highs-ds", "highs-ipm", "interior-point", "revised simplex"),
}


class Fitted:
    """The attributes that `fit` sets. Their shapes follow scikit-learn's."""

    coef_: Floats
    intercept_: Any
    dual_gap_: Any
    residual_: Any
    status_: str
    solver_: str
    n_iter_: Any
    rounds_: int
    bytes_sent_: int
    n_features_in_: int
    classes_: NDArray[Any]
    _origin: Origin


# Estimators are dataclasses, so that each parameter is declared once and inherited.
@dataclass(repr=False, eq=False)
class LinearModel(Fitted, BaseEstimator, ABC):
    """A model says what its targets, loss and penalty are. `AtOneStrength` fits it, and
    `CrossValidated` chooses its strength."""

    _scale: ClassVar[Scale] = "per-sample"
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

    def save(self, path: FilePath, *, feature_names: Sequence[str] | None = None) -> None:
        """Writes the fitted model to the JSON file `path`, for `load`, `fenchel predict` and Rust.

        `feature_names` are what a table's columns must be called: by default `feature_names_in_`.
        With neither, columns go by position or, if the data were sparse, by LIBSVM index from 1.
        """
        self._require("_origin")
        names = getattr(self, "feature_names_in_", None) if feature_names is None else feature_names
        self._origin.to_model(self, self._predictors(), names).save(required_path("path", path))

    def _require(self, attribute: str) -> None:
        if not hasattr(self, attribute):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet: call `fit` first")

    def _targets(self, x: Matrix, y: Any, weights: Vector | None) -> Task:
        return one_target(x, y, weights)

    @abstractmethod
    def _loss(self, task: Task) -> Loss: ...

    def _penalty(self, task: Task, l1_ratio: float) -> Penalty:
        return Penalty("elastic-net", l1_ratio)

    def _task(self, X: Any, y: Any, sample_weight: Any, site: Site) -> Task:
        names = () if type(y) is np.ndarray else _frames.names(y)
        if site.comm is None:
            x = as_matrix(X)
            weights = per_row("sample_weight", sample_weight, x.shape[0])
        else:
            x, y, weights = align(site, self, X, y, sample_weight)
        return self._targets(x, y, weights)._replace(site=site, target_names=names)

    def _pose(self, task: Task, l1_ratio: float) -> Problem:
        loss, penalty = self._loss(task), self._penalty(task, l1_ratio)
        return Problem(task, loss, penalty, self._scale, self._options(task.site))

    def _options(self, site: Site) -> Options:
        weights, solver = self.penalty_weights, str(self.solver)
        return Options(
            flag("fit_intercept", self.fit_intercept),
            flag("standardize", self.standardize),
            flag("positive", self.positive),
            None if weights is None else as_vector("penalty_weights", weights),
            None,
            "auto" if solver in _SKLEARN_SOLVERS else solver,
            real("tol", self.tol),
            None if self.max_iter is None else integer("max_iter", self.max_iter),
            None if self.time_limit is None else real("time_limit", self.time_limit),
            threads(self.n_jobs),
            seed(self.random_state),
            site.link,
            site.checkpoint,
        )

    def _outputs(self) -> tuple[Vector, list[float]]:
        """A row of fitted coefficients for each output, and their intercepts."""
        coef: Any = self.coef_
        coef = as_doubles("coef_", coef.toarray() if sp.issparse(coef) else coef)
        rows = coef.reshape(-1, coef.shape[-1])
        return rows, np.full(len(rows), self.intercept_).tolist()

    def _predictors(self) -> list[Predictor]:
        return list(zip(*self._outputs(), strict=True))

    def _keep(self, fit: Fit, problem: Problem) -> None:
        coefs, intercepts = coefficients([fit], problem.task)
        self.coef_, self.intercept_ = coefs[0], intercepts[0]
        self.dual_gap_, self.residual_ = problem.gap(fit), fit.residual
        self.n_iter_ = fit.iterations
        if problem.task.classes is not None:
            self.classes_ = problem.task.classes

    def _record(self, X: Any, task: Task, fits: Sequence[Fit], solved: Sequence[Objective]) -> None:
        """Called once the solver has returned, so that a failed fit leaves the last one intact.

        The first of `fits` are the model's own, and belong to the objectives `solved`.
        """
        self.rounds_, self.bytes_sent_ = task.site.close()
        own = zip(solved, fits, strict=False)
        fields = [_native.Model.describe(*pair, bool(self.standardize)) for pair in own]
        if is_unlabelled(X) or not task.rows:
            self.n_features_in_ = task.columns
            self.__dict__.pop("feature_names_in_", None)
        else:
            validate_data(self, X, skip_check_array=True)
        self.status_ = next((fit.status for fit in fits if fit.status != "converged"), "converged")
        self.solver_ = fits[0].method
        is_sparse = isinstance(task.data.x, Compressed)
        self._origin = Origin(fields, is_sparse, task.target_names, task.offset_name)

    def _warn_unless_converged(self, fits: Sequence[Fit]) -> None:
        # With tol=0, running out of iterations is what was asked for.
        expected = ("converged", "max_iter") if self.tol == 0 else ("converged",)
        short = [fit for fit in fits if fit.status not in expected]
        if short:
            which = "The fit" if len(fits) == 1 else f"{len(short)} of {len(fits)} fits"
            message = f"{which} did not converge: {short[0].message}"
            warn(message)

    def _linear_predictor(self, X: Any, offset: Any = None) -> Floats:
        """Xw + b + offset, with a column for each output if there are several."""
        self._require("coef_")
        if has_names := not is_unlabelled(X) and _frames.is_frame(X):
            validate_data(self, X, reset=False, skip_check_array=True)  # names before values
        x = as_matrix(X)
        is_as_fitted = is_unlabelled(X) and not hasattr(self, "feature_names_in_")
        if not (
            has_names or (is_as_fitted and x.shape[1] == getattr(self, "n_features_in_", None))
        ):
            validate_data(self, X, reset=False, skip_check_array=True)
        rows, intercepts = self._outputs()
        scores = _native.predict(x, rows.T.ravel(), intercepts).reshape(x.shape[0], len(rows))
        offsets = per_row("offset", offset, x.shape[0])
        if offsets is not None:
            if not np.isfinite(offsets).all():
                raise ValueError("offset: must be finite")
            scores += offsets[:, None]
        scores = scores[:, 0] if len(rows) == 1 else scores
        is_single = x.dtype == getattr(self.coef_, "dtype", None) == np.float32
        return scores.astype(np.float32) if is_single else scores
