"""Learns the strokes of a display from noisy images that lack a third of their pixels."""

import numpy as np

from fenchel.lowrank import NMF
from pictures import picture

SHAPE = (16, 10)
# The rows and the columns of a display's seven segments.
SEGMENTS = [np.s_[row : row + 2, 3:7] for row in (1, 7, 13)]
SEGMENTS += [np.s_[row : row + 4, column : column + 2] for row in (3, 9) for column in (1, 7)]

rng = np.random.default_rng(0)
strokes = np.zeros((7, *SHAPE))
for stroke, segment in zip(strokes, SEGMENTS, strict=True):
    stroke[segment] = 1
brightness = rng.uniform(0.5, 1, (500, 7)) * (rng.random((500, 7)) < 0.6)
clean = brightness @ strokes.reshape(7, -1)
X = rng.poisson(20 * clean + 0.2) / 20
X[rng.random(X.shape) < 1 / 3] = np.nan

model = NMF(7)
filled = model.inverse_transform(model.fit_transform(X))
print(f"{model.status_} in {model.n_iter_} iterations, at a residual of {model.residual_:.0e}")
print(f"error at the missing pixels: {np.sqrt(np.mean((filled - clean)[np.isnan(X)] ** 2)):.3f}")

rows = {"Observed": X, "Parts": model.components_ / model.components_.max(), "Filled in": filled}
with picture(3) as panels:
    for axes, (title, images) in zip(panels, rows.items(), strict=True):
        tiles = np.full((8, *SHAPE), np.nan)
        tiles[: len(images[:8])] = images[:8].reshape(-1, *SHAPE)
        tiles = np.pad(tiles, ((0, 0), (1, 1), (1, 1)), constant_values=np.nan)
        axes.imshow(np.block([list(tiles[:4]), list(tiles[4:])]), vmin=0, vmax=1)
        axes.set(title=title)
        axes.axis("off")
