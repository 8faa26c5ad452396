"""Losses of scores z = Xw, which have a column for each class or task. None is ever negative."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import huber, kl_div, logsumexp, softmax

from problems import Array

HUBER_DELTA = 1.0
QUANTILE = 0.75


@dataclass(frozen=True)
class Loss:
    """Functions of the targets, laid out like the scores, and the scores."""

    terms: Callable[[Array, Array], Array]
    slopes: Callable[[Array, Array], Array]  # of the terms: a subgradient, at a kink


def _shortfall(y: Array, z: Array) -> Array:
    return np.maximum(0, 1 - y * z)


SQUARED = Loss(lambda y, z: (z - y) ** 2 / 2, lambda y, z: z - y)
MULTINOMIAL = Loss(
    lambda y, z: logsumexp(z, axis=1) - (y * z).sum(axis=1), lambda y, z: softmax(z, axis=1) - y
)
HINGE = Loss(_shortfall, lambda y, z: -y * (y * z < 1))
SQUARED_HINGE = Loss(lambda y, z: _shortfall(y, z) ** 2, lambda y, z: -2 * y * _shortfall(y, z))
POISSON = Loss(lambda y, z: kl_div(y, np.exp(z)), lambda y, z: np.exp(z) - y)  # half the deviance
HUBER = Loss(
    lambda y, z: huber(HUBER_DELTA, z - y), lambda y, z: np.clip(z - y, -HUBER_DELTA, HUBER_DELTA)
)
PINBALL = Loss(
    lambda y, z: (y - z) * (QUANTILE - (y < z)), lambda y, z: (y < z).astype(float) - QUANTILE
)
