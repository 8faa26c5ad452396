"""Each operator's product and its adjoint's, and the functions of `fenchel.analysis`."""

import importlib.util
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import fft, ndimage, signal
from scipy.sparse.linalg import aslinearoperator, eigsh, svds

import fenchel as fc
from catalogue import Call, Map, cubic_side, normal, sparse, square, twins
from fenchel import analysis


def products(name: str, L: Any, forward: Map | None, adjoint: Map | None) -> Iterator[Call]:
    flipped = L.T
    yield Call(f"{name} forward", normal(*L.input_shape), lambda x: L @ x, forward)
    yield Call(f"{name} adjoint", normal(*L.output_shape), lambda u: flipped @ u, adjoint)


def matrices(n: int) -> Iterator[Call]:
    dense, S = normal(*square(n)), sparse(n)
    given = {"by rows": dense, "by columns": dense.T, "CSR": S, "CSC": S.tocsc()}
    for name, A in {**given, "LinearOperator": aslinearoperator(S)}.items():
        yield from products(f"matrix, {name}", fc.as_operator(A), A.dot, A.T.dot)
    for name in "by rows", "CSR":
        A, L = given[name], fc.as_operator(given[name])
        yield Call(f"matrix, {name}, 8 columns forward", normal(A.shape[1], 8), L, A.dot)
        yield Call(f"matrix, {name}, 8 columns adjoint", normal(A.shape[0], 8), L.T, A.T.dot)


def local(n: int) -> Iterator[Call]:
    shape = square(n)
    d = normal(*shape, seed=1)
    mask, D, G = d > 0, fc.Diagonal(d), fc.Gradient(shape)
    yield from products("Identity", fc.Identity(shape), np.copy, np.copy)
    yield from products("Diagonal", D, d.__mul__, d.__mul__)
    yield from products("Mask", fc.Mask(mask), mask.__mul__, mask.__mul__)
    yield from products(
        "Downsample", fc.Downsample(shape, 2), lambda x: x[::2, ::2].copy(), twins.upsample
    )
    forward, adjoint = twins.differences, twins.differences_adjoint
    for grid in (n,), shape, (cubic_side(n) // 3,) * 3:
        yield from products(f"Gradient, {len(grid)}-D", fc.Gradient(grid), forward, adjoint)
    yield from products(
        "Gradient, periodic",
        fc.Gradient(shape, "periodic"),
        partial(forward, periodic=True),
        partial(adjoint, periodic=True),
    )
    yield from products("PerChannel", fc.PerChannel(D, 3), d.__mul__, d.__mul__)
    yield from products(
        "Stack",
        fc.Stack([D, fc.Identity(shape)]),
        lambda x: np.stack([d * x, x]),
        lambda u: d * u[0] + u[1],
    )
    yield from products("L + M", D + fc.Identity(shape), lambda x: d * x + x, lambda u: d * u + u)
    yield from products("c * L", 2 * D, lambda x: 2 * (d * x), lambda u: 2 * (d * u))
    yield from products("L @ M", G @ D, lambda x: forward(d * x), lambda u: d * adjoint(u))


def convolutions(n: int) -> Iterator[Call]:
    shape = square(n)
    small, large, taps = normal(3, 3), normal(9, 9), normal(31)
    convolve, correlate = (
        partial(ndimage.convolve, weights=small),
        partial(ndimage.correlate, weights=small),
    )
    yield from products("Convolution, 3×3 reflect", fc.Convolution(small, shape), convolve, None)
    yield from products(
        "Convolution, 3×3 periodic",
        fc.Convolution(small, shape, "periodic"),
        partial(convolve, mode="wrap"),
        partial(correlate, mode="wrap"),
    )
    yield from products(
        "Convolution, 9×9 zero",
        fc.Convolution(large, shape, "zero"),
        lambda x: signal.fftconvolve(x, large, "same"),
        lambda u: signal.fftconvolve(u, large[::-1, ::-1], "same"),
    )
    yield from products(
        "Convolution, 1-D zero",
        fc.Convolution(taps, n, "zero"),
        lambda x: np.convolve(x, taps, "same"),
        lambda u: np.correlate(u, taps, "same"),
    )


def transforms(n: int) -> Iterator[Call]:
    for shape in (n,), square(n):
        axes = f"{len(shape)}-D"
        yield from products(
            f"Dct, {axes}",
            fc.Dct(shape),
            partial(fft.dctn, norm="ortho"),
            partial(fft.idctn, norm="ortho"),
        )
        yield from products(
            f"Fourier, {axes}",
            fc.Fourier(shape),
            lambda x: twins.parts(fft.fftn(x, norm="ortho")),
            lambda u: fft.ifftn(u[0] + 1j * u[1], norm="ortho").real,
        )
        even = tuple(length // 4 * 4 for length in shape)
        for name in "haar", "db4":
            L = fc.Wavelet(even, name, levels=2)
            yield from products(f"Wavelet, {axes} {name}", L, *pywavelets(even, name))


def pywavelets(shape: tuple[int, ...], name: str) -> tuple[Map | None, Map | None]:
    if not importlib.util.find_spec("pywt"):
        return None, None
    import pywt

    wavelet, mode = pywt.Wavelet(name), "periodization"

    def analyse(x: Any) -> Any:
        return pywt.coeffs_to_array(pywt.wavedecn(x, wavelet, mode, level=2))

    places = analyse(np.zeros(shape))[1]
    return (
        lambda x: analyse(x)[0],
        lambda u: pywt.waverecn(pywt.array_to_coeffs(u, places), wavelet, mode),
    )


def measurements(n: int) -> Iterator[Call]:
    def largest(A: Any) -> Any:
        return svds(A, 1, tol=0.05, return_singular_vectors=False, rng=0)[0]

    def leading(X: Any) -> float:
        U, _, Vt = np.linalg.svd(X, full_matrices=False)
        return twins.incoherence(U[:, :5], Vt[:5].T)

    A, side = normal(*square(n)), cubic_side(n)
    for name, matrix in {"dense": A, "sparse": sparse(n)}.items():
        yield Call(f"operator_norm, {name}", matrix, analysis.operator_norm, largest, tol=0.02)
    yield Call("check_adjoint", A, analysis.check_adjoint)
    yield Call("check_gradient", normal(n), partial(analysis.check_gradient, fc.Huber()))
    yield Call(
        "classify_stationary_point, Hessian",
        A + A.T,
        lambda H: analysis.classify_stationary_point(H)[1:3],
        lambda H: eigsh(H, 2, which="BE", tol=1e-6, rng=0)[0],
        tol=1e-4,
    )
    classify = partial(analysis.classify_stationary_point, fc.Cauchy(1))
    yield Call("classify_stationary_point, function", np.zeros(n), classify)
    yield Call("incoherence", normal(side, side), partial(analysis.incoherence, rank=5), leading)
    yield Call(
        "incoherence, factors",
        normal(2, n // 10, 5),
        lambda pair: analysis.incoherence(tuple(pair)),
        lambda pair: twins.incoherence(*np.linalg.qr(pair).Q),
    )
    ring = np.roll(np.eye(side), 1, axis=0)
    yield Call(
        "spectral_gap",
        (np.eye(side) + ring + ring.T) / 3,
        analysis.spectral_gap,
        lambda W: 1 - np.sort(np.abs(np.linalg.eigvalsh(W)))[-2],
        tol=1e-6,
    )


GROUPS = [matrices, local, convolutions, transforms, measurements]
