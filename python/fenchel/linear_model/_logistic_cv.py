"""Logistic regression at a strength chosen by cross-validation."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import get_scorer

from fenchel._arrays import Vector
from fenchel._parameters import flag, integer, is_integer
from fenchel.linear_model._data import as_vector, some_values
from fenchel.linear_model._fits import coefficients
from fenchel.linear_model._logistic import Logistic, LogisticRegression, fixed_l1_ratio
from fenchel.linear_model._problem import MOST_STRENGTHS, Problem
from fenchel.linear_model._task import Task
from fenchel.linear_model._validation import CrossValidated, Search


@dataclass(repr=False, eq=False)
class LogisticRegressionCV(Logistic, CrossValidated):
    """`LogisticRegression` at the C and `l1_ratio` with the best cross-validated `scoring`.

    With ``rule="one-standard-error"`` it takes the smallest C whose score is within one standard
    error of the best. `cv_predictions_` holds each row's out-of-fold `decision_function`.
    `penalty` is as in `LogisticRegression`.
    """

    _: KW_ONLY
    Cs: ArrayLike = 10
    l1_ratios: ArrayLike | None = None
    penalty: str = "deprecated"
    scoring: Any = None
    refit: bool = True
    use_legacy_attributes: bool = True
    C_: Any = field(init=False)
    Cs_: Vector = field(init=False)
    l1_ratio_: Any = field(init=False)
    l1_ratios_: Vector = field(init=False)
    scores_: Any = field(init=False)
    coefs_paths_: Any = field(init=False)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The score that `scoring` names."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(get_scorer(self._scoring())(self, X, y, **weights))

    def _Cs(self) -> Vector:
        if is_integer(self.Cs):
            return np.logspace(-4, 4, integer("Cs", self.Cs, least=1, most=MOST_STRENGTHS))
        return as_vector("Cs", self.Cs).copy()

    def _l1_ratios(self) -> Vector:
        fixed = fixed_l1_ratio(self.penalty)
        if fixed is None and not _is_unset(self.l1_ratios):
            return some_values("l1_ratios", self.l1_ratios).copy()
        if self.penalty in ("elasticnet", None):
            raise ValueError(f"penalty: {self.penalty!r} leaves no l1_ratios to try")
        return np.array([fixed or 0.0])

    def _scoring(self) -> Any:
        return "accuracy" if _is_unset(self.scoring) else self.scoring

    def _unfitted(self) -> LogisticRegression:
        return LogisticRegression()  # whose `score` does not call the scorer back

    def _grid(self, problem: Problem) -> Vector:
        return problem.grid("Cs", self._Cs(), eps=None)

    def _fit(self, X: Any, task: Task, groups: Any) -> "LogisticRegressionCV":
        if not flag("refit", self.refit) and self.rule != "best":
            raise ValueError("rule: with refit=False each fold takes its own best C")
        return super()._fit(X, task, groups)

    def _keep_search(self, search: Search) -> None:
        self.Cs_, self.l1_ratios_ = self._Cs(), self._l1_ratios()
        self._keep_folds(search)
        if self.refit:
            self.C_, self.l1_ratio_ = search.strength, search.problem.penalty.l1_ratio
        else:
            self._average_best_of_folds()
        if self.use_legacy_attributes:
            self._use_legacy_shapes()

    def _keep_folds(self, search: Search) -> None:
        """Sets the attributes that are indexed by fold, l1_ratio and C."""
        as_given = np.argsort(np.argsort(self.Cs_))

        def table(values: NDArray[Any]) -> NDArray[Any]:
            return values.reshape(-1, *search.strengths.shape, *values.shape[1:])[:, :, as_given]

        fits = [fit for fold in search.fold_fits for fit in fold]
        paths, intercepts = coefficients(fits, search.problem.task)
        if self.fit_intercept:
            paths = np.concatenate([paths, intercepts[..., None]], axis=-1)
        self.coefs_paths_ = table(paths)
        self.scores_ = np.moveaxis(search.scores, -1, 0)[:, :, as_given]
        self.n_iter_ = table(np.array([fit.iterations for fit in fits]))

    def _average_best_of_folds(self) -> None:
        folds = np.arange(len(self.scores_))
        # Ties go to the first C, then to the first l1_ratio, as in scikit-learn.
        best = self.scores_.swapaxes(1, 2).reshape(len(folds), -1).argmax(axis=1)
        C, ratio = np.divmod(best, len(self.l1_ratios_))
        mean = self.coefs_paths_[folds, ratio, C].mean(axis=0)
        self.coef_ = mean[:, : self.n_features_in_]
        if self.fit_intercept:
            self.intercept_ = mean[:, -1]
        self.C_, self.l1_ratio_ = float(self.Cs_[C].mean()), float(self.l1_ratios_[ratio].mean())
        self.dual_gap_ = self.residual_ = None  # an average of fits solves no one problem

    def _use_legacy_shapes(self) -> None:
        def by_C_first(table: NDArray[Any]) -> NDArray[Any]:
            return table[:, 0] if _is_unset(self.l1_ratios) else table.swapaxes(1, 2)

        labels = self.classes_[-len(self.coef_) :]  # of two classes, only the second has a row
        paths = np.moveaxis(self.coefs_paths_, 3, 0)
        self.scores_ = {label: by_C_first(self.scores_) for label in labels}
        self.coefs_paths_ = dict(zip(labels, map(by_C_first, paths), strict=True))
        self.n_iter_ = by_C_first(self.n_iter_)[None]
        self.C_ = np.full(len(labels), self.C_)
        self.l1_ratio_ = np.full(len(labels), self.l1_ratio_)


def _is_unset(parameter: Any) -> bool:
    """scikit-learn spells the default of a parameter that is about to change "warn"."""
    return parameter is None or (isinstance(parameter, str) and parameter == "warn")
