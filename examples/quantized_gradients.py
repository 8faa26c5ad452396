"""The bytes that QSGD saves: gradient descent on eight agents, with gradients of few levels."""

import numpy as np

import fenchel as fc
from fenchel.distributed import simulate
from pictures import picture

rng = np.random.default_rng(0)
A = rng.standard_normal((1600, 300))
labels = np.sign(A @ rng.standard_normal(300) + 20 * rng.standard_normal(1600))
locals = [fc.Logistic(labels[k::8]) @ A[k::8] for k in range(8)]
ridge = 200 * fc.SquaredL2()
best = fc.minimize(fc.Logistic(labels) @ A + ridge, tol=1e-12)

step = 1 / (200 + sum(np.linalg.norm(A[k::8], 2) ** 2 / 4 for k in range(8)))
settings = {
    "exact, fixed step": {"step": step},
    "QSGD, the same step": {"step": step, "compression": "qsgd"},
    "QSGD on differences": {"compression": "qsgd"},
    "exact, backtracking": {},
}
runs = []
for label, options in settings.items():
    limits = {"tol": 0, "max_iter": 50 if options else 9}
    run = simulate(locals, shared=ridge, method="gd", options=options, trace=True, **limits)
    print(f"{label}: {run.trace.bytes_sent[-1] / 1e3:.0f} kB for {run.fun - best.fun:.1e}")
    runs.append(run)

with picture(2) as (left, right):
    fc.plot(*runs, labels=list(settings), x="bytes_sent", optimum=best, ax=left)
    fc.plot(*runs, labels=list(settings), x="rounds", optimum=best, ax=right)
    left.set(title="At one step size, compression saves bytes")
    right.set(title="and costs rounds")
    right.get_legend().remove()
