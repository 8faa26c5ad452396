"""What the cross-validated estimators share."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np
from sklearn.base import is_classifier
from sklearn.model_selection import check_cv

from fenchel._arrays import Indices, Vector
from fenchel._native import CrossValidation, Fit
from fenchel._parameters import naming
from fenchel.linear_model._base import LinearModel


@dataclass(repr=False, eq=False)
class CrossValidated(LinearModel):
    _: KW_ONLY
    cv: Any = None
    rule: Literal["best", "one-standard-error"] = "best"
    verbose: int = 0
    cv_predictions_: Vector = field(init=False)

    def _folds(self, X: Any, y: Any, groups: Any) -> list[tuple[Indices, Indices]]:
        every_row = np.arange(len(y), dtype=np.uintp)
        with naming("cv"):
            splitter = check_cv(self.cv, y, classifier=is_classifier(self))
            splits = splitter.split(X, y) if groups is None else splitter.split(X, y, groups)
            # Indexing turns masks and negative indices into plain ones.
            return [(every_row[train], every_row[test]) for train, test in splits]


def every_fit(result: CrossValidation) -> list[Fit]:
    """The fit on all rows, then those on the folds."""
    return [result.fit, *(fit for fold in result.fold_fits for fit in fold)]
