from collections.abc import Callable, Iterator
from types import SimpleNamespace
from typing import Any

import copt
import numpy as np
import scipy.sparse as sp
from copt.constraint import L1Ball, L2Ball, LinfBall, SimplexConstraint
from copt.penalty import FusedLasso, GroupL1, L1Norm, TraceNorm
from scipy.linalg import lapack

from large import Setting, Variant, Watch, squared_norm
from sums.case import Array, Case, Draw

Prox = Callable[[Array, float], Any]


def variants(row: str, case: Case) -> Iterator[Variant]:
    d, n = SimpleNamespace(**case.data), int(np.prod(case.shape))
    x0 = np.zeros(n)

    def squares(x: Array) -> Any:
        residual = d.A @ x - d.b
        return residual @ residual / 2, d.A.T @ residual

    def risk(x: Array) -> Any:
        product = d.risk @ x
        return x @ (product / 2 - d.returns), product - d.returns

    def shrink(x: Array, step: float) -> Any:
        return L1Norm(d.weight).prox(x, step)

    def towards_y(x: Array, step: float) -> Any:
        return (x + step * d.y.ravel()) / (1 + step)

    if "penalty" in case.data:
        penalty = {"simplex": SimplexConstraint, "l1-ball": L1Ball}.get(row, FusedLasso)(d.weight)
        penalty.prox(d.y[:9], 1)  # compiles it
        yield Variant("exact", lambda *_: penalty.prox(d.y, 1))
    elif row in ("lasso", "scaled"):
        yield from _proximal_gradient(squares, shrink, x0)
    elif row == "box":
        yield from _proximal_gradient(squares, LinfBall(d.bound).prox, x0)
    elif row == "group":
        groups = GroupL1(d.weight, np.arange(n).reshape(-1, d.size))
        yield from _proximal_gradient(squares, groups.prox, x0)
    elif row == "fused":  # the prox of this sum is the composition of the two
        fuse = FusedLasso(d.fusion).prox
        yield from _proximal_gradient(squares, lambda x, step: shrink(fuse(x, step), step), x0)
    elif row == "portfolio":
        yield from _proximal_gradient(risk, SimplexConstraint().prox, x0 + 1 / n)
    elif row == "covariance":
        start = np.diag(1 / (np.diag(d.S) + d.weight)).ravel()
        yield from _proximal_gradient(lambda x: _likelihood(d.S, x), shrink, start)
    elif row == "pursuit":
        yield _primal_dual(_nothing, L1Norm(1).prox, lambda *_: d.b, d.A, x0, 0.1)
    elif row == "inequalities":
        yield _primal_dual(squares, None, lambda z, _: np.minimum(z, d.d), d.C, x0, 0.1)
    elif row == "constraints":
        L, limit = sp.vstack([sp.eye(n), np.full((1, n), n**-0.5)], "csr"), d.offset * n**-0.5

        def ball_and_half_line(z: Array, step: float) -> Any:
            return np.r_[L2Ball(d.radius).prox(z[:-1], step), min(z[-1], limit)]

        yield _primal_dual(squares, LinfBall(d.bound).prox, ball_and_half_line, L, x0, 0.1)
    elif row == "svm":
        yield _primal_dual(
            _nothing,
            lambda x, step: x / (1 + step * d.weight),
            lambda z, step: z + np.clip(1 - z, 0, step),
            d.labels[:, None] * d.A,
            x0,
            1e-3,
        )
    elif row == "trend":
        yield _primal_dual(_nothing, towards_y, shrink, d.D, d.y, 0.01)
    elif row == "denoising":

        def shrink_pairs(z: Array, step: float) -> Any:
            pairs, threshold = z.reshape(2, -1), step * d.weight
            norms = np.maximum(np.sqrt(pairs[0] ** 2 + pairs[1] ** 2), threshold)
            return (pairs * (1 - threshold / norms)).ravel()

        L = Draw().gradient(case.shape[0])
        yield _primal_dual(_nothing, towards_y, shrink_pairs, L, d.y.ravel(), 0.03)
    elif row == "robust-pca":
        M, nuclear = d.M.ravel(), TraceNorm(1, case.shape).prox
        yield _variant(
            "three-operator splitting",
            lambda step, **rest: copt.minimize_three_split(
                _nothing,
                x0,
                nuclear,
                lambda x, step: M + shrink(x - M, step),
                step_size=step,
                line_search=False,
                **rest,
            ),
            step=1,
        )


def _variant(name: str, solver: Callable[..., Any], step: float | None = None) -> Variant:
    def solve(setting: Setting, watch: Watch | None) -> Any:
        callback = watch and (lambda state: watch(state["x"]))
        return solver(setting.step_size, tol=0, max_iter=setting.iterations, callback=callback).x

    return Variant(name, solve, iterates=True, step=step)


def _proximal_gradient(smooth: Any, prox: Prox, x0: Array) -> Iterator[Variant]:
    def solver(accelerated: bool) -> Callable[..., Any]:
        return lambda _, **rest: copt.minimize_proximal_gradient(
            smooth, x0, prox, jac=True, accelerated=accelerated, **rest
        )

    yield _variant("proximal gradient", solver(False))
    yield _variant("accelerated proximal gradient", solver(True))


def _primal_dual(smooth: Any, f: Prox | None, g: Prox, L: Any, x0: Array, step: float) -> Variant:
    product = 0.99 / squared_norm(L)

    def solver(step: float, **rest: Any) -> Any:
        steps = {"step_size": step, "step_size2": product / step, "line_search": False}
        return copt.minimize_primal_dual(smooth, x0, f, g, L, **steps, **rest)

    return _variant("primal-dual", solver, step)


def _nothing(x: Array) -> Any:
    return 0.0, 0.0


def _likelihood(S: Array, x: Array) -> Any:
    factor, failed = lapack.dpotrf(x.reshape(S.shape))
    if failed:
        return np.inf, x
    inverse = lapack.dpotri(factor)[0]
    gradient = S - inverse - np.triu(inverse, 1).T
    return S.ravel() @ x - 2 * np.log(np.diag(factor)).sum(), gradient.ravel()
