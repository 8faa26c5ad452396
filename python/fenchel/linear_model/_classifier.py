"""What the classifiers share: class weights and predictions."""

from abc import abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeVar

import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fenchel._arrays import Floats, Matrix, Vector
from fenchel.linear_model._base import LinearModel
from fenchel.linear_model._labels import classification, label_loss, likeliest
from fenchel.linear_model._request import Loss
from fenchel.linear_model._task import Task

Self = TypeVar("Self", bound="Classifier")


@dataclass(repr=False, eq=False)
class Classifier(ClassifierMixin, LinearModel):
    _: KW_ONLY
    class_weight: dict[Any, float] | Literal["balanced"] | None = None
    dual: bool | Literal["auto"] = False
    intercept_scaling: float = 1
    verbose: int = 0

    def decision_function(self, X: Any) -> Floats:
        """Xw + b: a column for each class or, of two classes, the score of ``classes_[1]``."""
        return self._linear_predictor(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the highest score in each row."""
        scores = self.decision_function(X)
        return likeliest(self.classes_, scores)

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

    @abstractmethod
    def _loss_name(self) -> str: ...

    def _targets(self, x: Matrix, y: Any, weights: Vector | None) -> Task:
        return classification(x, y, weights, self._loss_name(), self.class_weight)

    def _loss(self, task: Task) -> Loss:
        return label_loss(self._loss_name(), task)
