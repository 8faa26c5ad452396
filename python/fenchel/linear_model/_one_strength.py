"""Fits a model at a strength that is given, or at each of a sequence."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fenchel import _native
from fenchel._arrays import Floats, Vector
from fenchel._parameters import flag, real
from fenchel.linear_model._base import LinearModel
from fenchel.linear_model._fits import coefficients
from fenchel.linear_model._problem import Problem
from fenchel.linear_model._request import Predictor
from fenchel.linear_model._site import File, running
from fenchel.linear_model._task import Task

Self = TypeVar("Self", bound="AtOneStrength")


class Path(NamedTuple):
    """Fits from the strongest penalty to the weakest, along the last axis of each array."""

    strengths: Vector
    coefs: Floats
    intercepts: Floats
    gaps: Vector  # NaN where a fit has none
    residuals: Vector
    iterations: NDArray[np.int_]


@dataclass(repr=False, eq=False)
class AtOneStrength(LinearModel):
    _: KW_ONLY
    warm_start: bool = False

    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        comm: object = None,
        checkpoint: File = None,
    ) -> Self:
        """Fits the model.

        With `comm`, from `fenchel.distributed` or mpi4py, each rank passes its own rows and gets
        the fit of all of them. With `checkpoint`, the fit saves its progress in that file, and
        continues from it if it exists.
        """
        with running(comm, checkpoint) as site:
            return self._fit(X, self._task(X, y, sample_weight, site))

    def fit_path(
        self,
        X: Any,
        y: ArrayLike,
        strengths: ArrayLike = 100,
        *,
        eps: float = 1e-3,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        comm: object = None,
        checkpoint: File = None,
    ) -> Path:
        """Fits the model at each alpha, or each C, and leaves the estimator as it was.

        `strengths` is the values, or their number on a geometric grid from the weakest penalty
        that zeroes every coefficient down to `eps` times it.
        """
        with running(comm, checkpoint) as site:
            task = self._task(X, y, sample_weight, site).with_offset(offset)
            problem = self._pose(task, self._l1_ratio())
            return self._follow(problem, problem.grid("strengths", strengths, eps))

    def _strength(self) -> float:
        return real("alpha", self.alpha)

    def _l1_ratio(self) -> float:
        return real("l1_ratio", self.l1_ratio)

    def _fit(self: Self, X: Any, task: Task) -> Self:
        return self._solve(X, self._pose(task, self._l1_ratio()))

    def _solve(self: Self, X: Any, problem: Problem) -> Self:
        task, options = problem.task, problem.options
        if start := self._start(task):
            options = options._replace(start=start)
        objective = problem.at(self._strength())
        fit = _native.fit(objective, task.data, options)
        self._record(X, task, [fit], [objective])
        self._keep(fit, problem)
        self._warn_unless_converged([fit])
        return self

    def _follow(self, problem: Problem, strengths: Vector) -> Path:
        fits = _native.path(problem.along(strengths), problem.task.data, problem.options)
        problem.task.site.close()
        self._warn_unless_converged(fits)
        coefs, intercepts = coefficients(fits, problem.task)
        return Path(
            strengths,
            np.moveaxis(coefs, 0, -1),
            intercepts.T,
            np.array([problem.gap(fit) for fit in fits], np.float64),
            np.array([fit.residual for fit in fits]),
            np.array([fit.iterations for fit in fits]),
        )

    def _start(self, task: Task) -> list[Predictor] | None:
        if not (flag("warm_start", self.warm_start) and hasattr(self, "coef_")):
            return None
        start, (outputs,) = self._predictors(), task.shape or (1,)
        if (len(start), len(start[0][0])) != (outputs, task.columns):
            raise ValueError(
                f"warm_start: coef_ has the shape {self.coef_.shape}, "
                f"but the data have {outputs} output(s) and {task.columns} features"
            )
        return start


class WithOffset(AtOneStrength):
    def fit(
        self: Self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        offset: ArrayLike | None = None,
        *,
        comm: object = None,
        checkpoint: File = None,
    ) -> Self:
        """Fits the model, with `offset` added to Xw + b. The rest is as in `Lasso`."""
        with running(comm, checkpoint) as site:
            return self._fit(X, self._task(X, y, sample_weight, site).with_offset(offset))
