"""The weights that are chosen, beside the best ones."""

import numpy as np
import pytest
from scipy import ndimage
from skimage import data

from fenchel.imaging import deblur, denoise, inpaint
from scenes import psnr, scene, spoil

CAMERA = data.camera()[40:340, 120:420] / 255
IMAGES = {
    "camera": (CAMERA, {}),
    "cat": (data.chelsea()[50:200, 120:290] / 255, {"channel_axis": -1}),
    "volume": (scene((20, 40, 44)), {"spacing": (2, 1, 1)}),
    "signal": (np.sin(np.linspace(0, 20, 6000)).round(1), {}),
    **{
        name: (CAMERA[::2, ::2], {"penalty": name})
        for name in ["anisotropic-tv", "hyperbolic", "cauchy", "dct", "wavelet"]
    },
}


def shortfall(restore, clean, factors=(0.5, 0.7, 0.85, 1.2, 1.4, 2)):
    """In dB, and the result that falls so far short."""
    chosen = restore(None)
    assert chosen.success
    np.testing.assert_array_equal(restore(chosen.weight).x, chosen.x)
    best = max(psnr(restore(factor * chosen.weight), clean) for factor in factors)
    return best - psnr(chosen, clean), chosen


@pytest.mark.parametrize("level", [0.03, 0.15])
@pytest.mark.parametrize(("clean", "model"), IMAGES.values(), ids=IMAGES)
def test_denoising_is_within_half_a_decibel(clean, model, level):
    y = clean + level * np.random.default_rng(5).standard_normal(clean.shape)
    loss, chosen = shortfall(lambda weight: denoise(y, weight, **model), clean)
    assert loss < 0.5
    grain = denoise(clean, **model).noise_level  # a photograph has noise of its own
    assert chosen.noise_level == pytest.approx(np.hypot(level, grain), rel=0.1)


@pytest.mark.parametrize(
    ("noise", "level"), [("poisson", np.sqrt(CAMERA.mean() / 8)), ("impulse", 0.15)]
)
def test_other_noise(noise, level):
    y = spoil(CAMERA, noise)
    loss, chosen = shortfall(lambda weight: denoise(y, weight, noise=noise), CAMERA)
    assert loss < 0.5
    assert chosen.noise_level == pytest.approx(level, rel=0.1)


def test_deblurring_and_inpainting():
    rng = np.random.default_rng(5)
    noise, missing = 0.02 * rng.standard_normal(CAMERA.shape), rng.random(CAMERA.shape) < 0.5
    blurred = ndimage.gaussian_filter(CAMERA, 1.5) + noise
    for restore in [
        lambda weight: deblur(blurred, "gaussian:1.5", weight),
        lambda weight: inpaint(CAMERA + noise, missing, weight),
    ]:
        assert shortfall(restore, CAMERA, (0.3, 3))[0] < 0.5


def test_padding_does_not_hide_the_noise():
    y = np.pad(spoil(CAMERA, "gaussian"), 150)
    assert denoise(y).noise_level == pytest.approx(0.05, rel=0.1)


def test_a_clean_drawing_is_left_alone():
    drawing = np.kron(np.eye(4), np.ones((20, 20)))
    assert abs(denoise(drawing).x - drawing).max() < 0.01
    assert denoise(drawing, 0.1).noise_level is None


def test_a_drawn_bar_does_not_hide_the_noise():
    y = spoil(CAMERA, "gaussian")
    y[:, :90] = np.linspace(0, 1, len(y))[:, None]
    assert denoise(y).noise_level == pytest.approx(0.05, rel=0.1)


@pytest.mark.parametrize(
    "psf", [np.outer(*[np.hanning(13)] * 2) / 36, np.eye(9) / 9], ids=["bell", "motion"]
)
def test_a_scene_that_goes_on_past_the_border_does_not_ring(psf):
    inner = np.s_[20:220, 20:220]
    y = np.round(255 * ndimage.convolve(CAMERA, psf))[inner] / 255
    loss, chosen = shortfall(lambda weight: deblur(y, psf, weight), CAMERA[inner], (0.3, 3))
    assert loss < 1
    assert psnr(chosen, CAMERA[inner]) > psnr(y, CAMERA[inner]) + 2
