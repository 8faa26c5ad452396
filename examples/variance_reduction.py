"""Suboptimality against passes over the data, for gradient descent and four stochastic methods."""

import numpy as np

import fenchel as fc
from pictures import picture

rng = np.random.default_rng(0)
A = rng.standard_normal((5000, 20))
labels = np.sign(A @ rng.standard_normal(20) + 0.5 * rng.standard_normal(5000))
ridge = 1e-3
F = fc.Logistic(labels) @ A / len(A) + ridge * fc.SquaredL2()

best = fc.minimize(F, tol=1e-13)
print(best.message)

whole = np.linalg.norm(A, 2) ** 2 / (4 * len(A)) + ridge
row = (A**2).sum(axis=1).max() / 4 + ridge
settings = {
    "GD, step 1/L": ("gd", {"step": 1 / whole}),
    "SGD, step 1/(Lmax + μt)": ("sgd", {"step": 1 / row, "schedule": "inverse"}),
    "SAG, untuned": ("sag", None),
    "SAGA, untuned": ("saga", None),
    "SVRG, untuned": ("svrg", None),
}
runs = [
    fc.minimize(F, method=method, options=options, tol=0, max_iter=30, trace=True)
    for method, options in settings.values()
]

with picture() as axes:
    for label, run in zip(settings, runs, strict=True):
        axes.semilogy(run.trace.iteration, run.trace.fun - best.fun, label=label)
        print(f"{label}: {run.fun - best.fun:.1e} above the optimum after 30 passes")
    axes.set(title="Logistic regression, 5000×20", xlabel="passes", ylabel="F − F*")
    axes.set(xlim=(0, 30), ylim=(1e-13, 3))
    axes.legend()
