"""Logistic regression at a strength chosen by cross-validation."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import get_scorer

from fenchel import _native
from fenchel._arrays import Indices, Matrix, Vector
from fenchel._native import Fit
from fenchel._parameters import flag, integer, is_integer
from fenchel.linear_model._base import coefficients
from fenchel.linear_model._classifier import Classifier, fixed_l1_ratio
from fenchel.linear_model._data import as_matrix, as_vector, take_rows
from fenchel.linear_model._logistic import LogisticRegression
from fenchel.linear_model._request import Dataset, Objective, sample_weights
from fenchel.linear_model._validation import CrossValidated, every_fit

# Scores that the extension computes without copying the folds: its error, and the way back.
_NATIVE_SCORES = {
    "accuracy": ("misclassification", lambda error: 1 - error),
    "neg_log_loss": ("deviance", lambda error: -error / 2),
}


@dataclass(repr=False, eq=False)
class LogisticRegressionCV(Classifier, CrossValidated):
    """`LogisticRegression` at the C and `l1_ratio` with the best cross-validated `scoring`.

    With ``rule="one-standard-error"`` it takes the smallest C whose score is within one standard
    error of the best. `cv_predictions_` holds each row's out-of-fold `decision_function`.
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

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> "LogisticRegressionCV":
        """Fits a path on each fold, then all rows at the chosen strength. `groups` go to `cv`."""
        refit = flag("refit", self.refit)
        if not refit and self.rule != "best":
            raise ValueError("rule: with refit=False each fold takes its own best C")
        x = as_matrix(X)
        weights = sample_weights(sample_weight, x.shape[0])
        data, classes = self._dataset(x, y, weights)
        folds = self._folds(X, classes.take(data.y > 0), groups)
        scoring, score_of = self._fold_scoring(data._replace(weights=weights), classes, folds)

        Cs, ratios = self._Cs(), self._l1_ratios()
        increasing = np.argsort(Cs)
        tried = [Objective("logistic", "inverse", C, r) for r in ratios for C in Cs[increasing]]
        result = _native.cross_validate(tried, data, self._options(), folds, scoring, self.rule)

        fits = every_fit(result)
        self._record(X, x, fits)
        self._keep(result.fit, x, classes)
        self.Cs_, self.l1_ratios_, self.cv_predictions_ = Cs, ratios, result.predictions
        self._keep_folds(fits[1:], x, score_of(np.transpose(result.errors)), increasing)
        if refit:
            self.C_, self.l1_ratio_ = map(float, tried[result.selected][2:])
        else:
            self._average_best_of_folds()
        if self.use_legacy_attributes:
            self._use_legacy_shapes()
        self._warn_unless_converged(fits)
        return self

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The score that `scoring` names."""
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        return float(get_scorer(self._scoring())(self, X, y, **weights))

    def _Cs(self) -> Vector:
        if is_integer(self.Cs):
            return np.logspace(-4, 4, integer("Cs", self.Cs, least=1, most=10**6))
        return as_vector("Cs", self.Cs).copy()

    def _l1_ratios(self) -> Vector:
        fixed = fixed_l1_ratio(self.penalty)
        if fixed is None and not _is_unset(self.l1_ratios):
            return as_vector("l1_ratios", self.l1_ratios).copy()
        if self.penalty in ("elasticnet", None):
            raise ValueError(f"penalty: {self.penalty!r} leaves no l1_ratios to try")
        return np.array([fixed or 0.0])

    def _scoring(self) -> Any:
        return "accuracy" if _is_unset(self.scoring) else self.scoring

    def _fold_scoring(
        self, data: Dataset, classes: NDArray[Any], folds: list[tuple[Indices, Indices]]
    ) -> tuple[Any, Any]:
        """The error for the extension to minimize, and the function from errors to scores."""
        scoring = self._scoring()
        # Class weights shape the fit but not the score, so they need the general route.
        if isinstance(scoring, str) and scoring in _NATIVE_SCORES and self.class_weight is None:
            return _NATIVE_SCORES[scoring]
        scorer = get_scorer(scoring)

        def error(fold: int, fit: Fit) -> float:
            test = folds[fold][1]
            model = LogisticRegression()
            model._keep(fit, data.x, classes)
            labels = classes.take(data.y[test] > 0)
            weights = {} if data.weights is None else {"sample_weight": data.weights[test]}
            return -float(scorer(model, take_rows(data.x, test), labels, **weights))

        return error, np.negative

    def _keep_folds(self, fits: list[Fit], x: Matrix, scores: Vector, tried_order: Any) -> None:
        """Sets the attributes that are indexed by fold, l1_ratio and C."""

        def table(values: Any, *rest: int) -> NDArray[Any]:
            shape = (-1, len(self.l1_ratios_), len(self.Cs_), *rest)
            return np.reshape(values, shape)[:, :, np.argsort(tried_order)]

        paths = coefficients(fits, x)
        if self.fit_intercept:
            paths = np.column_stack([paths, np.array([fit.intercept for fit in fits], paths.dtype)])
        self.coefs_paths_ = table(paths, 1, paths.shape[1])
        self.scores_ = table(scores)
        self.n_iter_ = table([fit.iterations for fit in fits])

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
        self.dual_gap_ = None  # an average of fits solves no one problem

    def _use_legacy_shapes(self) -> None:
        def by_C_first(table: NDArray[Any]) -> NDArray[Any]:
            return table[:, 0] if _is_unset(self.l1_ratios) else table.swapaxes(1, 2)

        self.scores_ = {self.classes_[1]: by_C_first(self.scores_)}
        self.coefs_paths_ = {self.classes_[1]: by_C_first(self.coefs_paths_[:, :, :, 0])}
        self.n_iter_ = by_C_first(self.n_iter_)[None]
        self.C_, self.l1_ratio_ = np.array([self.C_]), np.array([self.l1_ratio_])


def _is_unset(parameter: Any) -> bool:
    """scikit-learn spells the default of a parameter that is about to change "warn"."""
    return parameter is None or (isinstance(parameter, str) and parameter == "warn")
