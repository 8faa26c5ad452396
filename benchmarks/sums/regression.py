"""Penalized and robust regression."""

import cvxpy as cp
import numpy as np

import fenchel as fc
from sums.case import (
    COMPOSED,
    QUADRATIC_AND_PROX,
    QUADRATIC_AND_TWO_PROXES,
    SMOOTH,
    SMOOTH_AND_PROX,
    Array,
    Case,
    Draw,
    case,
    l1_weight,
    squares,
)


def lasso_of(A: Array, b: Array, weight: float) -> Case:
    return Case(
        lambda: fc.LeastSquares(A, b) + weight * fc.L1(),
        A.shape[1:],
        lambda x: squares(A @ x - b) + weight * cp.norm1(x),
        methods=QUADRATIC_AND_PROX,
        data={"A": A, "b": b, "weight": weight},
    )


@case
def lasso(draw: Draw, m: int = 40, n: int = 80, ratio: float = 10) -> Case:
    A, b = draw.regression(m, n)
    return lasso_of(A, b, l1_weight(A, b, ratio))


@case
def weighted_lasso(draw: Draw) -> Case:
    A, b = draw.regression(60, 30)
    weights = l1_weight(A, b) * draw.uniform(0.2, 3, 30)
    return Case(
        lambda: fc.LeastSquares(A, b) + fc.L1(weights),
        (30,),
        lambda x: squares(A @ x - b) + weights @ cp.abs(x),
        methods=QUADRATIC_AND_PROX,
    )


@case
def least_squares(draw: Draw) -> Case:
    A, b = draw.regression(60, 30)
    return Case(
        lambda: fc.LeastSquares(A, b),
        (30,),
        lambda x: squares(A @ x - b),
        methods=SMOOTH | {"proximal-point"},
    )


@case
def ridge(draw: Draw) -> Case:
    A, b = draw.regression(30, 50)
    return Case(
        lambda: fc.LeastSquares(A, b) + 0.1 * fc.SquaredL2(),
        (50,),
        lambda x: squares(A @ x - b) + 0.1 * squares(x),
        methods=SMOOTH | QUADRATIC_AND_PROX | {"v-fista"},
    )


@case
def elastic_net(draw: Draw) -> Case:
    A, b = draw.regression(40, 80)
    weight = l1_weight(A, b)
    return Case(
        lambda: fc.LeastSquares(A, b) + weight * fc.L1() + 0.05 * fc.SquaredL2(),
        (80,),
        lambda x: squares(A @ x - b) + weight * cp.norm1(x) + 0.05 * squares(x),
        methods=SMOOTH_AND_PROX | QUADRATIC_AND_TWO_PROXES | {"v-fista"},
    )


@case
def square_root_lasso(draw: Draw) -> Case:
    A, b = draw.regression(50, 70)
    return Case(
        lambda: fc.L2().shift(b) @ A + 0.2 * fc.L1(),
        (70,),
        lambda x: cp.norm2(A @ x - b) + 0.2 * cp.norm1(x),
    )


@case
def fused_lasso(draw: Draw, m: int = 40, n: int = 60, ratio: float = 100) -> Case:
    A = draw.design(m, n)
    b = draw.noisy(A @ np.maximum(draw.levels(n, 10), 0))
    weight = l1_weight(A, b, ratio)
    return Case(
        lambda: fc.LeastSquares(A, b) + weight * fc.L1() + 5 * weight * fc.TotalVariation(),
        (n,),
        lambda x: squares(A @ x - b) + weight * cp.norm1(x) + 5 * weight * cp.norm1(cp.diff(x)),
        methods=QUADRATIC_AND_TWO_PROXES,
        data={"A": A, "b": b, "weight": weight, "fusion": 5 * weight},
    )


def _group_norms(x: cp.Expression, size: int) -> cp.Expression:
    return cp.sum(cp.norm(cp.reshape(x, (-1, size), order="C"), 2, axis=1))


