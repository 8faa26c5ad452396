"""What the two logistic estimators share: labels, class weights and predictions."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, TypeVar

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, assert_all_finite, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from fenchel import _native
from fenchel._arrays import Floats, Matrix, Vector
from fenchel._native import Fit
from fenchel._parameters import naming
from fenchel.linear_model._base import LinearModel, coefficients
from fenchel.linear_model._data import as_vector
from fenchel.linear_model._request import Dataset, check_length, single_target

Self = TypeVar("Self", bound="Classifier")

_SIGNS = np.array([-1.0, 1.0])


@dataclass(repr=False, eq=False)
class Classifier(ClassifierMixin, LinearModel):
    _: KW_ONLY
    class_weight: dict[Any, float] | Literal["balanced"] | None = None
    dual: bool = False
    intercept_scaling: float = 1
    classes_: NDArray[Any] = field(init=False)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def decision_function(self, X: Any) -> Floats:
        """Xw + b: the log odds of ``classes_[1]``."""
        return self._linear_predictor(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """The likelier class of each row."""
        is_second = self.decision_function(X) > 0
        return self.classes_.take(is_second)

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        scores = self.decision_function(X)
        return _native.probabilities(as_vector("scores", scores)).astype(scores.dtype, copy=False)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    def sparsify(self: Self) -> Self:
        """Stores `coef_` as a CSR matrix."""
        check_is_fitted(self)
        self.coef_ = sp.csr_matrix(self.coef_)
        return self

    def densify(self: Self) -> Self:
        """Stores `coef_` as an array again."""
        check_is_fitted(self)
        self.coef_ = sp.csr_matrix(self.coef_).toarray()
        return self

    def _dataset(self, x: Matrix, y: Any, weights: Vector | None) -> tuple[Dataset, NDArray[Any]]:
        """The data with labels of ±1 and with class weights applied, and the two classes."""
        labels, classes = _two_classes(y)
        check_length("y", labels, x.shape[0])
        is_second = labels == classes[1]
        if self.class_weight is not None:
            by_class = compute_class_weight(
                self.class_weight, classes=classes, y=labels, sample_weight=weights
            )
            if not np.all(np.isfinite(by_class) & (by_class >= 0)):
                raise ValueError(f"class_weight: must be finite and not negative, not {by_class}")
            weights = by_class.take(is_second) * (1.0 if weights is None else weights)
        return Dataset(x, _SIGNS.take(is_second), weights), classes

    def _keep(self, fit: Fit, x: Matrix, classes: NDArray[Any]) -> None:
        self.classes_ = classes
        self.coef_ = coefficients([fit], x)
        self.intercept_ = np.array([fit.intercept], self.coef_.dtype)
        self.dual_gap_ = fit.gap


def fixed_l1_ratio(penalty: Any) -> float | None:
    """The `l1_ratio` that scikit-learn's older `penalty` parameter implies, if any."""
    if penalty not in ("deprecated", "elasticnet", "l1", "l2", None):
        raise ValueError(f"penalty: must be 'l1', 'l2', 'elasticnet' or None, not {penalty!r}")
    return {"l1": 1.0, "l2": 0.0, None: 0.0}.get(penalty)


def _two_classes(y: Any) -> tuple[NDArray[Any], NDArray[Any]]:
    """The labels as an array, and the two values among them in increasing order."""
    if type(y) is np.ndarray and y.ndim == 1 and y.size and y.dtype.kind in "biuf":
        # Whole numbers need no sort.
        low, high = y.min(), y.max()
        are_whole = low < high and float(low).is_integer() and float(high).is_integer()
        if are_whole and ((y == low) | (y == high)).all():
            return y, np.array([low, high])
    labels = single_target(y)
    with naming("y"):
        assert_all_finite(labels)
        check_classification_targets(labels)
        classes = np.unique(labels)
    if len(classes) > 2:
        raise ValueError(f"y: has {len(classes)} classes. Only binary classification is supported.")
    if len(classes) < 2:
        raise ValueError(f"y: needs two classes, but has {len(classes)} class: {classes.tolist()}")
    return labels, classes
