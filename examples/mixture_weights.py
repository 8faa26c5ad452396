"""Weighs a grid of Gaussians to fit a sample: -Σᵢ ln (Pw)ᵢ on the simplex, by EM."""

import numpy as np

import fenchel as fc
from pictures import picture

rng = np.random.default_rng(0)
samples = rng.normal(rng.choice([-3, 0, 4], 2000, p=[0.5, 0.2, 0.3]), 1)
means = np.arange(-6, 7)


def densities(points):
    return np.exp(-((points[:, None] - means) ** 2) / 2) / np.sqrt(2 * np.pi)


result = fc.minimize(fc.LogBarrier() @ densities(samples) + fc.Simplex(), method="em")
print(result.message)

with picture(2) as (fit, weights):
    grid = np.linspace(-7, 8, 200)
    fit.hist(samples, 50, density=True, color="lightgray")
    fit.plot(grid, densities(grid) @ result.x)
    fit.set(title="Sample and mixture", ylabel="density")
    weights.bar(means, result.x, label="found")
    weights.plot([-3, 0, 4], [0.5, 0.2, 0.3], "ko", label="true")
    weights.set(title="Weights", xlabel="mean of the component")
    weights.legend()
