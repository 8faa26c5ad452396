"""Six pictures, each spoiled in its own way and restored with no weight given."""

import numpy as np
from scipy import ndimage
from skimage import color, data

from fenchel import imaging
from pictures import picture

rng = np.random.default_rng(0)
astronaut = data.astronaut()[20:276, 100:356] / 255
camera = data.camera()[60:316, 140:396] / 255
coins = data.coins()[30:286, 20:276] / 255
galaxies = color.rgb2gray(data.hubble_deep_field()[400:656, 600:856])
cat = data.chelsea()[30:286, 110:366] / 255
motion = np.eye(11) / 11

noisy = astronaut + 0.12 * rng.standard_normal(astronaut.shape)
shaken = ndimage.convolve(camera, motion) + 0.005 * rng.standard_normal(camera.shape)
counts = rng.poisson(300 * ndimage.gaussian_filter(galaxies, 2)) / 300
salted = np.where(rng.random(coins.shape) < 0.3, rng.integers(0, 2, coins.shape), coins)
holes = rng.random(cat.shape[:2]) < 0.7
blurred = ndimage.gaussian_filter(coins, 2) + 0.005 * rng.standard_normal(coins.shape)

cases = [
    ("Gaussian noise", astronaut, noisy, imaging.denoise(noisy, channel_axis=-1)),
    ("motion blur", camera, shaken, imaging.deblur(shaken, motion)),
    ("salt and pepper", coins, salted, imaging.denoise(salted, noise="impulse")),
    ("blurred counts", galaxies, counts, imaging.deblur(counts, "gaussian:2", noise="poisson")),
    ("70 % missing", cat, cat * ~holes[..., None], imaging.inpaint(cat, holes, channel_axis=-1)),
    ("out of focus", coins, blurred, imaging.deblur(blurred, "gaussian:2", penalty="hyperbolic")),
]

with picture(4, rows=3) as grid:
    for pair, (title, clean, spoiled, result) in zip(grid.reshape(-1, 2), cases, strict=True):
        print(f"{title}: {result.message}")
        for axes, image, name in zip(
            pair, [spoiled, result.x], [title, f"weight {result.weight:.2g}"], strict=True
        ):
            axes.imshow(image.clip(0, 1), cmap="gray", vmin=0, vmax=1)
            axes.set_title(f"{name}: {-10 * np.log10(np.mean((image - clean) ** 2)):.1f} dB")
            axes.set_axis_off()
