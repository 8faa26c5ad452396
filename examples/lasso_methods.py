"""Methods on one lasso, beside the rates 1/k and 1/k² that ISTA and FISTA are proven to have."""

import numpy as np

import fenchel as fc
from pictures import picture

rng = np.random.default_rng(0)
A = rng.standard_normal((200, 500)) / np.sqrt(200)
truth = rng.standard_normal(500) * (rng.random(500) < 0.04)
b = A @ truth + 0.01 * rng.standard_normal(200)
F = fc.LeastSquares(A, b) + 0.005 * fc.L1()

best = fc.minimize(F, tol=1e-12)
print(best.message)

step = 1 / np.linalg.norm(A, 2) ** 2
settings = {
    "ista, step 1/L": ("ista", {"step": step}),
    "fista, step 1/L, no restart": ("fista", {"step": step, "restart": "none"}),
    "fista, untuned": ("fista", None),
    "admm, untuned": ("admm", None),
    "cd, random order": ("cd", {"order": "uniform"}),
}
runs = [
    fc.minimize(F, method=method, options=options, tol=0, max_iter=2000, trace=True)
    for method, options in settings.values()
]

with picture() as axes:
    fc.plot(*runs, labels=list(settings), optimum=best, slopes=(-1, -2), ax=axes)
    axes.set(title="Lasso, 200×500", ylim=(1e-10, 100))
