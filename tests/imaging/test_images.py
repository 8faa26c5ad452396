"""Images as users bring them, and what comes back."""

import os
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
import skimage
from scipy import fft, ndimage

import fenchel as fc
from fenchel.imaging import deblur, denoise, inpaint
from scenes import MODES, psnr, scene, spoil

CLEAN = scene((40, 52))
NOISY = spoil(CLEAN, "gaussian")
EVEN = np.random.default_rng(0).random((4, 4))
EVEN[2, 2] += 6  # heavy off its centre, it would shift a border out of sight
EVEN /= EVEN.sum()


@pytest.mark.parametrize("boundary", MODES)
@pytest.mark.parametrize("weight", [None, 0, 0.01])
@pytest.mark.parametrize("psf", ["gaussian:3", EVEN, np.eye(7) / 7], ids=["bell", "even", "motion"])
def test_a_flat_image_stays_flat(psf, weight, boundary):
    result = deblur(np.full((19, 23), 0.4), psf, weight, boundary=boundary)
    assert result.success
    np.testing.assert_allclose(result.x, 0.4, rtol=1e-9)


@pytest.mark.parametrize("boundary", MODES)
@pytest.mark.parametrize("weight", [0, 1e-6])
def test_an_even_kernel_is_undone_without_a_shift(boundary, weight):
    blurred = ndimage.convolve(CLEAN, EVEN, mode=MODES[boundary])
    np.testing.assert_allclose(deblur(blurred, EVEN, weight, boundary=boundary).x, CLEAN, atol=2e-3)


def test_reflecting_borders_do_not_ring():
    blurred = ndimage.gaussian_filter(CLEAN, 1.5, mode="nearest")
    edges = np.s_[:, [0, 1, -2, -1]]
    by_default, wrapped = (
        deblur(blurred, "gaussian:1.5", 1e-4, **given).x for given in [{}, {"boundary": "periodic"}]
    )
    assert psnr(by_default[edges], CLEAN[edges]) > max(30, psnr(wrapped[edges], CLEAN[edges]) + 15)


def test_a_named_gaussian_is_scipys():
    impulse = np.zeros((9, 21))
    impulse[4, 10] = 1
    psf = ndimage.gaussian_filter(impulse, (1, 2.5), mode="constant")
    named = deblur(NOISY, "Gaussian: 1, 2.5", 0.01)
    np.testing.assert_allclose(named.x, deblur(NOISY, psf, 0.01).x, atol=1e-5)


@pytest.mark.parametrize("shape", [(1,), (1, 1), (31, 1), (1, 31), (1, 1, 31), (5, 1, 7), (2, 2)])
def test_thin_images_keep_their_shape(shape):
    y = np.random.default_rng(0).random(shape)
    line = y.reshape([length for length in shape if length > 1] or [1])
    for restore in [
        denoise,
        lambda image: denoise(image, 0.1, penalty="wavelet"),
        lambda image: deblur(image, "gaussian:1", 0.01),
    ]:
        result = restore(y)
        assert (result.success, result.x.shape) == (True, shape)
        np.testing.assert_allclose(result.x.ravel(), restore(line).x.ravel(), atol=1e-6)


@pytest.mark.parametrize(
    "dtype", ["u1", "u2", ">u2", "u4", "i1", "i2", "?", "f2", "f4", ">f4", "f8"]
)
def test_pixels_are_scaled_as_scikit_image_does(dtype):
    image = (np.random.default_rng(0).integers(-128, 128, (6, 7)) * 257).astype(dtype)
    image[0, 0] = np.iinfo(dtype).min if image.dtype.kind == "i" else 0
    expected = skimage.img_as_float(image.astype(image.dtype.newbyteorder("=")))
    result = denoise(image, 0)
    assert result.success
    assert result.x.dtype == np.promote_types(expected.dtype, "f4")
    np.testing.assert_array_equal(result.x, expected)


def test_counts_and_lists_are_not_scaled():
    counts = np.random.default_rng(0).poisson(50 * CLEAN).astype(np.uint16)
    x = denoise(counts, 0.2, noise="poisson", penalty="anisotropic-tv", tol=1e-7).x
    variation = sum(abs(np.diff(x, axis=axis)).sum() for axis in (0, 1))
    assert x.sum() + 0.2 * variation == pytest.approx(counts.sum(), rel=1e-5)  # optimal in scale
    np.testing.assert_allclose(denoise([0, 0, 4, 4], 1).x, [0.5, 0.5, 3.5, 3.5])


def test_any_layout_and_channel_axis():
    colour = np.stack([NOISY, NOISY[::-1], NOISY**2])
    kept = colour.copy()
    expected = denoise(colour, 0.1, channel_axis=0).x
    for axis in (1, 2, -1):
        result = denoise(np.moveaxis(colour, 0, axis), 0.1, channel_axis=axis)
        np.testing.assert_array_equal(np.moveaxis(result, axis, 0), expected)
    np.testing.assert_array_equal(colour, kept)
    apart = np.stack([denoise(channel, 0.1).x for channel in colour])
    assert abs(apart - expected).max() > 0.02


