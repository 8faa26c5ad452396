"""Ten clients hold one digit each. FedAvg drifts, and SCAFFOLD and ProxSkip correct that."""

from sklearn.datasets import load_digits

import fenchel as fc
from fenchel.distributed import simulate
from pictures import picture

pixels, digits = load_digits(return_X_y=True)
X, ridge = pixels[:600] / 16, 5 * fc.SquaredL2()
digits = digits[:600]
clients = [fc.Multinomial(digits[digits == k]) @ X[digits == k] for k in range(10)]
best = fc.minimize(fc.Multinomial(digits) @ X + ridge, tol=1e-11)

settings = {"options": {"local_steps": 20}, "tol": 0, "max_iter": 70, "trace": True}
runs = [
    simulate(clients, shared=ridge, method=method, **settings)
    for method in ["fedavg", "scaffold", "proxskip"]
]
for run in runs:
    accuracy = ((X @ run.x).argmax(axis=1) == digits).mean()
    print(f"{run.method}: {run.fun - best.fun:.1e} above the optimum, {accuracy:.1%} right")

with picture() as axes:
    fc.plot(*runs, x="rounds", optimum=best, ax=axes)
    axes.set(title="Digits split by label, 20 local steps a round")
