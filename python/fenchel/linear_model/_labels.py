"""From labels to the extension's targets, and from scores back to labels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import assert_all_finite, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from fenchel._arrays import Floats, Matrix, Vector
from fenchel._parameters import naming
from fenchel.linear_model._fits import means
from fenchel.linear_model._request import Dataset, Loss
from fenchel.linear_model._task import Task, check_length, single_target

# What each loss of two classes becomes for more. The others take each class against the rest.
_JOINT = {"logistic": "multinomial", "crammer-singer": "crammer-singer"}
_SIGNS = np.array([-1.0, 1.0])


class Labels(NamedTuple):
    """Labels, their distinct values in increasing order, and each one's place among those."""

    y: NDArray[Any]
    classes: NDArray[Any]
    numbers: NDArray[Any]
    # Among ranks, the weight of each class on all of them.
    pooled: Vector | None = None

    @classmethod
    def read(cls, y: Any, rows: int) -> "Labels":
        labels = single_target(y)
        classes, numbers = _classes(labels)
        check_length("y", labels, rows)
        return cls(labels, classes, numbers)

    def totals(self, weights: Vector | None) -> Vector:
        """The weight of each class."""
        if self.pooled is not None:
            return self.pooled
        return np.bincount(self.numbers, weights, len(self.classes)).astype(np.float64)


def classification(
    x: Matrix, y: Any, sample_weight: Vector | None, loss: str, class_weight: Any = None
) -> Task:
    read = y if isinstance(y, Labels) else Labels.read(y, x.shape[0])
    labels, classes, numbers, _ = read
    if len(classes) < 2:
        raise ValueError(f"y: needs two classes, but has {len(classes)} class: {classes.tolist()}")
    outputs = 1 if len(classes) == 2 else len(classes)
    is_one_vs_rest = outputs > 1 and loss not in _JOINT

    if is_one_vs_rest:
        is_member = numbers[:, None] == np.arange(outputs)
        targets = _SIGNS.take(is_member).ravel()
    else:
        targets = _SIGNS.take(numbers) if outputs == 1 else numbers.astype(np.float64)

    weights = sample_weight
    if class_weight is not None:
        by_class = _class_weights(class_weight, classes, read.totals(sample_weight))
        by_row = np.ones(len(labels)) if sample_weight is None else sample_weight
        if is_one_vs_rest:  # as in liblinear, the rest keep their sample weights
            weights = (np.where(is_member, by_class, 1.0) * by_row[:, None]).ravel()
        else:
            weights = by_class.take(numbers) * by_row
    return Task(Dataset(x, targets, weights), labels, sample_weight, (outputs,), classes)


def label_loss(name: str, task: Task) -> Loss:
    (outputs,) = task.shape
    return Loss(_JOINT[name], outputs) if outputs > 1 and name in _JOINT else Loss(name)


def likeliest(classes: NDArray[Any], scores: Floats) -> NDArray[Any]:
    return classes.take(scores > 0 if scores.ndim == 1 else scores.argmax(axis=1))


def probabilities(scores: Floats) -> Floats:
    """A column for each class, under the logistic loss."""
    if scores.ndim == 1:
        return means(Loss("logistic"), np.column_stack([-scores, scores]))
    return means(Loss("multinomial", scores.shape[1]), scores)


def _classes(labels: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    are_whole = labels.size and labels.dtype.kind in "biuf"
    if are_whole:
        low, high = labels.min(), labels.max()
        are_whole = float(low).is_integer() and float(high).is_integer()
        is_high = labels == high
        if are_whole and low == high:
            return np.array([low]), ~is_high
        if are_whole and (is_high | (labels == low)).all():  # no need to sort
            return np.array([low, high]), is_high
        are_whole = are_whole and (labels.dtype.kind != "f" or (labels == labels.round()).all())
    with naming("y"):
        if not are_whole:  # these checks take longer than a small fit
            assert_all_finite(labels)
            check_classification_targets(labels)
        classes = np.unique(labels)
    return classes, classes.searchsorted(labels)


def _class_weights(class_weight: Any, classes: NDArray[Any], totals: Vector) -> Vector:
    by_class: Vector = compute_class_weight(
        class_weight, classes=classes, y=classes, sample_weight=totals
    )
    if not np.all(np.isfinite(by_class) & (by_class >= 0)):
        raise ValueError(f"class_weight: must be finite and not negative, not {by_class}")
    return by_class
