"""Signals and images."""

import cvxpy as cp
import numpy as np
from scipy import fft, ndimage

import fenchel as fc
from sums.case import (
    QUADRATIC_AND_PROX,
    QUADRATIC_AND_TWO_PROXES,
    SMOOTH,
    Array,
    Case,
    Draw,
    case,
    squares,
)


def variation_fit(y: Array, weight: float) -> Case:
    return Case(
        lambda: fc.SquaredL2(y) + weight * fc.L1() @ fc.Gradient(y.shape),
        y.shape,
        lambda x: squares(x - y) + weight * cp.norm1(cp.diff(x)),
    )


@case
def variation_by_differences(draw: Draw) -> Case:
    return variation_fit(draw.noisy(draw.levels(100), 0.4), 1)


@case
def variation_by_prox(draw: Draw) -> Case:
    y = draw.noisy(draw.levels(100), 0.4)
    return Case(
        lambda: fc.SquaredL2(y) + 2 * fc.TotalVariation(),
        (100,),
        lambda x: squares(x - y) + 2 * cp.norm1(cp.diff(x)),
        methods=QUADRATIC_AND_PROX | {"v-fista"},
    )


@case
def trend_filtering(draw: Draw, n: int = 80) -> Case:
    y = draw.array(np.cumsum(draw.levels(n, n // 16)) / 8 + 0.3 * draw.normal(n))
    D = draw.differences(n, order=2)
    return Case(
        lambda: fc.SquaredL2(y) + 3 * fc.L1() @ D,
        (n,),
        lambda x: squares(x - y) + 3 * cp.norm1(cp.diff(x, 2)),
        data={"y": y, "D": D, "weight": 3},
    )


@case
def isotonic_regression(draw: Draw) -> Case:
    y, D = draw.noisy(np.log1p(np.arange(60)), 0.15), draw.differences(60)
    return Case(
        lambda: fc.SquaredL2(y) + fc.NonNegative() @ D,
        (60,),
        lambda x: squares(x - y),
        lambda x: [x[1:] >= x[:-1]],
    )


@case
def hyperbolic_smoothing(draw: Draw) -> Case:
    y, D = draw.noisy(draw.levels(80), 0.4), draw.differences(80)
    floor = np.full(79, 0.1)
    return Case(
        lambda: fc.SquaredL2(y) + fc.Hyperbolic(0.1) @ D,
        (80,),
        lambda x: squares(x - y) + cp.sum(cp.norm(cp.vstack([cp.diff(x), floor]), 2, axis=0)),
        methods=SMOOTH | {"v-fista"},
    )


@case
def spike_deconvolution(draw: Draw) -> Case:
    psf = draw.array(np.array([1, 4, 6, 4, 1]) / 16)
    H = ndimage.convolve1d(np.eye(64), psf, axis=0, mode="wrap")
    y = draw.noisy(H @ np.abs(draw.sparse(64, 6)))
    return Case(
        lambda: (
            fc.LeastSquares(fc.Convolution(psf, (64,), boundary="periodic"), y)
            + 0.02 * fc.L1()
            + fc.NonNegative()
        ),
        (64,),
        lambda x: squares(H @ x - y) + 0.02 * cp.norm1(x),
        lambda x: [x >= 0],
        methods=QUADRATIC_AND_TWO_PROXES,
    )


@case
def cosine_inpainting(draw: Draw) -> Case:
    C = fft.dct(np.eye(64), norm="ortho", axis=0)
    known = draw.rng.random(64) < 0.6
    y = known * draw.noisy(C.T @ draw.sparse(64, 6))
    return Case(
        lambda: fc.SquaredL2(y) @ fc.Mask(known) + 0.03 * fc.L1() @ fc.Dct((64,)),
        (64,),
        lambda x: squares((x - y)[known]) + 0.03 * cp.norm1(C @ x),
        methods=QUADRATIC_AND_PROX,
    )


def _slopes(x: cp.Expression) -> cp.Expression:
    """Forward differences down and across, in a row each; those past the border are zero."""
    down, across = cp.vstack([x[1:], x[-1:]]) - x, cp.hstack([x[:, 1:], x[:, -1:]]) - x
    return cp.vstack([cp.vec(down, order="C"), cp.vec(across, order="C")])


def _variation(x: cp.Expression) -> cp.Expression:
    return cp.sum(cp.norm(_slopes(x), 2, axis=0))


@case
def image_denoising(draw: Draw, n: int = 12) -> Case:
    y = draw.image(n) + 0.1 * draw.normal(n, n)
    return Case(
        lambda: fc.SquaredL2(y) + 0.1 * fc.GroupL2(axis=0) @ fc.Gradient(y.shape),
        y.shape,
        lambda x: squares(x - y) + 0.1 * _variation(x),
        data={"y": y, "weight": 0.1},
    )


@case
def impulse_denoising(draw: Draw) -> Case:
    y = draw.image(10) + draw.sparse(100, 12).reshape(10, 10)
    return Case(
        lambda: fc.L1().shift(y) + 0.4 * fc.L1() @ fc.Gradient(y.shape),
        y.shape,
        lambda x: cp.sum(cp.abs(x - y)) + 0.4 * cp.sum(cp.abs(_slopes(x))),
    )


@case
def deblurring_in_a_box(draw: Draw) -> Case:
    taps = draw.array([0.2, 0.5, 0.3])
    H = ndimage.convolve1d(np.eye(10), taps, axis=0, mode="reflect")
    y = draw.noisy(H @ draw.image(10) @ H.T)
    return Case(
        lambda: (
            fc.SquaredL2(y) @ fc.Convolution(np.outer(taps, taps), y.shape)
            + 0.01 * fc.TotalVariation()
            + fc.Box(0.1, 0.7)
        ),
        y.shape,
        lambda x: squares(H @ x @ H.T - y) + 0.01 * _variation(x),
        lambda x: [x >= 0.1, x <= 0.7],
    )


@case
def image_inpainting(draw: Draw) -> Case:
    known = draw.rng.random((10, 10)) < 0.6
    y = known * draw.noisy(draw.image(10))
    return Case(
        lambda: fc.SquaredL2(y) @ fc.Mask(known) + 0.05 * fc.TotalVariation(),
        y.shape,
        lambda x: squares(cp.multiply(known, x) - y) + 0.05 * _variation(x),
        has_gap=False,
    )
