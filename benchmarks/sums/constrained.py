"""Problems whose constraints are the point."""

import cvxpy as cp
import numpy as np

import fenchel as fc
from sums.case import (
    PROXES,
    QUADRATIC_AND_PROX,
    QUADRATIC_AND_TWO_PROXES,
    TWO_PROXES,
    Array,
    Case,
    Draw,
    case,
    l1_weight,
    squares,
)


def nonnegative_fit(A: Array, b: Array) -> Case:
    return Case(
        lambda: fc.LeastSquares(A, b) + fc.NonNegative(),
        A.shape[1:],
        lambda x: squares(A @ x - b),
        lambda x: [x >= 0],
        methods=QUADRATIC_AND_PROX,
    )


@case
def nonnegative_least_squares(draw: Draw) -> Case:
    return nonnegative_fit(*draw.regression(60, 30))


@case
def box_least_squares(draw: Draw, m: int = 40, n: int = 50, bound: float = 0.5) -> Case:
    A = draw.design(m, n)
    b = draw.noisy(A @ draw.normal(n))
    return Case(
        lambda: fc.LeastSquares(A, b) + fc.Box(-bound, bound),
        (n,),
        lambda x: squares(A @ x - b),
        lambda x: [x >= -bound, x <= bound],
        methods=QUADRATIC_AND_PROX,
        data={"A": A, "b": b, "bound": bound},
    )


@case
def l1_ball_regression(draw: Draw) -> Case:
    A, b = draw.regression(40, 80)
    return Case(
        lambda: fc.LeastSquares(A, b) + fc.L1Ball(3),
        (80,),
        lambda x: squares(A @ x - b),
        lambda x: [cp.norm1(x) <= 3],
        methods=QUADRATIC_AND_PROX,
    )


@case
def trust_region(draw: Draw) -> Case:
    A, q = draw.design(20, 30), draw.normal(30)
    return Case(
        lambda: fc.Quadratic(A.T @ A, q) + fc.L2Ball(2),
        (30,),
        lambda x: squares(A @ x) + q @ x,
        lambda x: [cp.norm2(x) <= 2],
        methods=QUADRATIC_AND_PROX,
    )


@case
def equality_regression(draw: Draw) -> Case:
    (A, b), C, d = draw.regression(60, 30), draw.normal(5, 30), draw.normal(5)
    return Case(
        lambda: fc.LeastSquares(A, b) + fc.Affine(C, d),
        (30,),
        lambda x: squares(A @ x - b),
        lambda x: [C @ x == d],
        methods=QUADRATIC_AND_PROX,
    )


def inequality_fit(A: Array, b: Array, C: Array, d: Array) -> Case:
    return Case(
        lambda: fc.LeastSquares(A, b) + fc.Box(-np.inf, d) @ C,
        A.shape[1:],
        lambda x: squares(A @ x - b),
        lambda x: [C @ x <= d],
        data={"A": A, "b": b, "C": C, "d": d},
    )


@case
def inequality_regression(draw: Draw, m: int = 60, n: int = 30) -> Case:
    return inequality_fit(*draw.regression(m, n), draw.design(n, n), draw.uniform(0, 0.2, n))


@case
def basis_pursuit(draw: Draw, m: int = 30, n: int = 80) -> Case:
    A = draw.design(m, n)
    b = A @ draw.sparse(n, m // 4)
    return Case(
        lambda: fc.L1() + fc.Affine(A, b),
        (n,),
        cp.norm1,
        lambda x: [A @ x == b],
        methods=TWO_PROXES,
        data={"A": A, "b": b},
    )


@case
def basis_pursuit_denoising(draw: Draw) -> Case:
    A, b = draw.regression(30, 80)
    radius = 0.3 * float(np.linalg.norm(b))
    return Case(
        lambda: fc.L1() + fc.L2Ball(radius).shift(b) @ A,
        (80,),
        cp.norm1,
        lambda x: [cp.norm2(A @ x - b) <= radius],
    )


@case
def dantzig_selector(draw: Draw) -> Case:
    A, b = draw.regression(30, 40)
    bound = l1_weight(A, b)
    return Case(
        lambda: fc.L1() + fc.Box(-bound, bound).shift(A.T @ b) @ (A.T @ A),
        (40,),
        cp.norm1,
        lambda x: [cp.abs(A.T @ (A @ x - b)) <= bound],
    )


@case
def portfolio(draw: Draw, n: int = 40) -> Case:
    """Long-only, with a few factors of risk."""
    loadings = 0.1 * draw.normal(n, n // 10)
    risk = loadings @ loadings.T + np.diag(draw.uniform(0.01, 0.1, n))
    returns = draw.uniform(0, 0.03, n)
    return Case(
        lambda: fc.Quadratic(risk, -returns) + fc.Simplex(),
        (n,),
        lambda x: cp.quad_form(x, risk, assume_PSD=True) / 2 - returns @ x,
        lambda x: [x >= 0, cp.sum(x) == 1],
        methods=QUADRATIC_AND_PROX | {"mirror-descent"},
        cost_unit=0.01,
        data={"risk": risk, "returns": returns},
    )


@case
def capped_simplex_regression(draw: Draw) -> Case:
    A, b = draw.regression(30, 40)
    return Case(
        lambda: fc.LeastSquares(A, b) + fc.Simplex(2) + fc.Box(0, 0.2),
        (40,),
        lambda x: squares(A @ x - b),
        lambda x: [x >= 0, x <= 0.2, cp.sum(x) == 2],
        methods=QUADRATIC_AND_TWO_PROXES,
    )


@case
def several_constraints(draw: Draw, m: int = 40, n: int = 50, reach: float = 0.4) -> Case:
    (A, b), normal = draw.regression(m, n), draw.array(np.ones(n))
    radius, offset = reach * float(np.linalg.norm(b)), -0.02 * n
    return Case(
        lambda: (
            fc.LeastSquares(A, b)
            + fc.Box(-0.3, 0.3)
            + fc.L2Ball(radius)
            + fc.HalfSpace(normal, offset)
        ),
        (n,),
        lambda x: squares(A @ x - b),
        lambda x: [x >= -0.3, x <= 0.3, cp.norm2(x) <= radius, cp.sum(x) <= offset],
        methods=PROXES,
        data={"A": A, "b": b, "bound": 0.3, "radius": radius, "offset": offset},
    )
