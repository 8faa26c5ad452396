"""Norms, sets, functions of matrices, and the calculus."""

import importlib.util
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.linalg import norm
from scipy import linalg

import fenchel as fc
from catalogue import (
    Call,
    calls,
    cubic_side,
    indicator,
    normal,
    of_set,
    smooth,
    twins,
)
from catalogue.twins import soft


def norms(n: int) -> Iterator[Call]:
    x, w = normal(n), np.abs(normal(n, seed=1))
    yield from calls("L1", fc.L1(), x, lambda x: np.abs(x).sum(), soft)
    yield from calls("L1, weights", fc.L1(w), x, lambda x: np.abs(x) @ w, lambda v: soft(v, w))
    yield from calls("L2", fc.L2(), x, norm, lambda v: twins.shrink(v, norm(v)))
    yield from calls(
        "LInf",
        fc.LInf(),
        x,
        lambda x: max(x.max(), -x.min()),
        lambda v: v - twins.onto_l1_ball(v, 1),
    )
    for axis, shape in [(0, (2, n // 2)), (1, (n // 5, 5))]:

        def lengths(x: Any, axis: int = axis) -> Any:
            return np.expand_dims(np.sqrt(np.einsum(f"ij,ij->{'ji'[axis]}", x, x)), axis)

        yield from calls(
            f"GroupL2, axis {axis}",
            fc.GroupL2(axis=axis),
            x.reshape(shape),
            lambda x: lengths(x).sum(),
            lambda v: twins.shrink(v, lengths(v)),
        )
    groups = np.random.default_rng(0).permutation(n).reshape(-1, 10)
    owners = np.argsort(groups.ravel()) // 10
    yield from calls(
        "GroupL2, lists",
        fc.GroupL2(groups.tolist()),
        x,
        lambda x: np.sqrt(np.bincount(owners, x * x)).sum(),
        lambda v: v * twins.shrink(1, np.sqrt(np.bincount(owners, v * v)))[owners],
    )
    falling = np.linspace(2, 0.1, n)
    yield from calls(
        "SortedL1",
        fc.SortedL1(falling),
        x,
        lambda x: np.sort(np.abs(x)) @ falling[::-1],
        lambda v: twins.sorted_l1_prox(v, falling),
    )
    taut_string = None
    if importlib.util.find_spec("prox_tv"):
        import prox_tv

        def taut_string(v: Any) -> Any:
            return prox_tv.tv1_1d(v, 1)

    yield from calls(
        "TotalVariation", fc.TotalVariation(), x, lambda x: np.abs(np.diff(x)).sum(), taut_string
    )


def sets(n: int) -> Iterator[Call]:
    v, a, k, room = normal(n), normal(n, seed=1), n // 10, 1 + 1e-9
    radius, b, length = n / 10, float(a @ v - n), a @ a
    yield from of_set(
        "Box",
        fc.Box(-1, 1),
        v,
        lambda x: x.min() >= -1 and x.max() <= 1,
        lambda v: np.clip(v, -1, 1),
    )
    yield from of_set(
        "NonNegative", fc.NonNegative(), v, lambda x: x.min() >= 0, lambda v: np.maximum(v, 0)
    )
    yield from of_set(
        "L1Ball",
        fc.L1Ball(radius),
        v,
        lambda x: np.abs(x).sum() <= radius * room,
        lambda v: twins.onto_l1_ball(v, radius),
    )
    yield from of_set(
        "L2Ball",
        fc.L2Ball(),
        v,
        lambda x: norm(x) <= room,
        lambda v: v * (1 / np.maximum(norm(v), 1)),
    )
    yield from of_set(
        "Simplex",
        fc.Simplex(),
        v,
        lambda x: x.min() >= 0 and abs(x.sum() - 1) < 1e-9,
        lambda v: twins.onto_simplex(v, 1),
    )
    yield from of_set(
        "HalfSpace",
        fc.HalfSpace(a, b),
        v,
        lambda x: a @ x <= b + 1e-9 * n,
        lambda v: v - max(a @ v - b, 0) / length * a,
    )
    yield from of_set(
        "SecondOrderCone",
        fc.SecondOrderCone(),
        v,
        lambda x: norm(x[1:]) <= x[0] * room,
        twins.onto_cone,
    )
    yield from of_set(
        "SparsityAtMost",
        fc.SparsityAtMost(k),
        v,
        lambda x: np.count_nonzero(x != 0) <= k,
        lambda v: twins.largest(v, k),
    )


def of_matrices(n: int) -> Iterator[Call]:
    side = cubic_side(n)
    X = normal(side, side) / side**0.5
    P, margin = X @ X.T + np.eye(side), 1e-9 * np.eye(side)
    nuclear, rank = fc.Nuclear(), fc.RankAtMost(5)
    truncate = twins.on_singular_values(lambda values: values[:5])
    # These two values remember the last matrix, so each call is given the other sign.
    signs = itertools.cycle([1, -1])
    yield Call("Nuclear value", X, lambda X: nuclear(next(signs) * X), lambda X: norm(X, "nuc"))
    yield Call("Nuclear prox", X, nuclear.prox, twins.on_singular_values(soft))
    yield Call(
        "RankAtMost value",
        truncate(X),
        lambda X: rank(next(signs) * X),
        lambda X: indicator(np.linalg.matrix_rank(X) <= 5),
    )
    yield Call("RankAtMost prox", X, rank.prox, truncate)
    yield from of_set(
        "PsdCone",
        fc.PsdCone(),
        X + X.T,
        lambda X: not linalg.lapack.dpotrf(X + margin)[1],
        twins.on_eigenvalues(lambda values: values),
    )
    yield from smooth(
        "LogDet",
        fc.LogDet(),
        P,
        lambda X: -2 * np.log(np.linalg.cholesky(X).diagonal()).sum(),
        twins.on_eigenvalues(twins.positive_root),
        lambda X: -linalg.inv(X),
    )


def calculus(n: int) -> Iterator[Call]:
    x, b, half, f = normal(n), normal(n, seed=1), n // 2, fc.L1()
    yield from calls("c * f", 2 * f, x, lambda x: 2 * np.abs(x).sum(), lambda v: soft(v, 2))
    yield from calls(
        "shift", f.shift(b), x, lambda x: np.abs(x - b).sum(), lambda v: v - np.clip(v - b, -1, 1)
    )
    yield from calls(
        "precompose", f.precompose(2), x, lambda x: 2 * np.abs(x).sum(), lambda v: soft(v, 2)
    )
    yield from calls(
        "f + SquaredL2",
        f + fc.SquaredL2(),
        x,
        lambda x: np.abs(x).sum() + x @ x / 2,
        lambda v: soft(v) / 2,
    )
    yield from of_set(
        "conjugate",
        f.conjugate(),
        x,
        lambda x: x.min() >= -1 and x.max() <= 1,
        lambda v: np.clip(v, -1, 1),
    )
    yield from smooth(
        "moreau_envelope",
        f.moreau_envelope(1),
        x,
        twins.huber,
        lambda v: v - np.clip(v / 2, -1, 1),
        lambda x: np.clip(x, -1, 1),
    )
    split = fc.SeparableSum([(f, slice(half)), (fc.SquaredL2(), slice(half, n))])
    yield from calls(
        "SeparableSum",
        split,
        x,
        lambda x: np.abs(x[:half]).sum() + x[half:] @ x[half:] / 2,
        lambda v: np.concatenate([soft(v[:half]), v[half:] / 2]),
    )


GROUPS = [norms, sets, of_matrices, calculus]
