"""What the extension is asked to solve. It reads these fields by name."""

from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fenchel import _native
from fenchel._arrays import Matrix, Vector

# The strength is the lasso's alpha, Ridge's alpha, logistic regression's C or LinearSVC's C.
Scale = Literal["per-sample", "summed", "inverse", "inverse-summed"]
# The coefficients and the intercept of one output.
Predictor = tuple[Vector, float]


class Loss(NamedTuple):
    name: str
    # Huber's delta, the quantile, or the number of classes.
    parameter: float = 0.0
    # Under the name "catalogue", a function of the residuals.
    function: _native.Function | None = None


class Penalty(NamedTuple):
    name: str
    l1_ratio: float = 0.0
    gamma: float = 0.0
    # Each column's group, or -1 for none.
    groups: NDArray[np.int64] | None = None
    # Those of the sorted l1 norm.
    weights: Vector | None = None
    # Under the name "catalogue", a function of the coefficients.
    function: _native.Function | None = None


class Objective(NamedTuple):
    loss: Loss
    penalty: Penalty
    scale: Scale
    strength: float


class Dataset(NamedTuple):
    x: Matrix
    # Both are flat, with the outputs of a row side by side.
    y: Vector
    weights: Vector | None
    offsets: Vector | None = None


class Options(NamedTuple):
    fit_intercept: bool
    standardize: bool
    positive: bool
    penalty_weights: Vector | None
    start: list[Predictor] | None
    solver: str
    tol: float
    max_iter: int | None
    time_limit: float | None
    threads: int | None
    seed: int
    link: _native.Link | None
    checkpoint: str | None
