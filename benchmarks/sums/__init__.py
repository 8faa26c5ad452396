"""Seeded convex problems, each written twice: as a sum of Fenchel's terms, and for cvxpy.

The tests solve them at their default, small sizes; the benchmarks also at large ones.
"""

from sums import classification, constrained, matrices, programs, regression, scaled, signals
from sums.case import CASES, Case, Draw

__all__ = [
    "CASES",
    "Case",
    "Draw",
    "classification",
    "constrained",
    "matrices",
    "programs",
    "regression",
    "scaled",
    "signals",
]
