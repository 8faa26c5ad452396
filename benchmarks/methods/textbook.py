"""The methods that step on whole arrays, and the entries that call the user's code."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import linalg, optimize, special

import fenchel as fc
from methods import (
    COSTLY_STEPS,
    STEPS,
    Race,
    named,
    pulled_back,
    regression,
    repeated,
    shrink,
    signal,
)

WEIGHT = 0.01


def forward_backward(entries: int) -> Iterator[Race]:
    A, b = regression(entries)
    fit, zero = fc.LeastSquares(A, b), np.zeros(A.shape[1])
    lasso = fit + WEIGHT * fc.L1()

    def twin(prox: Callable[[Any], Any], momentum: Callable[[int], float]) -> Any:
        x = y = zero
        for k in range(STEPS):
            x, old = prox(y - A.T @ (A @ y - b)), x
            y = x + beta * (x - old) if (beta := momentum(k)) else x
        return x

    sparse = partial(shrink, threshold=WEIGHT)
    fast: dict[str, Any] = {"step": 1, "momentum": "chambolle-dossal"}
    yield Race("gd", named("gd", fit, step=1), partial(twin, np.asarray, lambda _: 0))
    yield Race("ista", named("ista", lasso, step=1), partial(twin, sparse, lambda _: 0))
    for name, objective, prox in ("nesterov", fit, np.asarray), ("fista", lasso, sparse):
        yield Race(name, named(name, objective, **fast), partial(twin, prox, lambda k: k / (k + 4)))
    ours = named("v-fista", lasso, step=1, strong_convexity=1e-4)
    yield Race("v-fista", ours, partial(twin, sparse, lambda _: 0.99 / 1.01))

    def mirror(x: Any) -> tuple[Any]:
        x = x * np.exp(-A.T @ (A @ x - b))
        return (x / x.sum(),)

    ours = named("mirror-descent", fit + fc.Simplex(), step=1, geometry="entropy")
    yield Race("mirror-descent", ours, lambda: repeated(mirror, zero + 1 / len(zero)), False)


def smooth(entries: int) -> Iterator[Race]:
    A, b = regression(entries)
    labels, zero = np.sign(b), np.zeros(A.shape[1])
    loss = fc.Logistic(labels) @ A + 1e-6 * fc.SquaredL2()

    def both(x: Any) -> tuple[float, Any]:
        margins = labels * (A @ x)
        value = 5e-7 * x @ x - special.log_expit(margins).sum()
        return value, 1e-6 * x - A.T @ (labels * special.expit(-margins))

    for name, peer, never in ("lbfgs", "L-BFGS-B", {"ftol": 0}), ("nonlinear-cg", "CG", {}):
        options = {"maxiter": 2 * COSTLY_STEPS, "gtol": 0, **never}
        twin = partial(optimize.minimize, both, zero, method=peer, jac=True, options=options)
        yield Race(name, named(name, loss, steps=2 * COSTLY_STEPS), twin, False)

    def newton(x: Any) -> tuple[Any]:
        chances = special.expit(A @ x)
        root = A * np.sqrt(chances * (1 - chances))[:, None]
        factor = linalg.cho_factor(root.T @ root + 1e-6 * np.eye(len(x)))
        return (x - linalg.cho_solve(factor, both(x)[1]),)

    # An interior-point step factors a matrix of the same form.
    kinked = fc.Hinge(labels) @ A + WEIGHT * fc.SquaredL2()
    for name, objective in ("newton", loss), ("interior-point", kinked):
        ours = named(name, objective, steps=COSTLY_STEPS)
        yield Race(name, ours, lambda: repeated(newton, zero, steps=COSTLY_STEPS), False)


def splitting(entries: int) -> Iterator[Race]:
    A, b = regression(entries)
    fit, penalty, zero = fc.LeastSquares(A, b), WEIGHT * fc.L1(), np.zeros(A.shape[1])

    def with_solve(step: Callable[..., Any], *start: Any) -> Any:
        factor, pull = linalg.cho_factor(A.T @ A + np.eye(len(zero))), A.T @ b
        solve = partial(linalg.cho_solve, factor, check_finite=False)
        return repeated(partial(step, lambda v: solve(v + pull)), *start)

    def douglas_rachford(prox: Any, _: Any, z: Any) -> tuple[Any, Any]:
        x = shrink(z, WEIGHT)
        return x, z + prox(2 * x - z) - x

    def ppxa(prox: Any, x: Any, y: Any) -> tuple[Any, Any]:
        p = np.array([prox(y[0]), shrink(y[1], WEIGHT)])
        mean = (p[0] + p[1]) / 2
        return mean, y + 2 * mean - x - p

    def admm(prox: Any, _: Any, z: Any, u: Any) -> tuple[Any, Any, Any]:
        x = prox(z - u)
        z = shrink(v := x + u, WEIGHT)
        return x, z, v - z

    def davis_yin(_: Any, z: Any) -> tuple[Any, Any]:
        x = z / max(np.linalg.norm(z), 1)
        return x, z + shrink(2 * x - z - A.T @ (A @ x - b), WEIGHT) - x

    twin = partial(with_solve, lambda prox, x: (prox(x),), zero)
    yield Race("proximal-point", named("proximal-point", fit, step=1), twin)
    ours = named("douglas-rachford", fit + penalty, step=1)
    yield Race("douglas-rachford", ours, partial(with_solve, douglas_rachford, zero, zero))
    twin = partial(with_solve, ppxa, zero, np.array([zero, zero]))
    yield Race("ppxa", named("ppxa", fit + penalty, step=0.5), twin)
    twin = partial(with_solve, admm, zero, zero, zero)
    yield Race("admm", named("admm", fit + penalty, rho=1), twin)
    settings: dict[str, Any] = {"options": {"rho": 1}, "tol": 0, "max_iter": STEPS}
    yield Race("admm, two blocks", partial(fc.admm, fit, penalty, **settings), twin)
    ours = named("davis-yin", fit + fc.L2Ball() + penalty, step=1)
    yield Race("davis-yin", ours, lambda: repeated(davis_yin, zero, zero))


def on_a_signal(entries: int) -> Iterator[Race]:
    y = signal(entries)
    D, dual = fc.Gradient(y.shape), np.zeros(len(y) - 1)
    rough, rounded = (fc.SquaredL2(y) + f @ D for f in (fc.L1(), fc.Hyperbolic(0.1)))

    def chambolle_pock(x: Any, ahead: Any, u: Any) -> tuple[Any, Any, Any]:
        u = np.clip(u + 0.4 * np.diff(ahead), -1, 1)
        move = 0.4 / 1.4 * (y - x - pulled_back(u))
        return x + move, x + 2 * move, u

    def condat_vu(x: Any, u: Any) -> tuple[Any, Any]:
        move = 0.4 * (y - x - pulled_back(u))
        return x + move, np.clip(u + 0.4 * np.diff(x + 2 * move), -1, 1)

    ours = named("chambolle-pock", rough, y, primal_step=0.4, dual_step=0.4)
    yield Race("chambolle-pock", ours, lambda: repeated(chambolle_pock, y, y, dual))
    ours = named("condat-vu", rough, y, primal_step=0.4, dual_step=0.4)
    yield Race("condat-vu", ours, lambda: repeated(condat_vu, y, dual))

    def reweighted(x: Any) -> Any:
        weights = np.pad(1 / np.sqrt(np.diff(x) ** 2 + 0.01), 1)
        bands = [-weights[:-1], 1 + weights[:-1] + weights[1:]]
        return linalg.solveh_banded(bands, y, check_finite=False)

    def memory_gradient(x: Any, last: Any) -> tuple[Any, Any]:
        weights = 1 / np.sqrt((d := np.diff(x)) ** 2 + 0.01)
        span = np.array([x - y + pulled_back(weights * d), last])
        images = np.diff(span)
        curvature = span @ span.T + (images * weights) @ images.T
        move = -np.linalg.lstsq(curvature, span @ span[0], rcond=None)[0] @ span
        return x + move, move

    twin = partial(repeated, lambda x: (reweighted(x),), y)
    yield Race("half-quadratic", named("half-quadratic", rounded, y), twin)
    ours = named("3mg", rounded, y, memory=1, metric="none")
    yield Race("3mg", ours, lambda: repeated(memory_gradient, y, 0 * y))

    def value(x: Any) -> Any:
        return np.sum((x - y) ** 2) / 2 + np.sum(np.sqrt(np.diff(x) ** 2 + 0.01))

    def checked(x: Any, before: float) -> tuple[Any, float]:
        after = value(x := reweighted(x))
        assert after <= before * (1 + 1e-12)
        return x, after

    ours = partial(fc.majorize_minimize, value, reweighted, y, tol=0, max_iter=STEPS)
    yield Race("majorize_minimize", ours, lambda: repeated(checked, y, np.inf))

    def smoothed(x: Any) -> Any:
        return x - 0.2 * (x - y + pulled_back(np.clip(np.diff(x), -1, 1)))

    def relaxed(x: Any, _: float) -> tuple[Any, Any]:
        move = smoothed(x) - x
        return x + 0.5 * move, np.linalg.norm(move) / np.linalg.norm(x)

    ours = partial(fc.fixed_point, smoothed, y, options={"relaxation": 0.5}, tol=0, max_iter=STEPS)
    yield Race("fixed_point", ours, lambda: repeated(relaxed, y, np.inf))


def nonnegative(entries: int) -> Iterator[Race]:
    A = np.abs(regression(entries)[0])
    rng, ones = np.random.default_rng(0), np.ones(A.shape[1])
    counts, sums = rng.poisson(20, len(A)), A.sum(axis=0)
    ours = named("em", fc.Poisson(counts) @ A + fc.NonNegative(), ones)
    yield Race("em", ours, lambda: repeated(lambda x: (x * (counts / (A @ x) @ A) / sums,), ones))

    start = [0.1 * rng.random((len(A), 5)), 0.1 * rng.random((5, len(ones)))]
    gradients = [lambda C, D: C @ (D @ D.T) - A @ D.T, lambda C, D: (C.T @ C) @ D - C.T @ A]
    metrics = [lambda C, D: np.sum(D * D), lambda C, D: np.sum(C * C)]
    square = np.sum(A * A)

    def coupling(C: Any, D: Any) -> Any:
        return (square + np.sum(C.T @ C * (D @ D.T))) / 2 - np.sum(C.T @ A * D)

    def sweep(_: Any, C: Any, D: Any, before: float) -> tuple[Any, ...]:
        C = np.maximum(C - gradients[0](C, D) / metrics[0](C, D), 0)
        D = np.maximum(D - gradients[1](C, D) / metrics[1](C, D), 0)
        after = coupling(C, D)
        assert after <= before * (1 + 1e-9)
        return np.append(C, D), C, D, after

    problem = coupling, gradients, [fc.NonNegative()] * 2, start
    ours = partial(fc.palm, *problem, metrics=metrics, tol=0, max_iter=STEPS)
    yield Race("palm", ours, lambda: repeated(sweep, None, *start, np.inf))


GROUPS = [forward_backward, smooth, splitting, on_a_signal, nonnegative]
