"""Trained layers beside iterations of ISTA and FISTA, on signals that training never saw."""

import numpy as np

import fenchel as fc
from pictures import picture

rng = np.random.default_rng(0)
A = rng.standard_normal((30, 60)) / np.sqrt(30)
codes = rng.standard_normal((2100, 60)) * (rng.random((2100, 60)) < 0.08)
signals = codes @ A.T + 0.02 * rng.standard_normal((2100, 30))
samples, fresh = signals[:2000], signals[2000:]

F = fc.SquaredL2(fresh.T) @ A + 0.1 * fc.L1()  # one column of x for each fresh signal
start = np.zeros((60, len(fresh)))
optimum = fc.minimize(F, start, tol=1e-9).fun
step = {"step": fc.analysis.operator_norm(A) ** -2}

with picture() as axes:
    for method in ["ista", "fista"]:
        run = fc.minimize(F, start, method=method, options=step, tol=0, max_iter=50, trace=True)
        axes.semilogy(run.trace.fun / optimum - 1, label=method.upper())
    depths = [2, 4, 8, 12]
    errors = [F(fc.Lista(A, 0.1, k).fit(samples).transform(fresh).T) / optimum - 1 for k in depths]
    print(", ".join(f"{k} layers: {error:.1e}" for k, error in zip(depths, errors, strict=True)))
    axes.semilogy(depths, errors, "o-", label="LISTA")
    axes.set(xlabel="iterations or layers", ylabel="relative suboptimality")
    axes.legend()
