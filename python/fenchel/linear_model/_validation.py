"""Chooses a model's strength by cross-validation."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer, log_loss, make_scorer
from sklearn.model_selection import KFold, StratifiedKFold, check_cv

from fenchel import _native
from fenchel._arrays import Floats, Indices, Vector
from fenchel._native import Fit
from fenchel._parameters import integer, is_integer, naming
from fenchel.linear_model._base import LinearModel
from fenchel.linear_model._data import some_values, take_rows
from fenchel.linear_model._problem import Problem, alphas_or_count
from fenchel.linear_model._shards import consecutive_folds
from fenchel.linear_model._site import File, running
from fenchel.linear_model._task import Task

Self = TypeVar("Self", bound="CrossValidated")
Folds = list[tuple[Indices, Indices]]
_MEANS = (
    "accuracy",
    "neg_mean_absolute_error",
    "neg_mean_absolute_percentage_error",
    "neg_mean_poisson_deviance",
    "neg_mean_squared_error",
    "neg_mean_squared_log_error",
)


@dataclass(frozen=True)
class Search:
    """What was tried on the folds. Arrays are indexed by l1_ratio, then strength, then fold."""

    strengths: Vector
    scores: Vector
    fold_fits: list[list[Fit]]  # by fold, then as tried
    problem: Problem  # at the chosen l1_ratio
    strength: float


@dataclass(repr=False, eq=False)
class CrossValidated(LinearModel):
    _: KW_ONLY
    cv: Any = None
    rule: Literal["best", "one-standard-error"] = "best"
    verbose: int = 0
    cv_predictions_: Floats = field(init=False)

    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        *,
        comm: object = None,
        checkpoint: File = None,
    ) -> Self:
        """Fits a path on each fold, then all rows at the chosen strength. `groups` go to `cv`.

        `comm` and `checkpoint` are as in `Lasso`. Among ranks, a number of folds, or an unshuffled
        `KFold` or `StratifiedKFold`, splits all rows in the order of the ranks. Any other `cv`
        splits each rank's rows on their own.
        """
        with running(comm, checkpoint) as site:
            return self._fit(X, self._task(X, y, sample_weight, site), groups)

    @abstractmethod
    def _grid(self, problem: Problem) -> Vector:
        """The strengths to try, strongest first."""

    @abstractmethod
    def _keep_search(self, search: Search) -> None: ...

    def _l1_ratios(self) -> Vector:
        return some_values("l1_ratio", self.l1_ratio)

    def _scoring(self) -> Any:
        """A scorer or its name, or None for minus the mean loss."""
        return None

    def _unfitted(self) -> LinearModel:
        """The model in which a scorer is handed a fold's fit."""
        return type(self)(**self.get_params(deep=False))

    def _response(self, scores: Floats) -> Floats:
        """`cv_predictions_`, from the held-out values of Xw + b."""
        return scores

    def _fit(self: Self, X: Any, task: Task, groups: Any) -> Self:
        problems = [self._pose(task, ratio) for ratio in self._l1_ratios().tolist()]
        folds = self._folds(X, task, groups)
        scoring, score_of = self._fold_scoring(problems[0], folds)
        grids = np.array([self._grid(problem) for problem in problems])
        tried = [each for path in map(Problem.along, problems, grids) for each in path]
        options = problems[0].options
        result = _native.cross_validate(tried, task.data, options, folds, scoring, self.rule)

        fold_fits, problem = result.fold_fits, problems[result.selected // grids.shape[1]]
        fits = [result.fit, *(fit for fold in fold_fits for fit in fold)]
        self._record(X, task, fits, [tried[result.selected]])
        self._keep(result.fit, problem)
        predictions = result.predictions.reshape(task.rows, len(result.fit.outputs))
        is_flat = task.y.ndim == predictions.shape[1] == 1
        self.cv_predictions_ = self._response(predictions[:, 0] if is_flat else predictions)
        scores = score_of(np.reshape(result.errors, (*grids.shape, len(folds))))
        strength = float(grids.flat[result.selected])
        self._keep_search(Search(grids, scores, fold_fits, problem, strength))
        self._warn_unless_converged(fits)
        return self

    def _folds(self, X: Any, task: Task, groups: Any) -> Folds:
        y, cv, every_row = task.y, self.cv, np.arange(task.rows, dtype=np.uintp)
        is_plain = type(cv) in (KFold, StratifiedKFold) and not cv.shuffle
        if task.site.comm is not None and (cv is None or is_integer(cv) or is_plain):
            by_class = task.classes is not None and type(cv) is not KFold
            count = None if cv is None else integer("cv", getattr(cv, "n_splits", cv), least=2)
            with naming("cv"):
                return consecutive_folds(
                    task.site, y if by_class else np.zeros(len(y), bool), count
                )
        if cv is None and task.classes is not None:
            # Stratifying needs a class with a row for each fold.
            cv = int(np.clip(np.unique(y, return_counts=True)[1].max(), 2, 5))
        with naming("cv"):
            splitter = check_cv(cv, y, classifier=is_classifier(self))
            if not task.rows:
                return [(every_row, every_row)] * splitter.get_n_splits()
            splits = splitter.split(X, y) if groups is None else splitter.split(X, y, groups)
            # Indexing turns masks and negative indices into plain ones.
            return [(every_row[train], every_row[test]) for train, test in splits]

    def _fold_scoring(
        self, problem: Problem, folds: Folds
    ) -> tuple[Any, Callable[[Vector], Vector]]:
        """The error for the extension to minimize, and the function from errors to scores."""
        scoring, task = self._scoring(), problem.task
        # Class weights shape the fit but not the score, so they need a scorer.
        is_plain = task.classes is not None and task.data.weights is task.sample_weight
        is_logistic = problem.loss.name in ("logistic", "multinomial")
        if scoring is None or (is_plain and is_logistic and scoring == "neg_log_loss"):
            return "deviance", lambda error: -problem.unit / 2 * error
        if is_plain and scoring == "accuracy":
            return "misclassification", lambda error: 1 - error
        if task.data.offsets is not None:
            raise ValueError("scoring: a scorer cannot be given the offset; leave scoring at None")
        scorer = get_scorer(scoring) if task.site.comm is None else _mean_scorer(scoring, task)

        def error(fold: int, fit: Fit) -> float:
            test, model, weights = folds[fold][1], self._unfitted(), task.sample_weight
            model._keep(fit, problem)
            weighted = {} if weights is None else {"sample_weight": weights[test]}
            return -float(scorer(model, take_rows(task.data.x, test), task.y[test], **weighted))

        def pooled_error(fold: int, fit: Fit) -> float:
            test, weights = folds[fold][1], task.sample_weight
            weight = len(test) if weights is None else float(weights[test].sum())
            own = (weight * error(fold, fit) if weight else 0.0, weight)
            total, weight = np.sum(task.site.gather(own), axis=0)
            return float(total / weight)

        return error if task.site.comm is None else pooled_error, np.negative


def _mean_scorer(scoring: Any, task: Task) -> Any:
    """A scorer that is a mean over the rows, so that the ranks' scores can be averaged."""
    if scoring == "neg_log_loss":  # a rank may lack a class
        return make_scorer(
            log_loss, response_method="predict_proba", greater_is_better=False, labels=task.classes
        )
    if scoring not in _MEANS:
        names = ", ".join(map(repr, ("neg_log_loss", *_MEANS)))
        raise ValueError(f"scoring: across ranks it must be a mean over the rows: one of {names}")
    return get_scorer(scoring)


@dataclass(repr=False, eq=False)
class AlphaCV(CrossValidated):
    _: KW_ONLY
    eps: float = 1e-3
    alphas: ArrayLike | None = 100
    n_alphas: int | str = "deprecated"
    alpha_: float = field(init=False)
    alphas_: Vector = field(init=False)
    l1_ratio_: float = field(init=False)
    score_path_: Vector = field(init=False)

    def _alphas(self) -> Any:
        return alphas_or_count(self.alphas, self.n_alphas)

    def _grid(self, problem: Problem) -> Vector:
        return problem.grid("alphas", self._alphas(), self.eps)

    def _keep_search(self, search: Search) -> None:
        self.alpha_, self.l1_ratio_ = search.strength, search.problem.penalty.l1_ratio
        has_several_grids = len(search.strengths) > 1 and is_integer(self._alphas())
        self.alphas_ = search.strengths if has_several_grids else search.strengths[0]
        self.score_path_ = search.scores if len(search.scores) > 1 else search.scores[0]


@dataclass(repr=False, eq=False)
class ScoredCV(AlphaCV):
    _: KW_ONLY
    scoring: Any = None

    def _scoring(self) -> Any:
        return self.scoring


class WithOffsetCV(ScoredCV):
    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        *,
        comm: object = None,
        checkpoint: File = None,
    ) -> Self:
        """Chooses alpha and fits, with `offset` added to Xw + b. `groups` of rows go to `cv`."""
        with running(comm, checkpoint) as site:
            return self._fit(X, self._task(X, y, sample_weight, site).with_offset(offset), groups)
