"""Problems in a matrix."""

import cvxpy as cp
import numpy as np

import fenchel as fc
from sums.case import (
    PROXES,
    QUADRATIC_AND_PROX,
    QUADRATIC_AND_TWO_PROXES,
    TWO_PROXES,
    Case,
    Draw,
    case,
    squares,
)


@case
def nearest_correlation(draw: Draw) -> Case:
    noise, diagonal = draw.uniform(-0.5, 0.5, 8, 8), np.eye(8, dtype=bool)
    C = draw.array(np.where(diagonal, 1, noise + noise.T))
    lower, upper = (draw.array(np.where(diagonal, 1, bound)) for bound in (-np.inf, np.inf))
    return Case(
        lambda: fc.SquaredL2(C) + fc.PsdCone() + fc.Box(lower, upper),
        C.shape,
        lambda x: squares(x - C),
        lambda x: [x == x.T, x >> 0, cp.diag(x) == 1],
        methods=QUADRATIC_AND_TWO_PROXES,
    )


@case
def matrix_completion(draw: Draw) -> Case:
    known = draw.rng.random((9, 7)) < 0.6
    M = known * draw.noisy(draw.normal(9, 2) @ draw.normal(2, 7))
    return Case(
        lambda: fc.SquaredL2(M) @ fc.Mask(known) + 0.5 * fc.Nuclear(),
        M.shape,
        lambda x: squares(cp.multiply(known, x) - M) + 0.5 * cp.normNuc(x),
        methods=QUADRATIC_AND_PROX,
    )


@case
def robust_pca(draw: Draw, m: int = 10, n: int = 8, rank: int = 1) -> Case:
    outliers = 5 * draw.sparse(m * n, m * n // 10).reshape(m, n)
    M, weight = draw.normal(m, rank) @ draw.normal(rank, n) + outliers, m**-0.5
    return Case(
        lambda: fc.Nuclear() + weight * fc.L1().shift(M),
        M.shape,
        lambda x: cp.normNuc(x) + weight * cp.sum(cp.abs(M - x)),
        methods=TWO_PROXES,
        data={"M": M, "weight": weight},
    )


@case
def sparse_inverse_covariance(draw: Draw, n: int = 8) -> Case:
    samples = draw.design(3 * n, n)
    S, weight = samples.T @ samples, 0.3 * n**-0.5
    return Case(
        lambda: fc.LogDet() + fc.Linear(S) + weight * fc.L1(),
        S.shape,
        lambda x: (
            cp.sum(cp.multiply(S, x)) - cp.log_det((x + x.T) / 2) + weight * cp.sum(cp.abs(x))
        ),
        lambda x: [x == x.T],
        methods=PROXES | {"davis-yin"},
        data={"S": S, "weight": weight},
    )
