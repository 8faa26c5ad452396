"""Restorations agree with cvxpy, and their gaps are true bounds."""

import numpy as np
import pytest
from scipy import fft, ndimage

import fenchel as fc
from fenchel.imaging import deblur, denoise, inpaint
from scenes import MODES, Reference, scene, spoil

PENALTIES = [
    {"penalty": "tv"},
    {"penalty": "anisotropic-tv"},
    {"penalty": "hyperbolic", "delta": 0.02},
    {"penalty": "dct"},
    {"penalty": "wavelet", "levels": 2},
]
BELL = np.outer([1, 3, 1], [1, 2, 1]) / 20
LOPSIDED = np.array([[4, 1, 0, 0], [0, 2, 3, 1]]) / 11


def solve_and_check(clean, weight, damage, tol=1e-4, dtype=np.float64, **model):
    """`clean` holds its channels on a first axis, and the product gets them on the last."""
    psf = damage if isinstance(damage, np.ndarray) else None
    mask = np.random.default_rng(2).random(clean.shape[1:]) < 0.4 if damage is inpaint else None
    if psf is not None:
        clean = ndimage.convolve(clean, psf[None], mode=MODES[model.get("boundary", "reflect")])
    y = spoil(clean, model.get("noise", "gaussian")).astype(dtype)
    image, keywords = np.moveaxis(y, 0, -1), {"channel_axis": -1, "tol": tol, **model}
    if psf is not None:
        result = deblur(image, psf, weight, **keywords)
    elif mask is not None:
        result = inpaint(image, mask, weight, **keywords)
    else:
        result = denoise(image, weight, **keywords)
    assert (result.x.dtype, result.x.shape) == (dtype, image.shape)
    reference = Reference(y.astype(float), weight, psf=psf, mask=mask, **model)
    reference.check(result, np.moveaxis(result.x, -1, 0), tol)


DAMAGES = pytest.mark.parametrize(
    "damage", [denoise, inpaint, BELL, LOPSIDED], ids=["noise", "holes", "bell", "lopsided"]
)


@DAMAGES
@pytest.mark.parametrize("boundary", ["reflect", "periodic"])
@pytest.mark.parametrize("noise", ["gaussian", "poisson", "impulse"])
@pytest.mark.parametrize("model", PENALTIES, ids=lambda model: model["penalty"])
def test_every_penalty_noise_and_boundary(model, noise, boundary, damage):
    weight = {"gaussian": 0.02, "poisson": 0.2, "impulse": 0.4}[noise]
    solve_and_check(scene((8, 12))[None], weight, damage, noise=noise, boundary=boundary, **model)


@DAMAGES
@pytest.mark.parametrize("noise", ["gaussian", "poisson", "impulse"])
@pytest.mark.parametrize("model", PENALTIES, ids=lambda model: model["penalty"])
def test_colour_within_bounds_in_single_precision(model, noise, damage):
    clean = np.stack([scene((4, 8), seed) for seed in range(3)])
    solve_and_check(clean, 0.1, damage, dtype=np.float32, noise=noise, bounds=(0.3, 0.7), **model)


@pytest.mark.parametrize("boundary", ["reflect", "periodic"])
@pytest.mark.parametrize("penalty", ["tv", "anisotropic-tv"])
@pytest.mark.parametrize("damage", [denoise, inpaint, "blur"])
@pytest.mark.parametrize("shape", [(1, 37), (2, 23), (1, 67, 2), (1, 2, 7, 5), (2, 5, 3, 3)])
def test_signals_and_volumes_with_spacing(shape, damage, penalty, boundary):
    clean = np.stack([scene(shape[1:], seed) for seed in range(shape[0])])
    if damage == "blur":
        damage = np.random.default_rng(3).random((2, 3, 3)[: len(shape) - 1])
    spacing = (2.0, 0.5, 1.0)[: len(shape) - 1]
    solve_and_check(clean, 0.03, damage, penalty=penalty, boundary=boundary, spacing=spacing)


@DAMAGES
@pytest.mark.parametrize("tol", [1e-2, 1e-6])
@pytest.mark.parametrize("weight", [1e-3, 0.05, 30.0])
def test_any_weight_and_tolerance(weight, tol, damage):
    solve_and_check(scene((11, 13))[None], weight, damage, tol=tol)


@pytest.mark.parametrize("boundary", ["reflect", "periodic"])
def test_splitting_methods_reach_one_value(boundary):
    y = spoil(ndimage.convolve(scene((24, 20)), BELL, mode=MODES[boundary]), "gaussian")
    results = [
        deblur(y, BELL, 0.02, bounds=(0.2, 0.8), boundary=boundary, method=method, tol=1e-7)
        for method in ["auto", "ppxa", "chambolle-pock", "condat-vu", "admm"]
    ]
    assert all(result.success for result in results)
    np.testing.assert_allclose([result.fun for result in results], results[0].fun, rtol=1e-6)


