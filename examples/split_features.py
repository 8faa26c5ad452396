"""Sparse logistic regression whose features are held by four agents, solved by sharing-admm."""

import numpy as np

import fenchel as fc
from fenchel.distributed import simulate_sharing
from pictures import picture

rng = np.random.default_rng(0)
A = rng.standard_normal((400, 120))
truth = rng.normal(0, 2, 120) * (rng.random(120) < 0.1)
labels = np.sign(A @ truth + rng.standard_normal(400))
loss, penalty = fc.Logistic(labels), 10 * fc.L1()

result = simulate_sharing(np.split(A, 4, axis=1), penalty, loss=loss, trace=True)
pooled = fc.minimize(loss @ A + penalty, tol=1e-12)
print(result.message)
print(f"it differs from the pooled fit by {abs(result.x - pooled.x).max():.1e}")

with picture(2) as (left, right):
    fc.plot(result, x="rounds", ax=left)
    left.set(title="The gap of the whole problem")
    for rank, (places, own) in enumerate(
        zip(np.split(np.arange(120), 4), result.agents, strict=True)
    ):
        right.bar(places, own, width=1, label=f"agent {rank}")
    right.plot(np.flatnonzero(pooled.x), pooled.x[pooled.x != 0], "k.", label="pooled")
    right.set(title="Coefficients", xlabel="feature")
    right.legend(ncols=2)
