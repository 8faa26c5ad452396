"""Long-only portfolios from the safest to the boldest, each started from the one before."""

import numpy as np

import fenchel as fc
from pictures import picture

rng = np.random.default_rng(0)
loadings = 0.08 * rng.standard_normal((30, 3)) + [0.1, 0, 0]
covariance = loadings @ loadings.T + np.diag(rng.uniform(0.1, 0.3, 30) ** 2)
volatilities = np.sqrt(np.diag(covariance))
returns = 0.25 * volatilities + 0.015 * rng.standard_normal(30)

appetites = np.geomspace(0.01, 20, 40)
weights = [np.full(30, 1 / 30)]
for appetite in appetites:
    F = fc.Quadratic(covariance, -appetite * returns) + fc.Simplex()
    weights.append(fc.minimize(F, weights[-1]).x)
W = np.array(weights[1:])
risks = np.sqrt(np.sum(W @ covariance * W, axis=1))
for k in (0, 20, 39):
    print(f"risk {risks[k]:.1%}, return {W[k] @ returns:.1%}, assets held {np.sum(W[k] > 1e-6)}")

with picture(2) as (left, right):
    left.plot(risks, W @ returns, label="efficient frontier")
    left.plot(volatilities, returns, ".", color="0.5", label="single assets")
    left.set(title="Risk and return", xlabel="standard deviation", ylabel="expected return")
    left.legend()
    right.stackplot(risks, W.T, edgecolor="white", linewidth=0.3)
    right.set(title="Holdings", xlabel="standard deviation", ylabel="share")
    right.margins(0)
