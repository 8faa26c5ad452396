"""Matrices of low rank: completion from some entries, and nonnegative factorization."""

from fenchel.lowrank._complete import complete
from fenchel.lowrank._completion import Completion, load
from fenchel.lowrank._nmf import NMF, non_negative_factorization

__all__ = ["NMF", "Completion", "complete", "load", "non_negative_factorization"]
