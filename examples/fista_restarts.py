"""Momentum overshoots on a strongly convex problem. A restart cures that, without knowing μ."""

import numpy as np

import fenchel as fc
from pictures import picture

F = fc.Quadratic(np.diag([0.5, 1]), [-0.1, -1])  # its minimum is -0.51
rules = ["none", 100, "function", "gradient", "guaranteed"]
runs = [
    fc.minimize(
        F, method="fista", options={"step": 0.01, "restart": rule}, tol=0, max_iter=800, trace=True
    )
    for rule in rules
]
for rule, run in zip(rules, runs, strict=True):
    print(f"restart {rule}: {run.trace.fun[300] + 0.51:.1e} above the minimum after 300 iterations")

with picture() as axes:
    fc.plot(*runs, labels=[f"restart: {rule}" for rule in rules], optimum=-0.51, ax=axes)
    axes.set(title="FISTA on a quadratic, step 0.01", ylim=(1e-14, 1))
