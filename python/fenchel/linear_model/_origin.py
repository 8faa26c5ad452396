"""From a fitted estimator to the contents of a model file."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from fenchel import _native
from fenchel.linear_model._request import Predictor


class Origin(NamedTuple):
    """What a file says of a fit, beside the estimator's public attributes."""

    # From `Model.describe`: one, or one for each target that was fitted on its own.
    fields: list[str]
    is_sparse: bool
    target_names: Sequence[str]
    offset_name: str | None

    def to_model(
        self, estimator: Any, predictors: list[Predictor], feature_names: Any
    ) -> _native.Model:
        fields = self._joined()
        if estimator.residual_ is None:  # an average of fits, which solves no one problem
            fields.update(objective=None, gap=None, residual=None)
        classes = getattr(estimator, "classes_", np.empty(0)).tolist()
        several = len(predictors) if len(predictors) > 1 and not classes else 0
        fields.update(
            targets=list(self.target_names) or _numbered(several),
            offset=self.offset_name,
            classes=[_label(label) for label in classes],
            status=estimator.status_,
        )
        columns = len(predictors[0][0])
        if feature_names is not None:
            fields["features"] = {"names": _checked(feature_names, columns)}
        elif not self.is_sparse:
            fields["features"] = {"names": _numbered(columns)}
        nonzeros = [(np.flatnonzero(w).astype(np.uintp), w[w != 0], b) for w, b in predictors]
        return _native.Model(json.dumps(fields), nonzeros)

    def _joined(self) -> dict[str, Any]:
        """The fields of the sum of the targets' objectives."""
        fits = [json.loads(fields) for fields in self.fields]
        joined: dict[str, Any] = fits[0]
        for name in ("objective", "gap"):
            parts = [fit[name] for fit in fits]
            joined[name] = None if None in parts else sum(parts)
        if any(fit["alpha"] != joined["alpha"] for fit in fits):
            joined["parameters"] |= {f"alpha_{k}": fit["alpha"] for k, fit in enumerate(fits, 1)}
        return joined


def _numbered(count: int) -> list[str]:
    """What the command line calls the columns of an array."""
    return [str(position) for position in range(1, count + 1)]


def _label(label: Any) -> str:
    """A class as the command line spells it: `True` and `1.0` are both "1"."""
    return str(int(label) if isinstance(label, int | float) and label == int(label) else label)


def _checked(feature_names: Any, columns: int) -> list[str]:
    names = [] if isinstance(feature_names, str) else list(feature_names)
    if not all(isinstance(name, str) and name for name in names):
        raise TypeError("feature_names: must be strings, and none of them empty")
    if not len(names) == len(set(names)) == columns:
        raise ValueError(f"feature_names: must be {columns} different names, one for each column")
    return names
