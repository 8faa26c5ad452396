"""Any loss of the catalogue with any penalty."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from numpy.typing import ArrayLike, NDArray
from sklearn.metrics import accuracy_score, r2_score
from sklearn.utils import ClassifierTags, RegressorTags, Tags
from sklearn.utils.metaestimators import available_if

from fenchel._arrays import Floats, Matrix, Vector
from fenchel._native import Fit
from fenchel.linear_model._base import LinearModel
from fenchel.linear_model._catalogue import loss_name, named_loss, regularizer, residual_loss
from fenchel.linear_model._fits import means
from fenchel.linear_model._labels import classification, label_loss, likeliest, probabilities
from fenchel.linear_model._one_strength import WithOffset
from fenchel.linear_model._poisson import POISSON, deviance_explained
from fenchel.linear_model._problem import Problem
from fenchel.linear_model._request import Loss
from fenchel.linear_model._task import Task
from fenchel.linear_model._validation import WithOffsetCV


@dataclass(repr=False, eq=False)
class _Generalized(LinearModel):
    loss: Any = "squared"
    penalty: Any = "l2"
    _: KW_ONLY
    delta: float = 1.0
    quantile: float = 0.5
    gamma: float | None = None

    def _kind(self) -> str | None:
        """The loss's name. It never raises, since tags and methods are read before `fit` checks."""
        try:
            return loss_name(self.loss)
        except ValueError:
            return None

    def _classifies(self) -> bool:
        return self._kind() in ("logistic", "hinge", "squared-hinge")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.target_tags.positive_only = self._kind() == "poisson"
        if self._classifies():
            tags.estimator_type, tags.classifier_tags = "classifier", ClassifierTags()
        else:
            tags.estimator_type, tags.regressor_tags = "regressor", RegressorTags()
        return tags

    def predict(self, X: Any, offset: ArrayLike | None = None) -> NDArray[Any]:
        """Xw + b + offset; its exponential for Poisson's loss; the class for a loss of labels."""
        scores = self._linear_predictor(X, offset)
        return likeliest(self.classes_, scores) if self._classifies() else self._response(scores)

    @available_if(_classifies)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """Xw + b + offset: a column for each class or, of two, the score of ``classes_[1]``."""
        return self._linear_predictor(X, offset)

    @available_if(lambda self: self._kind() == "logistic")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return probabilities(self._linear_predictor(X, offset))

    def score(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
    ) -> float:
        """The accuracy for a loss of labels, D² for Poisson's, and otherwise R²."""
        if self._kind() == "poisson":
            return deviance_explained(y, self.predict(X, offset), sample_weight)
        metric = accuracy_score if self._classifies() else r2_score
        return float(metric(y, self.predict(X, offset), sample_weight=sample_weight))

    def _response(self, scores: Floats) -> Floats:
        return means(POISSON, scores) if self._kind() == "poisson" else scores

    def _targets(self, x: Matrix, y: Any, weights: Vector | None) -> Task:
        if self._classifies():
            return classification(x, y, weights, str(self._kind()))
        return super()._targets(x, y, weights)

    def _loss(self, task: Task) -> Loss:
        name = str(self._kind())
        return label_loss(name, task) if self._classifies() else named_loss(name, self)

    def _pose(self, task: Task, l1_ratio: float, is_alpha_one: bool = False) -> Problem:
        is_joint = self._kind() == "logistic" and task.shape != (1,)
        shape = (task.columns, *task.shape) if is_joint else (task.columns,)
        options = self._options(task.site)
        term = regularizer(self, shape, l1_ratio, options, is_alpha_one)
        if loss_name(self.loss):
            loss, unit = self._loss(task), 1.0
        else:
            loss, unit = residual_loss(self.loss, task.rows, may_scale=not term.has_threshold)
        options = term.completing(options)
        return Problem(task, loss, term.penalty, self._scale, options, term.factor / unit, unit)

    def _keep(self, fit: Fit, problem: Problem) -> None:
        self.__dict__.pop("classes_", None)  # of an earlier loss
        super()._keep(fit, problem)


@dataclass(repr=False, eq=False)
class GeneralizedLinearModel(_Generalized, WithOffset):
    """Minimizes ``mean(loss) + alpha penalty(w)``.

    `loss` is "squared", "huber" (with `delta`), "quantile" (with `quantile`), "poisson",
    "logistic", "hinge" or "squared-hinge"; the catalogue's class for one of those; or any function
    of the residuals ``y - Xw - b``. With a loss of labels the model is a classifier.

    `penalty` is "l1", "l2", "elastic-net" (with `l1_ratio`), "mcp" or "scad" (with `gamma`, and
    alpha as the threshold), None, or any function of the coefficients.

    A fit that is not convex has no `dual_gap_`, and stops once `residual_` is at most `tol`. The
    other parameters and the attributes are those of `Lasso`.
    """

    alpha: float = 1.0
    _: KW_ONLY
    l1_ratio: float = 0.5

    def _fit(self, X: Any, task: Task) -> "GeneralizedLinearModel":
        return self._solve(X, self._pose(task, self._l1_ratio(), self._strength() == 1))


@dataclass(repr=False, eq=False)
class GeneralizedLinearModelCV(_Generalized, WithOffsetCV):
    """`GeneralizedLinearModel` with the least cross-validated loss, or the best `scoring`.

    `loss` and `penalty` are as there.
    """

    _: KW_ONLY
    l1_ratio: ArrayLike = 0.5
