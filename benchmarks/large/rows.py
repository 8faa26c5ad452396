"""The rows of the table."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

import fenchel as fc
from accuracy import GOAL
from large import Setting
from problems import dense_lasso
from sums import CASES, Case, Draw
from sums.case import Array, squares
from sums.regression import lasso_of

GENERAL = ("pyproximal", "copt", "cvxpy")


@dataclass(frozen=True)
class Row:
    title: str
    make: Callable[[], Case]
    reference: tuple[str, Setting]  # a peer's run that finds the optimum to a hundredth of the goal
    peers: tuple[str, ...] = GENERAL
    target: float = 3  # the ratio to the fastest peer that Fenchel aims for
    goal: float = GOAL


def _sized(name: str, **sizes: Any) -> Callable[[], Case]:
    return lambda: CASES[name](Draw(), **sizes)


def _prox_case(y: Array, penalty: Callable[[], Any], weight: float, **twin: Any) -> Case:
    data = {"y": y, "penalty": penalty, "weight": weight}
    return Case(lambda: fc.SquaredL2(y) + penalty(), y.shape, data=data, **twin)


def _projection(onto: Callable[[], Any], constraints: Callable[[Any], list[Any]]) -> Case:
    y = Draw().normal(10**6)
    # Without the constant |y|²/2, beside which any point of the set would look optimal.
    return _prox_case(y, onto, 1, cost=lambda x: squares(x) - y @ x, constraints=constraints)


def _variation(y: Array, weight: float) -> Case:
    def cost(x: Any) -> Any:
        return squares(x - y) + weight * cp.norm1(cp.diff(x))

    return _prox_case(y, lambda: weight * fc.TotalVariation(), weight, cost=cost)


def _noisy_steps() -> Case:
    draw = Draw()
    return _variation(np.repeat(draw.uniform(0, 1, 1000), 1000) + 0.1 * draw.normal(10**6), 1)


def _wide_lasso() -> Case:
    problem = dense_lasso(1000, 10_000, 50, 10)
    return lasso_of(problem.X, problem.y, problem.alpha * len(problem.y))


CLARABEL = ("cvxpy", Setting("CLARABEL", tol=1e-10))
BACKTRACKING = ("copt", Setting("proximal gradient", iterations=1500))
EXACT = Setting("exact")

ROWS = {
    "lasso": Row("lasso 1000×5000", _sized("lasso", m=1000, n=5000, ratio=50), BACKTRACKING),
    "box": Row(
        "least squares in a box 2000×3000",
        _sized("box_least_squares", m=2000, n=3000, bound=1),
        BACKTRACKING,
    ),
    "group": Row(
        "group lasso 1000×5000",
        _sized("group_lasso", m=1000, n=5000, size=10, ratio=50),
        BACKTRACKING,
    ),
    "fused": Row(
        "fused lasso 1000×5000", _sized("fused_lasso", m=1000, n=5000, ratio=500), BACKTRACKING
    ),
    "scaled": Row(
        "lasso 1200×600, columns over 4 decades",
        _sized("lasso_with_scaled_columns", m=1200, n=600),
        CLARABEL,
    ),
    "portfolio": Row("portfolio of 3000", _sized("portfolio", n=3000), BACKTRACKING),
    "pursuit": Row("basis pursuit 400×1600", _sized("basis_pursuit", m=400, n=1600), CLARABEL),
    "inequalities": Row(
        "regression 2400×1200 under 1200 inequalities",
        _sized("inequality_regression", m=2400, n=1200),
        ("pyproximal", Setting("primal-dual", step_size=0.7, iterations=800)),
    ),
    "constraints": Row(
        "regression 2000×3000 in a box, a ball and a half-space",
        _sized("several_constraints", m=2000, n=3000, reach=0.55),
        ("copt", Setting("primal-dual", step_size=0.17, iterations=1500)),
    ),
    "svm": Row("SVM 5000×100", _sized("svm", m=5000, n=100), CLARABEL),
    "trend": Row("trend filtering 30,000", _sized("trend_filtering", n=30_000), CLARABEL),
    "denoising": Row(
        "isotropic TV 256², to 1e-4",
        _sized("image_denoising", n=256),
        ("pyproximal", Setting("primal-dual", step_size=0.003, iterations=6000)),
        goal=1e-4,
    ),
    "robust-pca": Row(
        "robust PCA 400×300",
        _sized("robust_pca", m=400, n=300, rank=20),
        ("pyproximal", Setting("Douglas-Rachford", step_size=3.9, iterations=500)),
        peers=("pyproximal", "copt"),  # cvxpy's semidefinite form does not fit in memory
    ),
    "covariance": Row(
        "sparse inverse covariance 500²",
        _sized("sparse_inverse_covariance", n=500),
        ("pyproximal", Setting("ADMM", step_size=2, iterations=200)),
        peers=("pyproximal", "copt"),  # nor does this one
    ),
    "simplex": Row(
        "projection on the simplex, 10⁶",
        lambda: _projection(lambda: fc.Simplex(1), lambda x: [x >= 0, cp.sum(x) == 1]),
        ("copt", EXACT),
        peers=("copt",),
        target=5,
    ),
    "l1-ball": Row(
        "projection on the l1 ball, 10⁶",
        lambda: _projection(lambda: fc.L1Ball(1), lambda x: [cp.norm1(x) <= 1]),
        ("copt", EXACT),
        peers=("sporco", "copt"),
        target=5,
    ),
    "tv-noisy": Row(
        "1-D TV prox, 10⁶, noisy", _noisy_steps, ("copt", EXACT), ("prox_tv", "copt"), target=1
    ),
    "tv-smooth": Row(
        "1-D TV prox, 10⁶, smooth",
        lambda: _variation(np.sin(np.linspace(0, 20 * np.pi, 10**6)), 10),
        ("prox_tv", Setting("hybridtautstring")),
        peers=("prox_tv", "copt"),
        target=1,
    ),
    "as-a-sum": Row(
        "lasso 1000×10,000 as a sum, beside `Lasso` at its default `tol`",
        _wide_lasso,
        ("Lasso", Setting("auto", tol=1e-11)),
        peers=("Lasso",),
        target=1,
    ),
}
