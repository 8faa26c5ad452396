"""Recovers blurred spikes by PPXA, which takes the proxes of the three terms in parallel."""

import numpy as np

import fenchel as fc
from pictures import picture

rng = np.random.default_rng(0)
spikes = np.zeros(256)
spikes[rng.choice(256, 12, replace=False)] = rng.uniform(0.5, 2, 12)
psf = np.exp(-((np.arange(-8, 9) / 2.5) ** 2) / 2)
H = fc.Convolution(psf / psf.sum(), spikes.shape, boundary="periodic")
y = H @ spikes + 0.01 * rng.standard_normal(256)

F = fc.LeastSquares(H, y) + 0.01 * fc.L1() + fc.NonNegative()
result = fc.minimize(F, method="ppxa", trace=True)
steps = (0.2, 1, 10)
fixed = [
    fc.minimize(F, method="ppxa", options={"step": step}, tol=0, max_iter=2000, trace=True)
    for step in steps
]
print(f"after {result.nit} iterations, {result.message}")

with picture(2) as (left, right):
    left.plot(y, color="0.6", label="observed")
    left.vlines(range(256), 0, result.x, label="recovered")
    left.plot(np.flatnonzero(spikes), spikes[spikes > 0], "C1x", label="true")
    left.set(title="Spikes", ylim=(-0.1, 2.4))
    left.legend(ncols=3, loc="upper center")
    fc.plot(result, *fixed, labels=["untuned", *(f"step {step}" for step in steps)], ax=right)
    right.set(title="Convergence")
