"""A model that was read from a file."""

import json
import re
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fenchel import _frames, _native
from fenchel._arrays import Floats, Matrix, Vector
from fenchel._parameters import FilePath, existing_path, naming, required_path
from fenchel._warnings import warn
from fenchel.linear_model._data import as_matrix
from fenchel.linear_model._fits import means
from fenchel.linear_model._labels import likeliest, probabilities
from fenchel.linear_model._poisson import POISSON
from fenchel.linear_model._table import encode
from fenchel.linear_model._task import per_row


def load(path: FilePath) -> "SavedModel":
    """Reads the model that an estimator's `save`, `fenchel fit -o` or Rust wrote to `path`.

    The file is JSON, so reading it runs no code. A damaged one raises `ValueError`.
    """
    model = SavedModel(_native.Model.load(existing_path("path", path)))
    if model.status_ != "converged":
        warn(f"This model's fit did not converge ({model.status_})")
    return model


class SavedModel:
    """What `load` returns. It predicts as `fenchel predict` does, and cannot be fitted again.

    A frame's columns are found by name, and others are passed over. An array's go by position.
    A frame may hold the text and the gaps that the command line fitted the model to.

    It has `loss`, `penalty`, `alpha_`, `dual_gap_`, `status_`, `coef_`, `intercept_` and
    `n_features_in_`, and `classes_` and `feature_names_in_` where the file has those. Alpha and the
    gap are those of the objective with the mean loss, whatever the estimator was.
    """

    def __init__(self, _model: _native.Model) -> None:
        fields = json.loads(_model.fields())
        self._model, self._offset = _model, fields["offset"]
        self._names: list[str] = fields["features"].get("names", [])
        self._columns = _model.columns() if self._names else []
        self._companions = [*fields["targets"], self._offset]
        self._categories = {each["column"]: each["levels"] for each in fields["categories"]}
        self._means: list[float] | None = fields["means"]
        self.loss: str = fields["loss"]
        self.penalty: str = fields["penalty"]
        self.alpha_: float = fields["alpha"]
        self.dual_gap_: float | None = fields["gap"]
        self.status_: str = fields["status"]
        self.n_features_in_: int = fields["features"].get("count", len(self._names))
        if not all(name.isdecimal() for name in self._names):
            self.feature_names_in_ = np.array(self._names, object)
        if fields["classes"]:
            self.classes_ = _labels(fields["classes"])

    def __reduce__(self) -> tuple[Any, ...]:
        return _restored, (self._model.fields(), self._model.predictors())

    def __repr__(self) -> str:
        return f"<SavedModel: {self.loss} loss, {self.n_features_in_} features>"

    @cached_property
    def coef_(self) -> Vector:
        """A copy of the coefficients, with a row for each output unless there is one target."""
        predictors = self._model.predictors()
        dense = np.zeros((len(predictors), self.n_features_in_))
        for row, (indices, values, _) in zip(dense, predictors, strict=True):
            row[indices] = values
        coef: Vector = self._by_output(dense)
        coef.flags.writeable = False
        return coef

    @property
    def intercept_(self) -> Any:
        """The intercept of each row of `coef_`."""
        return self._by_output(np.array([intercept for *_, intercept in self._model.predictors()]))

    def predict(self, X: Any, offset: ArrayLike | None = None) -> NDArray[Any]:
        """For each row of `X`, its class or its expected target. See `decision_function`."""
        scores = self.decision_function(X, offset)
        if hasattr(self, "classes_"):
            return likeliest(self.classes_, scores)
        return means(POISSON, scores) if self.loss == POISSON.name else scores

    def predict_proba(self, X: Any, offset: ArrayLike | None = None) -> Floats:
        """For each row of `X`, the probability of each of `classes_`. See `decision_function`."""
        if self.loss not in ("logistic", "multinomial"):
            raise ValueError(f"a model with the {self.loss} loss gives no probabilities")
        return probabilities(self.decision_function(X, offset))

    def decision_function(self, X: Any, offset: ArrayLike | None = None) -> Vector:
        """Xw + b + offset, with a column for each output if there are several.

        A model that was fitted with offsets takes them from `offset`, or else from the column of
        `X` that has their name.
        """
        model, x = self._features(X)
        scores = model.scores(x, per_row("offset", self._offsets(X, offset), x.shape[0]))
        return scores if len(scores) == x.shape[0] else scores.reshape(x.shape[0], -1)

    def save(self, path: FilePath) -> None:
        """Writes the model to the file `path`."""
        self._model.save(required_path("path", path))

    def _by_output(self, rows: Vector) -> Any:
        return rows if len(rows) > 1 or hasattr(self, "classes_") else rows[0]

    def _features(self, X: Any) -> tuple[_native.Model, Matrix]:
        if _frames.is_frame(X) and self._names:
            with naming("X"):
                X = self._lined_up(X)
                if not len(X):
                    raise ValueError("the frame has no rows")
                width, wanted = X.shape[1], len(self._columns)
                if width not in (wanted, self.n_features_in_):
                    raise ValueError(f"the frame has {width} columns, but the model has {wanted}")
                if (self._categories or self._means) and width == wanted:
                    return encode(self._model, X, self._categories, self._means)
        x = as_matrix(X)
        if not self._names and x.shape[1] != self.n_features_in_:
            raise ValueError(
                f"X: the data has {x.shape[1]} features, but the model has {self.n_features_in_}; "
                f"give load_svmlight_file n_features={self.n_features_in_} for a LIBSVM file"
            )
        return self._model, x

    def _lined_up(self, frame: Any) -> Any:
        """The model's columns, in order. Numbers stand for positions, unless the frame has all."""
        given, wanted = _frames.names(frame), self._columns
        are_numbers = all(name.isdecimal() for name in wanted)
        if not given or given == wanted or (are_numbers and not set(wanted) <= set(given)):
            return frame
        if are_numbers and {"0", "1"} <= set(given) and "0" not in (*wanted, *self._companions):
            raise ValueError(
                "its columns count from 0, and the model's from 1; pass only the features"
            )
        return _frames.select(frame, _native.find_columns(given, wanted))

    def _offsets(self, X: Any, offset: Any) -> Any:
        if self._offset is None and offset is not None:
            raise ValueError("offset: the model was fitted with none")
        if self._offset is None or offset is not None:
            return offset
        try:
            (column,) = _native.find_columns(_frames.names(X), [self._offset])
        except ValueError:
            raise ValueError(
                f"offset: the model was fitted with the offsets {self._offset!r}, and X has no "
                "one column of that name; pass them, or offset=0"
            ) from None
        return _frames.select(X, column)


def _restored(fields: str, predictors: Any) -> SavedModel:
    return SavedModel(_native.Model(fields, predictors))


def _labels(names: list[str]) -> NDArray[Any]:
    """Numbers, if all are spelled as Fenchel writes numbers, so that "007" stays text."""
    if all(re.fullmatch(r"-?(0|[1-9][0-9]*)(\.[0-9]*[1-9])?", name) for name in names):
        return np.array([float(name) if "." in name else int(name) for name in names])
    return np.array(names)
