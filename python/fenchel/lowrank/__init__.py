"""Matrices of low rank: completion from some entries, and nonnegative factorization."""
