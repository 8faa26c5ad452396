"""Logistic regression at a given strength."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._parameters import real
from fenchel.linear_model._classifier import Classifier, fixed_l1_ratio
from fenchel.linear_model._data import as_matrix
from fenchel.linear_model._request import Objective, sample_weights


@dataclass(repr=False, eq=False)
class LogisticRegression(Classifier):
    """Minimizes ``C sum(log-loss) + l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2``, for two classes.

    It takes scikit-learn's parameters, and `standardize`, `positive`, `penalty_weights` and
    `time_limit`. `tol` is a relative duality gap, and `dual_gap_` is that of the objective divided
    by C times the total weight. The intercept is never penalized.
    """

    penalty: str | None = "deprecated"
    _: KW_ONLY
    C: float = 1.0
    l1_ratio: float | None = 0.0
    verbose: int = 0
    warm_start: bool = False

    def fit(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> "LogisticRegression":
        """Fits the model to labels of any type."""
        x = as_matrix(X)
        data, classes = self._dataset(x, y, sample_weights(sample_weight, x.shape[0]))
        (start,) = self._starts(self.warm_start, 1, x)
        fit = _native.fit(self._objective(), data, self._options(start))
        self._record(X, x, [fit])
        self._keep(fit, x, classes)
        self.n_iter_ = np.array([fit.iterations])
        self._warn_unless_converged([fit])
        return self

    def _objective(self) -> Objective:
        l1_ratio = fixed_l1_ratio(self.penalty)
        if l1_ratio is None:
            is_unset = self.l1_ratio is None and self.penalty != "elasticnet"
            l1_ratio = 0.0 if is_unset else real("l1_ratio", self.l1_ratio)
        C = math.inf if self.penalty is None else real("C", self.C)
        return Objective("logistic", "inverse", C, l1_ratio)