def test_denoising_in_a_basis_is_soft_thresholding():
    coefficients = fft.dctn(NOISY, norm="ortho")
    expected = fft.idctn(coefficients - coefficients.clip(-0.07, 0.07), norm="ortho")
    np.testing.assert_allclose(denoise(NOISY, 0.07, penalty="dct", tol=1e-7).x, expected, atol=1e-4)


@pytest.mark.parametrize("penalty", ["tv", "hyperbolic", "cauchy"])
def test_inpainting_ignores_what_is_missing(penalty):
    missing = np.random.default_rng(0).random(CLEAN.shape) < 0.4
    result = inpaint(np.where(missing, np.inf, CLEAN), missing, 0, penalty=penalty)
    assert result.success
    np.testing.assert_array_equal(result.x[~missing], CLEAN[~missing])
    assert psnr(result, CLEAN) > 22
    for image in [np.where(missing, np.nan, CLEAN), np.ma.array(CLEAN, mask=missing)]:
        np.testing.assert_array_equal(inpaint(image, weight=0, penalty=penalty).x, result.x)


@pytest.mark.parametrize("weight", [0, 0.04])
def test_a_hole_wider_than_the_rest(weight):
    image = np.full((128, 128), np.nan)
    image[:20, :20] = NOISY[:20, :20]
    result = inpaint(image, weight=weight)
    assert result.success
    assert result.nit < 5000


@pytest.mark.parametrize("height", [1e6, -3e38])
def test_one_wild_pixel(height):
    y = with_pixel(height).astype(np.float32)
    for model in [
        {"weight": 0.002, "penalty": "cauchy", "delta": 0.05},
        {"weight": 0.8, "noise": "impulse"},
    ]:
        wild, tame = denoise(y, **model), denoise(NOISY, **model)
        assert wild.success
        assert psnr(wild.x[8:], tame.x[8:]) > 35
    assert 0 < wild.x[3, 5] < 1


def test_no_penalty_under_poisson_noise_is_richardson_lucy():
    psf = np.outer([1, 2, 1], [1, 2, 1]) / 16
    counts = np.random.default_rng(0).poisson(400 * ndimage.convolve(CLEAN, psf))
    expected = counts.astype(float)
    for _ in range(12):
        expected *= ndimage.convolve(counts / ndimage.convolve(expected, psf), psf)
    for given in [{"weight": 0}, {"method": "em"}]:
        result = deblur(counts, psf, noise="poisson", tol=0, max_iter=12, **given)
        np.testing.assert_allclose(result.x, expected, rtol=1e-9)


RESTORERS = {
    "noise": lambda y, scale=1, **given: denoise(y, 0.05 * scale, **given),
    "volume": lambda y, scale=1, **given: denoise(np.stack([y, y[::-1]]), 0.05 * scale, **given),
    "periodic": lambda y, scale=1, **given: denoise(y, 0.05 * scale, boundary="periodic", **given),
    "blur": lambda y, scale=1, **given: deblur(y, "gaussian:1", 0.01 * scale, **given),
    "smooth": lambda y, scale=1, **given: deblur(
        y, EVEN, 0.01 * scale, penalty="hyperbolic", **given
    ),
    "impulse": lambda y, scale=1, **given: denoise(y, 0.6, noise="impulse", **given),
    "chosen": lambda y, scale=1, **given: denoise(y, **given),
}
EACH_RESTORER = pytest.mark.parametrize("restore", RESTORERS.values(), ids=RESTORERS)


@EACH_RESTORER
def test_threads_change_no_bit(restore):
    y = spoil(scene((301, 211)), "gaussian")
    one, *others = (restore(y, threads=threads) for threads in (1, 2, 5))
    for other in others:
        assert (other.fun, other.gap, other.nit) == (one.fun, one.gap, one.nit)
        np.testing.assert_array_equal(other.x, one.x)


@EACH_RESTORER
@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e-6, 0), (1e30, 0), (1, 1e6)])
def test_units_change_nothing(restore, scale, offset):
    plain, moved = restore(NOISY), restore(scale * NOISY + offset, scale)
    assert moved.success
    assert psnr((moved.x - offset) / scale, plain.x) > 55
    assert moved.nit <= 1.5 * plain.nit + 10


@EACH_RESTORER
def test_limits_and_onlookers(restore):
    best, seen = restore(NOISY, tol=1e-6), []
    with pytest.warns(fc.ConvergenceWarning, match="iteration limit") as warnings:
        short = restore(NOISY, max_iter=5, trace=True, callback=seen.append)
    assert warnings[0].filename == __file__
    assert (short.nit, len(short.trace), len(seen)) == (5, 6, 5)
    assert seen[-1].x.shape == best.x.shape
    assert (short.trace.fun - short.trace.gap <= best.fun).all()
    assert 1e-4 * best.fun < short.fun - best.fun <= short.gap
    assert restore(NOISY, tol=0, max_iter=13).nit == 13
    assert restore(NOISY, callback=lambda now: now.nit == 3).status == "stopped"
    with pytest.warns(fc.ConvergenceWarning, match="time limit"):
        assert np.isfinite(restore(NOISY, time_limit=0).x).all()


