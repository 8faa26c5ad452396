"""Losses, smooth and concave penalties, and quadratics."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.linalg import norm
from scipy import linalg, special

import fenchel as fc
from catalogue import Call, calls, normal, of_set, smooth, sparse, square, twins
from catalogue.twins import soft


def losses(n: int) -> Iterator[Call]:
    x, c = normal(n), normal(n, seed=1)
    y, positive, counts = np.sign(c), np.exp(x), np.floor(3 * np.abs(c))

    def slack(x: Any) -> Any:
        return np.maximum(1 - y * x, 0)

    yield from smooth(
        "SquaredL2",
        fc.SquaredL2(c),
        x,
        lambda x: norm(x - c) ** 2 / 2,
        lambda v: (v + c) / 2,
        lambda x: x - c,
    )
    yield from smooth("Linear", fc.Linear(c), x, c.dot, lambda v: v - c, lambda x: c.copy())
    yield from smooth(
        "Huber",
        fc.Huber(),
        x,
        twins.huber,
        lambda v: v - np.clip(v / 2, -1, 1),
        lambda x: np.clip(x, -1, 1),
    )
    yield from smooth(
        "Logistic",
        fc.Logistic(y),
        x,
        lambda x: twins.logistic(y * x),
        None,
        lambda x: -y / (1 + np.exp(y * x)),
    )
    rows, labels = np.arange(n // 10), np.arange(n // 10) % 10
    yield from smooth(
        "Multinomial",
        fc.Multinomial(labels),
        x.reshape(-1, 10),
        lambda x: special.logsumexp(x, axis=1).sum() - x[rows, labels].sum(),
        None,
        lambda x: twins.multinomial_gradient(x, labels),
    )
    yield from calls(
        "Hinge",
        fc.Hinge(y),
        x,
        lambda x: slack(x).sum(),
        lambda v: v + y * np.clip(1 - y * v, 0, 1),
    )
    yield from smooth(
        "SquaredHinge",
        fc.SquaredHinge(y),
        x,
        lambda x: norm(slack(x)) ** 2,
        lambda v: v + 2 / 3 * y * slack(v),
        lambda x: -2 * y * slack(x),
    )
    yield from calls(
        "Quantile",
        fc.Quantile(0.3),
        x,
        lambda x: 0.3 * x.sum() - np.minimum(x, 0).sum(),
        lambda v: v - np.clip(v, -0.7, 0.3),
    )
    yield from smooth(
        "Poisson",
        fc.Poisson(counts),
        positive,
        lambda x: x.sum() - counts @ np.log(x),
        lambda v: twins.positive_root(v - 1, counts),
        lambda x: 1 - counts / x,
    )
    yield from smooth(
        "LogBarrier",
        fc.LogBarrier(),
        positive,
        lambda x: -np.log(x).sum(),
        twins.positive_root,
        lambda x: -1 / x,
    )
    yield from smooth(
        "Entropy",
        fc.Entropy(),
        positive,
        lambda x: x @ np.log(x),
        lambda v: special.wrightomega(v - 1),
        lambda x: np.log(x) + 1,
    )


def penalties(n: int) -> Iterator[Call]:
    x = 2 * normal(n)
    yield from smooth(
        "Hyperbolic",
        fc.Hyperbolic(1),
        x,
        lambda x: np.sqrt(x * x + 1).sum(),
        None,
        lambda x: x / np.sqrt(x * x + 1),
    )
    yield from smooth(
        "Cauchy",
        fc.Cauchy(1),
        x,
        lambda x: np.log1p(x * x).sum(),
        None,
        lambda x: 2 * x / (x * x + 1),
    )
    yield from smooth(
        "Welsch",
        fc.Welsch(1),
        x,
        lambda x: -np.expm1(x * x / -2).sum(),
        None,
        lambda x: x * np.exp(x * x / -2),
    )
    yield from calls(
        "L0", fc.L0(), x, lambda x: np.count_nonzero(x != 0), lambda v: v * (v * v > 2)
    )
    yield from calls(
        "Mcp", fc.Mcp(), x, twins.mcp, lambda v: np.where(np.abs(v) > 3, v, 1.5 * soft(v))
    )
    yield from calls("Scad", fc.Scad(), x, twins.scad, twins.scad_prox)


def quadratics(n: int) -> Iterator[Call]:
    """Both sides keep their factorizations between calls."""
    side = square(n)[0]
    A, b, x = normal(2 * side, side // 2), normal(2 * side, seed=1), normal(side // 2, seed=2)
    pulled, inverse = A.T @ b, linalg.inv(A.T @ A + np.eye(len(x)))
    yield from smooth(
        "LeastSquares",
        fc.LeastSquares(A, b),
        x,
        lambda x: norm(A @ x - b) ** 2 / 2,
        lambda v: inverse @ (v + pulled),
        lambda x: (A @ x - b) @ A,
    )
    wide, lift = np.ascontiguousarray(A.T), np.linalg.pinv(A.T)
    yield from of_set(
        "Affine",
        fc.Affine(wide, x),
        b,
        lambda z: norm(wide @ z - x) < 1e-9,
        lambda v: v - lift @ (wide @ v - x),
    )
    root, q = normal(side, side), normal(side, seed=1)
    P = root @ root.T / side
    resolvent = linalg.inv(P + np.eye(side))
    yield from smooth(
        "Quadratic",
        fc.Quadratic(P, q),
        normal(side, seed=2),
        lambda x: x @ (P @ x / 2 + q),
        lambda v: resolvent @ (v - q),
        lambda x: P @ x + q,
    )
    S = sparse(n)
    d, z, flipped = normal(S.shape[0]), normal(S.shape[1]), S.T
    f = fc.LeastSquares(S, d)
    yield Call("LeastSquares, sparse value", z, f, lambda x: norm(S @ x - d) ** 2 / 2)
    yield Call("LeastSquares, sparse gradient", z, f.gradient, lambda x: flipped @ (S @ x - d))


GROUPS = [losses, penalties, quadratics]
