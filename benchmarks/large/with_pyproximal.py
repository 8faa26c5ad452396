from collections.abc import Callable, Iterator
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import pylops
import pyproximal as pp
import scipy.sparse as sp
from pyproximal.optimization import primal, primaldual

from large import Setting, Variant, Watch, squared_norm
from sums.case import Array, Case, Draw

Make = Callable[[], Any]  # terms are built inside the timed call, as Fenchel's are


def variants(row: str, case: Case) -> Iterator[Variant]:
    d, n = SimpleNamespace(**case.data), int(np.prod(case.shape))
    x0 = np.zeros(n)

    def factored() -> Any:
        return pp.L2(pylops.MatrixMult(d.A), d.b, densesolver="factorize")

    def smooth() -> Any:
        if row == "portfolio":
            return pp.Quadratic(pylops.MatrixMult(d.risk), -d.returns)
        operator = pylops.MatrixMult(d.A)
        operator.explicit = False  # or L2 forms AᵀA, which gradients do not need
        return pp.L2(operator, d.b)

    penalties: dict[str, Make] = {
        "lasso": lambda: pp.L1(d.weight),
        "scaled": lambda: pp.L1(d.weight),
        "box": lambda: pp.Box(-d.bound, d.bound),
        "group": lambda: _Transposed(pp.L21(d.size, d.weight), d.size),
        "portfolio": lambda: pp.Simplex(n, 1, xtol=1e-12, ftol=1e-12),
    }
    if row in penalties:
        step = 1 / (squared_norm(d.risk) ** 0.5 if row == "portfolio" else squared_norm(d.A))
        fista = partial(primal.ProximalGradient, acceleration="fista")
        anderson = primal.AndersonProximalGradient
        yield _variant("Anderson", anderson, smooth, penalties[row], x0, step)
        yield _variant("FISTA", fista, smooth, penalties[row], x0, step)
        if row != "portfolio":
            yield _variant("ADMM", primal.ADMM, penalties[row], factored, x0, 1)
    elif row == "fused":
        weights = np.r_[np.full(n, d.weight), np.full(n - 1, d.fusion)]
        L = sp.vstack([sp.eye(n), Draw().differences(n)], "csr")
        yield from _primal_dual(factored, lambda: pp.L1(weights), L, x0, 1)
    elif row == "pursuit":
        yield from _primal_dual(pp.L1, lambda: pp.Box(d.b, d.b), d.A, x0, 0.1)
        plane = partial(pp.AffineSet, pylops.MatrixMult(d.A), d.b, niter=100)
        yield _variant("ADMM", primal.ADMM, pp.L1, plane, x0, 0.1)
    elif row == "inequalities":
        yield from _primal_dual(factored, lambda: pp.Box(-np.inf, d.d), d.C, x0, 1)
    elif row == "constraints":

        def sets() -> list[Any]:
            half_space = pp.HalfSpace(np.ones(n), d.offset)
            return [pp.Box(-d.bound, d.bound), pp.EuclideanBall(0, d.radius), half_space]

        def ppxa(f: Any, gs: list[Any], x0: Array, **settings: Any) -> Any:
            return primal.PPXA([f, *gs], x0, eta=1.7, **settings)

        def forward_backward(f: Any, gs: list[Any], x0: Array, **settings: Any) -> Any:
            return primal.GeneralizedProximalGradient([f], gs, x0, **settings)

        step = 1 / squared_norm(d.A)
        yield _variant("generalized forward-backward", forward_backward, smooth, sets, x0, step)
        yield _variant("PPXA", ppxa, factored, sets, x0, 1)
    elif row == "svm":  # max(1 - t, 0) is (|t - 1| + 1 - t) / 2
        L = d.labels[:, None] * d.A
        f = partial(pp.L2, q=-L.sum(axis=0) / 2, sigma=d.weight)
        yield from _primal_dual(f, partial(pp.L1, 0.5, np.ones(len(L))), L, x0, 1e-3)
    elif row == "trend":
        yield from _primal_dual(lambda: pp.L2(b=d.y), lambda: pp.L1(d.weight), d.D, d.y, 0.01)
    elif row == "denoising":
        f, g = partial(pp.L2, b=d.y.ravel()), partial(pp.L21, 2, d.weight)
        yield from _primal_dual(f, g, Draw().gradient(case.shape[0]), d.y.ravel(), 0.03)
    else:
        if row == "robust-pca":
            f, g = partial(pp.Nuclear, case.shape), partial(pp.L1, d.weight, d.M.ravel())
        else:
            f, g = partial(pp.L1, d.weight), partial(_Likelihood, d.S)
        relaxed = partial(primal.DouglasRachfordSplitting, eta=1.6)
        yield _variant("ADMM", primal.ADMM, f, g, x0, 1)
        yield _variant("Douglas-Rachford", relaxed, g, f, x0, 1)


def _variant(name: str, solver: Any, f: Make, g: Make, x0: Array, step: float) -> Variant:
    def solve(setting: Setting, watch: Watch | None) -> Any:
        result = solver(
            f(), g(), x0=x0, tau=setting.step_size, niter=setting.iterations, callback=watch
        )
        return result[0] if isinstance(result, tuple) else result

    return Variant(name, solve, iterates=True, step=step)


def _primal_dual(f: Make, g: Make, L: Any, x0: Array, step: float) -> Iterator[Variant]:
    A, product = pylops.MatrixMult(L), 0.99 / squared_norm(L)

    def with_dual_step(solver: Any) -> Any:
        return lambda f, g, tau, **rest: solver(f, g, A, tau=tau, mu=product / tau, **rest)

    yield _variant("primal-dual", with_dual_step(primaldual.PrimalDual), f, g, x0, step)
    adaptive = with_dual_step(primaldual.AdaptivePrimalDual)
    yield _variant("adaptive primal-dual", adaptive, f, g, x0, step)


class _Transposed(pp.ProxOperator):
    """L21 on consecutive groups; its own are strided."""

    def __init__(self, norm: Any, size: int) -> None:
        super().__init__()
        self.norm, self.size = norm, size

    def __call__(self, x: Array) -> Any:
        return self.norm(x.reshape(-1, self.size).T.ravel())

    def prox(self, x: Array, tau: float) -> Any:
        shrunk = self.norm.prox(x.reshape(-1, self.size).T.ravel(), tau)
        return shrunk.reshape(self.size, -1).T.ravel()


class _Likelihood(pp.ProxOperator):
    """tr SX - log det X, which the library lacks."""

    def __init__(self, S: Array) -> None:
        super().__init__()
        self.S = S

    def __call__(self, x: Array) -> Any:
        return self.S.ravel() @ x - np.linalg.slogdet(x.reshape(self.S.shape))[1]

    def prox(self, x: Array, tau: float) -> Any:
        values, vectors = np.linalg.eigh(x.reshape(self.S.shape) - tau * self.S)
        half = vectors * np.sqrt((values + np.sqrt(values**2 + 4 * tau)) / 2)
        return (half @ half.T).ravel()