@pytest.mark.parametrize("noise", ["gaussian", "poisson", "impulse"])
@pytest.mark.parametrize("psf", [None, BELL, LOPSIDED], ids=["sharp", "bell", "lopsided"])
@pytest.mark.parametrize("bounded", [False, True])
def test_a_sum_of_terms_takes_the_same_path(noise, psf, bounded):
    shape = (14, 17)
    y = spoil(scene(shape), noise)
    fit = {"gaussian": fc.SquaredL2(y), "poisson": fc.Poisson(abs(y)), "impulse": fc.L1().shift(y)}
    view = fc.Identity(shape) if psf is None else fc.Convolution(psf, shape)
    gradient, bounds = fc.Gradient(shape), (0.25, 0.75) if bounded or noise == "poisson" else None
    total = 0.6 * fc.GroupL2(axis=0) @ gradient + 3 * fit[noise] @ view
    typed = fc.minimize(total + fc.Box(*bounds) if bounds else total, tol=1e-6)
    model = {"noise": noise, "bounds": bounds, "tol": 1e-6}
    ready = denoise(y, 0.2, **model) if psf is None else deblur(y, psf, 0.2, **model)

    assert typed.success
    assert typed.reason in (ready.reason, denoise(y, 0.2, tol=0.1).reason)
    at_ready = total(ready.x)
    assert typed.fun == pytest.approx(total(typed.x), rel=1e-9)
    assert -3 * ready.gap - 1e-9 <= typed.fun - at_ready <= typed.gap + 1e-9
    jumps, data, *box = typed.dual
    assert np.linalg.norm(jumps, axis=0).max() <= 0.6 * (1 + 1e-6)
    assert abs(gradient.T @ jumps + view.T @ data + sum(box)).max() < 1e-6


@pytest.mark.parametrize("weight", [1e-40, 1e-3, 0.3, 1e40])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_denoising_in_an_orthonormal_basis_is_a_soft_threshold(weight, dtype):
    y = spoil(scene((14, 17)), "gaussian").astype(dtype)
    c = fft.dctn(y.astype(float), norm="ortho")
    clipped = np.clip(c, -weight, weight)
    result = denoise(y, weight, penalty="dct")
    assert result.success
    assert result.nit == 0 or weight < 1e-30  # where the transform's rounding outweighs the penalty
    np.testing.assert_allclose(result.x, fft.idctn(c - clipped, norm="ortho"), atol=1e-6)
    assert result.fun - result.gap <= np.sum(clipped * (c - clipped / 2)) * (1 + 1e-14)


def test_a_soft_threshold_as_a_sum_has_its_dual():
    y = spoil(scene((14, 17)), "gaussian")
    basis = fc.Wavelet(y.shape, "db2")
    typed = fc.minimize(0.6 * fc.L1() @ basis + 3 * fc.SquaredL2(y))
    assert "closed form" in typed.reason
    np.testing.assert_allclose(typed.dual[0], np.clip(3 * (basis @ y), -0.6, 0.6), atol=1e-12)
    np.testing.assert_allclose(typed.dual[1], 3 * (typed.x - y), atol=1e-12)


def test_colour_variation_as_a_sum():
    y = spoil(np.stack([scene((9, 11), seed) for seed in range(3)]), "gaussian")
    gradient = fc.PerChannel(fc.Gradient((9, 11), spacing=(2, 1)), 3)
    typed = fc.minimize(fc.SquaredL2(y) + 0.1 * fc.GroupL2(axis=(0, 1)) @ gradient)
    assert "fused sweep" in typed.reason
    Reference(y, 0.1, spacing=(2, 1)).check(typed, typed.x, 1e-6)
    np.testing.assert_allclose(typed.dual[0], typed.x - y, atol=1e-3)


@pytest.mark.parametrize("noise", ["gaussian", "poisson", "impulse"])
@pytest.mark.parametrize("bounds", [None, (0.2, 0.8)])
def test_cauchy_reaches_a_stationary_point(noise, bounds):
    y = spoil(ndimage.convolve(scene((16, 18)), BELL), noise)
    result = deblur(y, BELL, 0.01, penalty="cauchy", delta=0.1, noise=noise, bounds=bounds)
    assert result.success
    assert result.gap is None

    def objective(x):
        t = ndimage.convolve(x, BELL)
        counted = t - y + y * np.log(np.where(y > 0, y / np.maximum(t, 1e-300), 1))
        fit = {"gaussian": (t - y) ** 2 / 2, "poisson": counted, "impulse": abs(t - y)}[noise]
        jumps = [np.diff(x, axis=axis) / 0.1 for axis in (0, 1)]
        return fit.sum() + 0.01 * sum(np.log1p(jump**2).sum() for jump in jumps)

    assert result.fun == pytest.approx(objective(result.x), rel=1e-9)
    low, high = bounds or (0 if noise == "poisson" else -np.inf, np.inf)
    for unit in np.eye(y.size).reshape(-1, *y.shape)[::7]:
        for step in (-1e-3, 1e-3):
            assert objective(np.clip(result.x + step * unit, low, high)) > result.fun * (1 - 1e-6)


@pytest.mark.parametrize("penalty", [fc.L1(), fc.Hyperbolic(0.05)], ids=repr)
def test_the_dual_behind_a_mask_is_the_slope_at_zero(penalty):
    y = spoil(scene((12, 15)), "gaussian")
    kept = np.random.default_rng(0).random(y.shape) < 0.6
    result = fc.minimize(fc.SquaredL2(y) @ fc.Mask(kept) + 0.1 * penalty @ fc.Gradient(y.shape))
    np.testing.assert_allclose(result.dual[0], kept * result.x - y, atol=5e-3)
