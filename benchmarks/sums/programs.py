"""Linear, conic and entropic programs."""

import cvxpy as cp
import numpy as np

import fenchel as fc
from sums.case import COMPOSED, PROXES, TWO_PROXES, Case, Draw, case


@case
def linear_program(draw: Draw) -> Case:
    A = draw.normal(12, 30)
    b, c = A @ draw.uniform(0, 1, 30), A.T @ draw.normal(12) + draw.uniform(0, 2, 30)
    return Case(
        lambda: fc.Linear(c) + fc.Affine(A, b) + fc.NonNegative(),
        (30,),
        lambda x: c @ x,
        lambda x: [A @ x == b, x >= 0],
        methods=PROXES | {"davis-yin", "interior-point"},
        has_gap=False,
    )


@case
def boxed_linear_program(draw: Draw) -> Case:
    A, b, c = draw.normal(25, 20), draw.uniform(0.5, 2, 25), draw.normal(20)
    return Case(
        lambda: fc.Linear(c) + fc.Box(-np.inf, b) @ A + fc.Box(-1, 1),
        (20,),
        lambda x: c @ x,
        lambda x: [A @ x <= b, cp.abs(x) <= 1],
    )


@case
def second_order_cone_program(draw: Draw) -> Case:
    inside = draw.array(np.r_[4, draw.uniform(-1, 1, 7)])
    cones = [draw.normal(8, 10) for _ in range(3)]
    c = sum(A.T @ inside for A in cones)
    return Case(
        lambda: fc.Linear(c) + sum(fc.SecondOrderCone().shift(-inside) @ A for A in cones),
        (10,),
        lambda x: c @ x,
        lambda x: [cp.norm2(A[1:] @ x + inside[1:]) <= A[0] @ x + inside[0] for A in cones],
        has_gap=False,
    )


@case
def matrix_game(draw: Draw) -> Case:
    A = draw.uniform(0, 1, 15, 20)
    return Case(
        lambda: fc.LInf() @ A + fc.Simplex(),
        (20,),
        lambda x: cp.norm_inf(A @ x),
        lambda x: [x >= 0, cp.sum(x) == 1],
        methods=COMPOSED | {"mirror-descent"},
        data={"A": A},
    )


@case
def maximum_entropy(draw: Draw) -> Case:
    A = draw.array(np.r_[np.ones((1, 30)), draw.normal(5, 30)])
    b = A @ draw.array(draw.rng.dirichlet(np.ones(30)))
    return Case(
        lambda: fc.Entropy() + fc.Affine(A, b),
        (30,),
        lambda x: -cp.sum(cp.entr(x)),
        lambda x: [A @ x == b],
        methods=TWO_PROXES,
        has_gap=False,
    )


@case
def analytic_centre(draw: Draw) -> Case:
    A, b = draw.normal(40, 8), draw.uniform(1, 4, 40)
    return Case(
        lambda: fc.LogBarrier().shift(-b) @ -A,
        (8,),
        lambda x: -cp.sum(cp.log(b - A @ x)),
        has_gap=False,
    )