def test_rounding_to_single_precision_is_charged_to_the_gap():
    y = (NOISY + 1e4).astype(np.float32)
    with pytest.warns(fc.ConvergenceWarning, match="stalled"):
        result = denoise(y, 0.05, tol=1e-7)
    assert (
        1e-7 * result.fun < result.fun - denoise(y.astype(float), 0.05, tol=1e-7).fun <= result.gap
    )


@pytest.mark.skipif(sys.platform == "win32", reason="sends a signal")
def test_ctrl_c_ends_a_long_run():
    # A test run in the background inherits an ignored SIGINT.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        denoise(scene((300, 300)), 0.1, tol=0, max_iter=10**9)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_denoising_takes_five_images_of_memory(dtype):
    program = f"""
import numpy as np
from fenchel.imaging import denoise
size = lambda name: 1024 * int(open("/proc/self/status").read().split(name)[1].split()[1])
y = np.random.default_rng(0).random((2048, 2048), np.{dtype})
denoise(y[:300, :300])
before = size("VmRSS")
assert denoise(y, 0.05).success
print((size("VmHWM") - before) / y.nbytes)
"""
    assert float(subprocess.check_output([sys.executable, "-c", program])) <= 5


def with_pixel(value):
    image = NOISY.copy()
    image[3, 5] = value
    return image


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: denoise(with_pixel(np.nan)), r"image: .*\[3, 5\] is NaN; `inpaint`"),
        (lambda: deblur(with_pixel(np.nan), EVEN), "`inpaint`"),
        (lambda: inpaint(with_pixel(np.inf)), r"image: .*\[3, 5\] is inf"),
        (lambda: denoise(with_pixel(-1), noise="poisson"), "cannot be negative"),
        (lambda: denoise(np.ones((2, 2, 2, 2))), "image: must have 1 to 3 axes"),
        (lambda: denoise(np.ones(3), channel_axis=0), "image: must have 1 to 3 axes"),
        (lambda: denoise(1.0), "image: must have 1 to 3 axes"),
        (lambda: denoise(np.ones((0, 3))), "image: has no entries"),
        (lambda: denoise(NOISY + 1j), "image: must be real"),
        (lambda: denoise(NOISY, channel_axis=2), "channel_axis"),
        (lambda: denoise(NOISY, -1), "weight: must be finite and at least 0"),
        (lambda: denoise(NOISY, np.nan), "weight"),
        (lambda: denoise(NOISY, penalty="l2"), "penalty: must be one of tv, "),
        (lambda: denoise(NOISY, noise="salt"), "noise: must be one of gaussian, "),
        (lambda: denoise(NOISY, boundary="zero"), "boundary: must be reflect or periodic"),
        (lambda: denoise(NOISY, delta=0.1), "delta: has no effect"),
        (lambda: denoise(NOISY, penalty="cauchy", delta=0), "delta: must be positive"),
        (lambda: denoise(NOISY, penalty="wavelet", levels=20), "levels"),
        (lambda: denoise(NOISY, bounds=(1, 0)), "bounds: no pixel"),
        (lambda: denoise(NOISY, bounds=1), "bounds: must be"),
        (lambda: denoise(NOISY, spacing=(1, 2, 3)), "spacing: must be 2 numbers"),
        (lambda: denoise(NOISY, 0.1, method="lbfgs"), "lbfgs"),
        (lambda: denoise(NOISY, wieght=1), "wieght"),
        (lambda: deblur(NOISY, np.ones(3)), "psf: .* as many axes"),
        (lambda: deblur(NOISY, np.zeros((3, 3))), "psf: is zero everywhere"),
        (lambda: deblur(NOISY, np.full((3, 3), np.nan)), "psf: contains NaN"),
        (lambda: deblur(NOISY, "disc:3"), "psf: must be an array or gaussian"),
        (lambda: deblur(NOISY, "gaussian:-1"), "psf: σ must be"),
        (lambda: deblur(NOISY, "gaussian:1e9"), "psf: .* wider than the image"),
        (lambda: deblur(np.zeros((99, 2, 2)), "gaussian:99"), "psf: .* needs more than"),
        (lambda: deblur(CLEAN, [[1, -0.1]], noise="poisson"), "psf: has negative weights"),
        (lambda: inpaint(NOISY, np.ones(NOISY.shape)), "mask: leaves no pixel"),
        (lambda: inpaint(NOISY, NOISY.T > 0.5), "mask: has the shape"),
        (lambda: inpaint(CLEAN, CLEAN > 0.8, 0, bounds=(0.3, 1)), "bounds: must hold"),
        (lambda: denoise(np.int8(3), 0.1), "image: must have 1 to 3 axes"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
