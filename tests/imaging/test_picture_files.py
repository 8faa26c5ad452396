"""The commands, on files as Python's imaging libraries save them."""

import subprocess
import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

RAMP = np.tile(np.arange(40, 200, 10, dtype=np.uint8), (12, 1))
SCRATCH = np.arange(12)[:, None].repeat(16, axis=1) == 5


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fenchel(line, status=0):
    command = [sys.executable, "-m", "fenchel", *line.split()]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return done.stdout + done.stderr


def with_alpha(grey, is_opaque):
    return Image.fromarray(np.dstack([grey, 255 * is_opaque]).astype(np.uint8))


@pytest.mark.parametrize(
    "save", [tifffile.imwrite, lambda name, mask: Image.fromarray(mask).save(name)]
)
def test_inpainting_fills_what_is_true_in_a_mask_and_makes_it_visible(save):
    with_alpha(RAMP * ~SCRATCH, ~SCRATCH).save("erased.png")
    save("mask.tif", SCRATCH)
    assert "16 of 192 pixels" in fenchel("inpaint erased.png --mask mask.tif --weight 0 -o out.png")
    grey, alpha = np.moveaxis(np.asarray(Image.open("out.png"), int), 2, 0)
    assert np.abs(grey - RAMP).max() <= 5
    assert alpha.min() >= 254


@pytest.mark.parametrize("command", ["inpaint --mask", "deblur --psf"])
def test_a_shape_that_is_only_in_alpha_is_refused(command):
    np.save("ramp.npy", RAMP)
    with_alpha(np.full_like(RAMP, 255), SCRATCH).save("layer.png")
    assert "without alpha" in fenchel(f"{command} layer.png ramp.npy -o out.png", 1)


@pytest.mark.parametrize("dtype", [np.int32, np.uint32, np.int64])
@pytest.mark.parametrize(("factor", "written"), [(1, np.uint8), (300, np.uint16)])
def test_wide_integers_that_fit_a_png_keep_their_values(dtype, factor, written):
    pixels = factor * RAMP.astype(dtype)
    np.save("wide.npy", pixels)
    fenchel("denoise wide.npy --weight 0 -o out.png")
    np.testing.assert_array_equal(Image.open("out.png"), pixels.astype(written), strict=True)


def test_series_are_not_run_together():
    with tifffile.TiffWriter("two.ome.tif", ome=True) as writer:
        for _ in range(2):
            writer.write(np.stack([RAMP] * 5))
    assert "2 series" in fenchel("denoise two.ome.tif -o out.tif", 1)
