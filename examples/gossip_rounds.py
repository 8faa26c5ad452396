"""Accuracy against rounds for ten agents: ADMM around a server, and three methods on a ring."""

import numpy as np

import fenchel as fc
from fenchel.distributed import ring, simulate
from pictures import picture

rng = np.random.default_rng(0)
blocks = [rng.standard_normal((40, 5)) for _ in range(10)]
locals = [
    fc.LeastSquares(A, A @ rng.normal(1, 1, 5) + 0.1 * rng.standard_normal(40)) for A in blocks
]
best = fc.minimize(sum(locals), tol=1e-13)

runs = [simulate(locals, method="consensus-admm", tol=0, max_iter=50, trace=True)]
runs += [
    simulate(locals, method=method, graph=ring(10), tol=0, max_iter=300, trace=True)
    for method in ["extra", "gradient-tracking", "dgd"]
]

with picture(2) as (left, right):
    for run in runs:
        # Agents that disagree break a constraint, so the infeasibility counts too.
        error = np.maximum(run.trace.residual, run.trace.infeasibility)
        left.semilogy(run.trace.rounds, error, label=run.method)
        right.semilogy(run.trace.bytes_sent / 1e3, error)
        distance = np.linalg.norm(run.agents - best.x, axis=1).max()
        print(f"{run.method}: every agent is within {distance:.1e} of the optimum")
    left.set(title="Ten agents, with no step given", xlabel="rounds", ylabel="relative error")
    right.set(title="The same, by traffic", xlabel="kB sent")
    right.legend(*left.get_legend_handles_labels())
