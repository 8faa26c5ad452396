"""Matrices of low rank: completion from some entries, and nonnegative factorization."""

from fenchel.lowrank._nmf import NMF, non_negative_factorization

__all__ = ["NMF", "non_negative_factorization"]
