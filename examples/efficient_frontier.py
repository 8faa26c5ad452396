"""The efficient frontier under limits on assets and sectors, by updating one quadratic program."""

import numpy as np

from fenchel import qp
from pictures import picture

rng = np.random.default_rng(0)
sectors = np.repeat(np.eye(6), 10, axis=1)  # six of ten assets each
loadings = np.c_[rng.uniform(0.05, 0.2, 60), 0.12 * sectors.T]
covariance = loadings @ loadings.T + np.diag(rng.uniform(0.1, 0.3, 60) ** 2)
volatilities = np.sqrt(np.diag(covariance))
returns = 0.25 * volatilities + 0.015 * rng.standard_normal(60)

# Fully invested and long only, with at most 30 % in a sector and 10 % in an asset.
A = np.vstack([np.ones(60), sectors, np.eye(60)])
lower, upper = np.r_[1, np.zeros(66)], np.r_[1, np.full(6, 0.3), np.full(60, 0.1)]

solver = qp.Solver(covariance, np.zeros(60), A, lower, upper)
warm, cold = [], []
for appetite in np.geomspace(0.005, 5, 80):
    solver.update(q=-appetite * returns)
    warm.append(solver.solve())
    cold.append(qp.solve(covariance, -appetite * returns, A, lower, upper))
W = np.array(warm)
risks = np.sqrt(np.sum(W @ covariance * W, axis=1))
iterations = {"updated": [r.nit for r in warm], "solved afresh": [r.nit for r in cold]}
for name, counts in iterations.items():
    print(f"{name}: {np.mean(counts):.1f} iterations a portfolio")

with picture(2) as (left, right):
    left.plot(risks, W @ returns, label="efficient frontier")
    left.plot(volatilities, returns, ".", color="0.5", label="single assets")
    left.set(title="Risk and return", xlabel="standard deviation", ylabel="expected return")
    left.legend()
    for name, counts in iterations.items():
        right.plot(counts, ".", label=name)
    right.set(title="Work", xlabel="portfolio", ylabel="iterations", ylim=(0, None))
    right.legend()
