"""Splits a matrix into a part of low rank and sparse outliers: ‖L‖* + λ‖M - L‖₁."""

import numpy as np

import fenchel as fc
from pictures import picture

rng = np.random.default_rng(0)
t = np.linspace(0, 2 * np.pi, 60)
low_rank = np.outer(np.sin(t), np.cos(2 * t)) + np.outer(np.cos(3 * t), np.sin(t))
M = low_rank + rng.choice([-2, 0, 2], (60, 60), p=[0.05, 0.9, 0.05])

result = fc.minimize(fc.Nuclear() + fc.L1().shift(M) / np.sqrt(60))
L = result.x
print(result.message)
print(f"rank {np.linalg.matrix_rank(L, tol=1e-3)}, error {np.abs(L - low_rank).max():.0e}")

with picture(3) as panels:
    parts = {"Observed": M, "Low rank": L, "Outliers": M - L}
    for axes, (title, part) in zip(panels, parts.items(), strict=True):
        axes.imshow(part, cmap="RdBu", vmin=-3, vmax=3)
        axes.set(title=title, xticks=[], yticks=[])
