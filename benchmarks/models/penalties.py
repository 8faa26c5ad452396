"""Convex penalties of strength 1 on w, which has a row for each feature; and MCP."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import isotonic_regression
from scipy.special import ndtri

from problems import Array

GROUP_SIZE = 10
MCP_GAMMA = 3.0


@dataclass(frozen=True)
class Penalty:
    value: Callable[[Array], float]
    prox: Callable[[Array, float], Array]
    dual_norm: Callable[[Array], float] | None  # None for the one that is no norm
    features_per_block: int = 1


def _sum_of_norms(blocks: Callable[[Array], Array], features_per_block: int = 1) -> Penalty:
    """`blocks` reshapes w so that each block is a row."""

    def norms(w: Array) -> Array:
        return np.asarray(np.linalg.norm(blocks(w), axis=1, keepdims=True))

    def prox(w: Array, step: float) -> Array:
        return (blocks(w) * (1 - step / np.maximum(norms(w), step))).reshape(w.shape)

    return Penalty(lambda w: norms(w).sum(), prox, lambda w: norms(w).max(), features_per_block)


def sorted_weights(features: int, first: int | None = None) -> Array:
    """Benjamini and Hochberg's decreasing sequence at a false discovery rate of 0.1."""
    return np.asarray(ndtri(1 - 0.05 * np.arange(1, (first or features) + 1) / features))


def sorted_l1(features: int) -> Penalty:
    """It also applies to some of the features, the others being zero."""

    def weights(w: Array) -> Array:
        return sorted_weights(features, first=w.size)

    def decreasing(w: Array) -> Array:
        return -np.sort(-np.abs(w), axis=None)

    def prox(w: Array, step: float) -> Array:
        sizes = np.empty(w.size)
        pooled = isotonic_regression(decreasing(w) - step * weights(w), increasing=False).x
        sizes[np.argsort(-np.abs(w), axis=None)] = np.maximum(pooled, 0)
        return np.asarray(np.sign(w) * sizes.reshape(w.shape))

    return Penalty(
        lambda w: float(decreasing(w) @ weights(w)),
        prox,
        lambda w: (decreasing(w).cumsum() / weights(w).cumsum()).max(),
    )


def mcp(w: Array, alpha: float) -> float:
    size = np.minimum(np.abs(w), MCP_GAMMA * alpha)
    return float((alpha * size - size**2 / (2 * MCP_GAMMA)).sum())


def mcp_violation(w: Array, gradient: Array, alpha: float) -> float:
    """The largest distance from minus the loss's gradient to MCP's subdifferential."""
    slope = np.sign(w) * np.maximum(0, alpha - np.abs(w) / MCP_GAMMA)
    return float(np.maximum(0, np.abs(gradient + slope) - alpha * (w == 0)).max())


L2 = Penalty(lambda w: (w**2).sum() / 2, lambda w, step: w / (1 + step), None)
L1 = _sum_of_norms(lambda w: w.reshape(-1, 1))
GROUPS = _sum_of_norms(lambda w: w.reshape(-1, GROUP_SIZE), GROUP_SIZE)
TASKS = _sum_of_norms(lambda w: w)
