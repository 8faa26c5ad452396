"""Problems whose rows, columns or units span many decades."""

from dataclasses import replace

import cvxpy as cp
import numpy as np

import fenchel as fc
from sums.case import SMOOTH, Array, Case, Draw, case, l1_weight, squares
from sums.classification import logistic_loss
from sums.constrained import inequality_fit, nonnegative_fit
from sums.regression import lasso_of, with_outliers
from sums.signals import variation_fit


def _decades(draw: Draw, n: int, decades: float) -> Array:
    return draw.array(draw.rng.permutation(np.logspace(-decades / 2, decades / 2, n)))


@case
def lasso_with_scaled_columns(draw: Draw, m: int = 60, n: int = 30) -> Case:
    (A, b), scales = draw.regression(m, n), _decades(draw, n, 4)
    return replace(lasso_of(A * scales, b, l1_weight(A, b)), units=1 / scales)


@case
def nonnegative_with_scaled_columns(draw: Draw) -> Case:
    (A, b), scales = draw.regression(60, 30), _decades(draw, 30, 6)
    return replace(nonnegative_fit(A * scales, b), units=1 / scales)


@case
def logistic_with_scaled_columns(draw: Draw) -> Case:
    (features, labels), scales = draw.classes(80, 10), _decades(draw, 10, 4)
    A = features * scales
    return Case(
        lambda: fc.Logistic(labels) @ A + fc.SquaredL2(),
        (10,),
        lambda x: logistic_loss(A @ x, labels) + squares(x),
        methods=SMOOTH,
    )


@case
def inequalities_with_scaled_rows(draw: Draw) -> Case:
    (A, b), scales = draw.regression(60, 30), _decades(draw, 20, 6)
    C, d = draw.design(20, 30), draw.uniform(0, 0.2, 20)
    return inequality_fit(A, b, scales[:, None] * C, scales * d)


@case
def deviations_with_scaled_rows(draw: Draw) -> Case:
    (A, b), scales = with_outliers(draw, 60, 10), _decades(draw, 60, 4)
    A, b = scales[:, None] * A, scales * b
    return Case(
        lambda: fc.L1().shift(b) @ A + fc.L1(), (10,), lambda x: cp.norm1(A @ x - b) + cp.norm1(x)
    )


@case
def lasso_in_millions(draw: Draw) -> Case:
    A, b = draw.regression(40, 80)
    return replace(lasso_of(A, 1e6 * b, 1e6 * l1_weight(A, b)), units=1e6, cost_unit=1e12)


@case
def basis_pursuit_in_millionths(draw: Draw) -> Case:
    A = draw.design(25, 60)
    b = A @ draw.sparse(60, 8)
    return Case(
        lambda: fc.L1() + fc.Box(1e-6 * b, 1e-6 * b) @ A,
        (60,),
        lambda x: 1e-6 * cp.norm1(1e6 * x),
        lambda x: [1e6 * A @ x == b],
        units=1e-6,
        cost_unit=1e-6,
    )


@case
def variation_with_an_offset(draw: Draw) -> Case:
    return replace(variation_fit(1e4 + draw.noisy(draw.levels(80), 0.4), 1), origin=1e4)
