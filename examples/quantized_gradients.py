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

settings = {
    "exact": {},
    "QSGD, 16 levels": {"compression": "qsgd", "levels": 16},
    "QSGD, 4 levels": {"compression": "qsgd", "levels": 4},
}
runs = []
for label, options in settings.items():
    run = simulate(locals, shared=ridge, method="gd", options=options, tol=1e-9, trace=True)
    print(f"{label}: {run.nit} iterations, {run.trace.bytes_sent[-1] / 1e3:.0f} kB")
    runs.append(run)

with picture(2) as (left, right):
    fc.plot(*runs, labels=list(settings), x="bytes_sent", optimum=best, ax=left)
    fc.plot(*runs, labels=list(settings), x="rounds", optimum=best, ax=right)
    left.set(title="Compression saves bytes")
    right.set(title="and costs rounds")
