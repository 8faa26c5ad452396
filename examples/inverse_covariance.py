"""Finds which variables depend on each other directly: tr SX - log det X + λ‖X‖₁."""

import numpy as np

import fenchel as fc
from pictures import picture

rng = np.random.default_rng(0)
links = np.triu(rng.random((30, 30)) < 0.06, 1) * rng.choice([-0.3, 0.3], (30, 30))
truth = 1.2 * np.eye(30) + links + links.T
S = np.cov(rng.multivariate_normal(np.zeros(30), np.linalg.inv(truth), 600), rowvar=False)

result = fc.minimize(fc.LogDet() + fc.Linear(S) + fc.L1(0.12 * (1 - np.eye(30))))
found = np.triu(np.abs(result.x) > 1e-3, 1)
print(result.message)
print(f"{found[links != 0].sum()} of {np.sum(links != 0)} links, {found[links == 0].sum()} false")

with picture(3) as panels:
    parts = {"Truth": truth, "Inverse of S": np.linalg.inv(S), "Estimate": result.x}
    for axes, (title, part) in zip(panels, parts.items(), strict=True):
        axes.imshow(part, cmap="RdBu", vmin=-0.35, vmax=0.35)
        axes.set(title=title, xticks=[], yticks=[])
