"""Seeded matrices to complete."""

import numpy as np
from scipy import sparse


def low_rank(shape, rank, share, *, spread=1.0, seed=0):
    """A random matrix whose components differ in size by `spread`, and a copy with holes."""
    rng = np.random.default_rng(seed)
    left = rng.standard_normal((shape[0], rank)) * np.geomspace(1, 1 / spread, rank)
    matrix = left @ rng.standard_normal((rank, shape[1]))
    return matrix, np.where(rng.random(shape) < share, matrix, np.nan)


def noisy(shape=(120, 90), rank=3, share=0.3, noise=0.4, seed=0):
    """The same with a mean and biases, and with noise on the known entries."""
    rng = np.random.default_rng(seed + 1000)
    matrix, holes = low_rank(shape, rank, share, seed=seed)
    matrix = 3 + 0.5 * matrix + rng.normal(0, 0.5, (shape[0], 1)) + rng.normal(0, 0.5, shape[1])
    return matrix, np.where(np.isnan(holes), np.nan, matrix + rng.normal(0, noise, shape))


def triplets(holes):
    rows, columns = np.nonzero(~np.isnan(holes))
    return rows, columns, holes[rows, columns]


def stored(holes):
    rows, columns, values = triplets(holes)
    return sparse.coo_array((values, (rows, columns)), shape=holes.shape)


def miss(result, matrix):
    return np.linalg.norm(np.asarray(result) - matrix) / np.linalg.norm(matrix)