@case
def group_lasso(draw: Draw, m: int = 40, n: int = 80, size: int = 5, ratio: float = 10) -> Case:
    A = draw.design(m, n)
    b = draw.noisy(A @ (np.repeat(draw.sparse(n // size, m // size // 4), size) * draw.normal(n)))
    weight = l1_weight(A, b, ratio)
    return Case(
        lambda: fc.LeastSquares(A, b) + weight * fc.GroupL2(size),
        (n,),
        lambda x: squares(A @ x - b) + weight * _group_norms(x, size),
        methods=QUADRATIC_AND_PROX,
        data={"A": A, "b": b, "weight": weight, "size": size},
    )


@case
def sparse_group_lasso(draw: Draw) -> Case:
    A, b = draw.regression(40, 60)
    weight = l1_weight(A, b, 20)
    return Case(
        lambda: fc.LeastSquares(A, b) + weight * (fc.GroupL2(4) + fc.L1()),
        (60,),
        lambda x: squares(A @ x - b) + weight * (_group_norms(x, 4) + cp.norm1(x)),
        methods=QUADRATIC_AND_TWO_PROXES,
    )


@case
def slope(draw: Draw) -> Case:
    A, b = draw.regression(30, 24)
    weights = l1_weight(A, b) * draw.array(np.linspace(2, 0.5, 24))
    drops = -np.diff(weights, append=0)
    return Case(
        lambda: fc.LeastSquares(A, b) + fc.SortedL1(weights),
        (24,),
        lambda x: (
            squares(A @ x - b)
            + sum(drop * cp.sum_largest(cp.abs(x), k) for k, drop in enumerate(drops, 1))
        ),
        methods=QUADRATIC_AND_PROX,
    )


@case
def max_norm_penalty(draw: Draw) -> Case:
    A, b = draw.regression(30, 40)
    return Case(
        lambda: fc.LeastSquares(A, b) + 0.5 * fc.LInf(),
        (40,),
        lambda x: squares(A @ x - b) + 0.5 * cp.norm_inf(x),
        methods=QUADRATIC_AND_PROX,
    )


def with_outliers(draw: Draw, m: int, n: int) -> tuple[Array, Array]:
    A, b = draw.regression(m, n)
    return A, b + 2 * draw.sparse(m, m // 10)


@case
def least_absolute_deviations(draw: Draw) -> Case:
    A, b = with_outliers(draw, 80, 10)
    return Case(lambda: fc.L1().shift(b) @ A, (10,), lambda x: cp.norm1(A @ x - b), has_gap=False)


@case
def quantile_regression(draw: Draw) -> Case:
    A, b = with_outliers(draw, 80, 15)
    return Case(
        lambda: fc.Quantile(0.8).shift(b) @ A + 0.1 * fc.L1(),
        (15,),
        lambda x: cp.sum(cp.maximum(0.8 * (A @ x - b), 0.2 * (b - A @ x))) + 0.1 * cp.norm1(x),
    )


@case
def huber_regression(draw: Draw) -> Case:
    A, b = with_outliers(draw, 80, 15)
    return Case(
        lambda: fc.Huber(0.1).shift(b) @ A,
        (15,),
        lambda x: cp.sum(cp.huber(A @ x - b, 0.1)) / 2,
        methods=SMOOTH,
        has_gap=False,
    )


@case
def chebyshev_regression(draw: Draw) -> Case:
    A, b = draw.regression(50, 10)
    return Case(
        lambda: fc.LInf().shift(b) @ A, (10,), lambda x: cp.norm_inf(A @ x - b), has_gap=False
    )


@case
def poisson_regression(draw: Draw) -> Case:
    """Counts whose means are linear in x, as in emission tomography."""
    A = draw.uniform(0, 1, 60, 12) ** 4
    counts = draw.array(1 + draw.rng.poisson(A @ np.abs(20 * draw.sparse(12, 8))))
    return Case(
        lambda: fc.Poisson(counts) @ A + fc.NonNegative(),
        (12,),
        lambda x: cp.sum(A @ x) - counts @ cp.log(A @ x),
        lambda x: [x >= 0],
        methods=COMPOSED | {"em"},
        has_gap=False,
    )
