"""Recovers a matrix of rank three from a growing share of its entries, by both methods."""

import numpy as np

from fenchel.lowrank import complete
from pictures import picture

rng = np.random.default_rng(0)
matrix = rng.standard_normal((100, 3)) @ rng.standard_normal((3, 100))
order = rng.random(matrix.shape)
shares = [0.08, 0.12, 0.16, 0.2, 0.25, 0.3, 0.35, 0.4]
methods = {
    "Alternating least squares, rank 3": {"rank": 3, "biases": False, "tol": 1e-2},
    "Least nuclear norm": {"method": "nuclear", "tol": 1e-4},
}

with picture() as axes:
    for name, settings in methods.items():
        holes = (np.where(order < share, matrix, np.nan) for share in shares)
        found = (complete(known, alpha=0, **settings).x for known in holes)
        errors = [np.linalg.norm(x - matrix) / np.linalg.norm(matrix) for x in found]
        print(f"{name}: error {errors[-1]:.0e} from {shares[-1]:.0%} of the entries")
        axes.semilogy(100 * np.array(shares), errors, "o-", label=name)
    axes.set(xlabel="Known entries, %", ylabel="Relative error")
    axes.legend()
