"""Logistic regression at a given strength."""

import math
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from fenchel._arrays import Floats
from fenchel._native import Fit
from fenchel._parameters import real
from fenchel.linear_model._classifier import Classifier
from fenchel.linear_model._labels import probabilities
from fenchel.linear_model._one_strength import AtOneStrength
from fenchel.linear_model._problem import Problem


class Logistic(Classifier):
    _scale = "inverse"

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, in the order of `classes_`."""
        return probabilities(self.decision_function(X))

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    def _loss_name(self) -> str:
        return "logistic"


@dataclass(repr=False, eq=False)
class LogisticRegression(Logistic, AtOneStrength):
    """Minimizes ``C sum(log-loss) + l1_ratio |w|_1 + (1 - l1_ratio) |w|^2 / 2``.

    With more than two classes the loss is multinomial, and `coef_` has a row for each.

    It takes scikit-learn's parameters, and `standardize`, `positive`, `penalty_weights` and
    `time_limit`. `tol` is a relative duality gap, and `dual_gap_` is that of the objective divided
    by C times the total weight. The intercept is never penalized. `penalty` is scikit-learn's
    older way to set `l1_ratio`: "l1", "l2", "elasticnet", or None for no penalty.
    """

    penalty: str | None = "deprecated"
    _: KW_ONLY
    C: float = 1.0
    l1_ratio: float | None = 0.0

    def _strength(self) -> float:
        return math.inf if self.penalty is None else real("C", self.C)

    def _l1_ratio(self) -> float:
        fixed = fixed_l1_ratio(self.penalty)
        if fixed is not None:
            return fixed
        is_unset = self.l1_ratio is None and self.penalty != "elasticnet"
        return 0.0 if is_unset else super()._l1_ratio()

    def _keep(self, fit: Fit, problem: Problem) -> None:
        super()._keep(fit, problem)
        self.n_iter_ = np.array([fit.iterations])


def fixed_l1_ratio(penalty: Any) -> float | None:
    """The `l1_ratio` that scikit-learn's older `penalty` parameter implies, if any."""
    if penalty not in ("deprecated", "elasticnet", "l1", "l2", None):
        raise ValueError(f"penalty: must be 'l1', 'l2', 'elasticnet' or None, not {penalty!r}")
    return {"l1": 1.0, "l2": 0.0, None: 0.0}.get(penalty)
