"""Classifiers."""

import cvxpy as cp
import numpy as np

import fenchel as fc
from sums.case import SMOOTH, SMOOTH_AND_PROX, Array, Case, Draw, case, squares


def _hinges(scores: cp.Expression, labels: Array) -> cp.Expression:
    return cp.pos(1 - cp.multiply(labels, scores))


def logistic_loss(scores: cp.Expression, labels: Array) -> cp.Expression:
    return cp.sum(cp.logistic(-cp.multiply(labels, scores)))


@case
def svm(draw: Draw, m: int = 80, n: int = 12) -> Case:
    A, labels = draw.classes(m, n)
    weight = m / 50
    return Case(
        lambda: fc.Hinge(labels) @ A + weight * fc.SquaredL2(),
        (n,),
        lambda x: cp.sum(_hinges(A @ x, labels)) + weight * squares(x),
        data={"A": A, "labels": labels, "weight": weight},
    )


@case
def svm_with_intercept(draw: Draw) -> Case:
    features, labels = draw.classes(80, 12)
    A, penalized = draw.array(np.c_[features, np.ones(80)]), draw.array(np.arange(13) < 12)
    return Case(
        lambda: fc.Hinge(labels) @ A + fc.SquaredL2() @ fc.Diagonal(penalized),
        (13,),
        lambda x: cp.sum(_hinges(features @ x[:12] + x[12], labels)) + squares(x[:12]),
        has_gap=False,
    )


@case
def l1_svm(draw: Draw) -> Case:
    A, labels = draw.classes(60, 20)
    return Case(
        lambda: fc.Hinge(labels) @ A + 3 * fc.L1(),
        (20,),
        lambda x: cp.sum(_hinges(A @ x, labels)) + 3 * cp.norm1(x),
    )


@case
def squared_hinge_svm(draw: Draw) -> Case:
    A, labels = draw.classes(80, 12)
    return Case(
        lambda: fc.SquaredHinge(labels) @ A + fc.SquaredL2(),
        (12,),
        lambda x: cp.sum_squares(_hinges(A @ x, labels)) + squares(x),
        methods=SMOOTH | {"v-fista"},
    )


@case
def l1_logistic(draw: Draw) -> Case:
    A, labels = draw.classes(80, 30)
    return Case(
        lambda: fc.Logistic(labels) @ A + 2 * fc.L1(),
        (30,),
        lambda x: logistic_loss(A @ x, labels) + 2 * cp.norm1(x),
        methods=SMOOTH_AND_PROX | {"cd"},
    )


@case
def l2_logistic(draw: Draw) -> Case:
    A, labels = draw.classes(100, 15)
    return Case(
        lambda: fc.Logistic(labels) @ A + fc.SquaredL2(),
        (15,),
        lambda x: logistic_loss(A @ x, labels) + squares(x),
        methods=SMOOTH | {"v-fista", "cd", "newton"},
    )


@case
def unpenalized_logistic(draw: Draw) -> Case:
    A, labels = draw.classes(120, 8)
    return Case(
        lambda: fc.Logistic(labels) @ A,
        (8,),
        lambda x: logistic_loss(A @ x, labels),
        methods=SMOOTH,
        has_gap=False,
    )


@case
def multinomial(draw: Draw) -> Case:
    A = draw.normal(50, 6)
    labels = draw.noisy(A @ draw.normal(6, 3), 0.7).argmax(axis=1)
    chosen = np.eye(3)[labels]
    return Case(
        lambda: fc.Multinomial(labels) @ A + 0.5 * fc.SquaredL2(draw.array(np.zeros((6, 3)))),
        (6, 3),
        lambda x: (
            cp.sum(cp.log_sum_exp(A @ x, axis=1))
            - cp.sum(cp.multiply(chosen, A @ x))
            + 0.5 * squares(x)
        ),
        methods=frozenset({"gd", "nesterov", "v-fista", "lbfgs", "nonlinear-cg", "condat-vu"}),
    )
