"""Learns the strokes that make up small pictures: ½‖CD - X‖² + λ‖C‖₁, with atoms of norm ≤ 1."""

import numpy as np

import fenchel as fc
from pictures import picture

rng = np.random.default_rng(0)
bars = np.kron(np.eye(6), np.ones(6)), np.kron(np.ones(6), np.eye(6))
strokes = np.vstack(bars) / np.sqrt(6)
amounts = rng.uniform(1, 2, (500, 12)) * (rng.random((500, 12)) < 0.2)
X = amounts @ strokes + 0.1 * rng.standard_normal((500, 36))

result = fc.palm(
    lambda C, D: np.sum((C @ D - X) ** 2) / 2,
    [lambda C, D: (C @ D - X) @ D.T, lambda C, D: C.T @ (C @ D - X)],
    [0.3 * fc.L1() + fc.NonNegative(), fc.GroupL2(axis=1).conjugate()],
    [np.zeros((500, 12)), rng.random((12, 36))],
)
atoms = result.blocks[1]
matches = strokes @ atoms.T
print(f"{result.status} in {result.nit} sweeps; the worst match is {matches.max(axis=1).min():.3f}")

with picture() as axes:
    rows = {"Samples": X[:12], "Planted": strokes, "Learned": atoms[matches.argmax(axis=1)]}
    tiles = np.reshape(list(rows.values()), (3, 12, 6, 6))
    framed = np.pad(tiles, [(0, 0), (0, 0), (3, 3), (1, 1)], constant_values=np.nan)
    axes.imshow(np.block([list(row) for row in framed]), cmap="viridis", vmin=-0.1, vmax=0.7)
    axes.set(xticks=[], yticks=[5.5, 17.5, 29.5], yticklabels=rows, frame_on=False)
