"""The twins that take more than a line."""

from typing import Any

import numpy as np
from scipy import optimize, special

from catalogue import Map


def soft(v: Any, threshold: Any = 1.0) -> Any:
    return v - np.clip(v, -threshold, threshold)


def shrink(v: Any, norms: Any) -> Any:
    return v * (1 - 1 / np.maximum(norms, 1))


def onto_simplex(v: Any, radius: float) -> Any:
    levels = (np.cumsum(np.sort(v)[::-1]) - radius) / np.arange(1, v.size + 1)
    return np.maximum(v - levels.max(), 0)


def onto_l1_ball(v: Any, radius: float) -> Any:
    return np.copysign(onto_simplex(np.abs(v), radius), v)


def onto_cone(v: Any) -> Any:
    """For a point outside the cone and its polar."""
    norm = np.linalg.norm(v[1:])
    height = (v[0] + norm) / 2
    out = v * (height / norm)
    out[0] = height
    return out


def largest(v: Any, k: int) -> Any:
    kept, out = np.argpartition(np.abs(v), -k)[-k:], np.zeros_like(v)
    out[kept] = v[kept]
    return out


def sorted_l1_prox(v: Any, weights: Any) -> Any:
    sizes, out = np.abs(v), np.empty_like(v)
    order = np.argsort(sizes)[::-1]
    out[order] = optimize.isotonic_regression(sizes[order] - weights, increasing=False).x
    return np.copysign(np.maximum(out, 0), v)


def huber(x: Any) -> Any:
    slope = np.clip(x, -1, 1)
    return slope @ x - slope @ slope / 2


def logistic(margins: Any) -> Any:
    return np.log1p(np.exp(-np.abs(margins))).sum() - np.minimum(margins, 0).sum()


def multinomial_gradient(x: Any, labels: Any) -> Any:
    out = special.softmax(x, axis=1)
    out[np.arange(len(x)), labels] -= 1
    return out


def mcp(x: Any) -> Any:
    sizes = np.minimum(np.abs(x), 3)
    return sizes.sum() - sizes @ sizes / 6


def scad(x: Any) -> Any:
    sizes = np.minimum(np.abs(x), 3.7)
    beyond = np.maximum(sizes - 1, 0)
    return sizes.sum() - beyond @ beyond / 5.4


def scad_prox(v: Any) -> Any:
    sizes = np.abs(v)
    return np.copysign(np.clip((2.7 * sizes - 3.7) / 1.7, np.maximum(sizes - 1, 0), sizes), v)


def positive_root(v: Any, product: Any = 1.0) -> Any:
    """The x ≥ 0 with x(x − v) = product."""
    return (v + np.sqrt(v * v + 4 * product)) / 2


def on_singular_values(change: Map) -> Map:
    def apply(X: Any) -> Any:
        U, values, Vt = np.linalg.svd(X, full_matrices=False)
        values = change(values)
        rank = np.count_nonzero(values)
        return (U[:, :rank] * values[:rank]) @ Vt[:rank]

    return apply


def on_eigenvalues(change: Map) -> Map:
    def apply(X: Any) -> Any:
        values, Q = np.linalg.eigh(X)
        values = change(values)
        half = Q[:, values > 0] * np.sqrt(values[values > 0])
        return half @ half.T

    return apply


def differences(x: Any, periodic: bool = False) -> Any:
    out = np.empty((x.ndim, *x.shape))
    for axis in range(x.ndim):
        given, part = x.swapaxes(0, axis), out[axis].swapaxes(0, axis)
        np.subtract(given[1:], given[:-1], out=part[:-1])
        part[-1] = given[0] - given[-1] if periodic else 0
    return out


def differences_adjoint(u: Any, periodic: bool = False) -> Any:
    out = np.zeros(u.shape[1:])
    for axis in range(len(u)):
        given, part = u[axis].swapaxes(0, axis), out.swapaxes(0, axis)
        part[1:] += given[:-1]
        part[:-1] -= given[:-1]
        if periodic:
            part[0] += given[-1]
            part[-1] -= given[-1]
    return out


def upsample(u: Any) -> Any:
    out = np.zeros([2 * length for length in u.shape])
    out[::2, ::2] = u
    return out


def parts(z: Any) -> Any:
    return np.stack([z.real, z.imag])


def incoherence(*bases: Any) -> float:
    return max(float(np.einsum("ij,ij->i", Q, Q).max() * len(Q) / Q.shape[1]) for Q in bases)
