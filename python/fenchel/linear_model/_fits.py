"""The extension's answers, as arrays in the precision of the data."""

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from fenchel import _native
from fenchel._arrays import Floats, contiguous
from fenchel._native import Fit
from fenchel.linear_model._request import Loss
from fenchel.linear_model._task import Task


def coefficients(fits: Sequence[Fit], task: Task) -> tuple[Floats, Floats]:
    """Dense coefficients and intercepts, each with a first axis for the fits."""
    outputs = [output for fit in fits for output in fit.outputs]
    is_single = task.data.x.dtype == np.float32 and _fit_in_single(outputs)
    dense = np.zeros((len(outputs), task.columns), np.float32 if is_single else np.float64)
    intercepts = np.empty(len(outputs), dense.dtype)
    for row, (indices, values, intercept) in enumerate(outputs):
        dense[row][indices] = values
        intercepts[row] = intercept
    shape = (-1, *task.shape)
    return dense.reshape((*shape, task.columns)), intercepts.reshape(shape)


def _fit_in_single(outputs: Sequence[tuple[Any, ...]]) -> bool:
    """The extension rounds a fit to single precision, unless its tolerance needs more digits."""
    values = np.concatenate([np.append(values, intercept) for _, values, intercept in outputs])
    with np.errstate(over="ignore"):
        return np.array_equal(values.astype(np.float32), values)


def means(loss: Loss, scores: Floats) -> Floats:
    """The expected targets at these values of Xw + b."""
    table = contiguous(scores, np.float64).reshape(len(scores), prod(scores.shape[1:]))
    return _native.means(loss, table).reshape(scores.shape).astype(scores.dtype, copy=False)
