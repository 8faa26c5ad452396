"""Ridge regression whose coefficients sum to one, by ADMM: f(x) + g(z) with x = z."""

import numpy as np

import fenchel as fc
from pictures import picture

rng = np.random.default_rng(0)
A = rng.standard_normal((40, 20))
b = A @ rng.uniform(-0.1, 0.5, 20) + 0.5 * rng.standard_normal(40)

ridge = fc.LeastSquares(A, b) + 5 * fc.SquaredL2()
result = fc.admm(ridge, fc.Affine(np.ones((1, 20)), [1]), tol=1e-9, trace=True)
free = fc.minimize(ridge)
print(result.message)
print(f"the coefficients sum to {result.z.sum():.6f}, and to {free.x.sum():.6f} if left free")

with picture(2) as (left, right):
    left.bar(np.arange(20) - 0.2, free.x, 0.4, color="0.7", label="free")
    left.bar(np.arange(20) + 0.2, result.z, 0.4, label="summing to one")
    left.set(title="Coefficients", xticks=range(0, 20, 5))
    left.legend()
    fc.plot(result, metric="residual", ax=right)
    right.set(title="Convergence")
