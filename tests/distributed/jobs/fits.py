"""Fits shards that are uneven, empty or sorted by label, and prints the results of each rank."""

import json
import sys

import numpy as np

from fenchel import linear_model as lm
from fenchel.distributed import world


def problem():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(400, 6)) * np.logspace(-1, 2, 6) + 3
    y = (X - 3) @ np.logspace(1, -2, 6) + rng.normal(size=400)
    return X[y.argsort()], np.sort(y)


def fit_all(X, y, comm=None):
    models = [
        lm.LassoCV(alphas=5, cv=3, standardize=True, tol=1e-12).fit(X, y, comm=comm),
        lm.LogisticRegression(l1_ratio=0.5, tol=1e-12).fit(X, y > 0, comm=comm),
        lm.LogisticRegression(tol=1e-12).fit(X, np.digitize(y, [-1, 2]), comm=comm),
    ]
    return np.concatenate([np.ravel(model.coef_) for model in models]).tolist()


def own_rows(rank, size):
    ends = np.round(400 * np.linspace(0, 1, size + 1) ** 2).astype(int)
    if size > 2:
        ends[2] = ends[1]
    return slice(ends[rank], ends[rank + 1])


def report(comm):
    X, y = (whole[own_rows(comm.rank, comm.size)] for whole in problem())
    spoiled = X.copy()
    spoiled[: comm.rank == comm.size - 1] = np.nan
    try:
        lm.Ridge().fit(spoiled, y, comm=comm)
        refusal = None
    except ValueError as error:
        refusal = str(error)
    return {"ranks": comm.size, "refusal": refusal, "coefficients": fit_all(X, y, comm)}


if __name__ == "__main__":
    # First the whole job, then groups of the sizes that are named, by mpi4py's communicators.
    reports = [report(world())]
    if sys.argv[1:]:
        from mpi4py import MPI

        ends, rank = np.cumsum(list(map(int, sys.argv[1:]))), MPI.COMM_WORLD.rank
        # The ranks in reverse, to show that the communicator is the one that counts.
        reports.append(report(MPI.COMM_WORLD.Split(int(ends.searchsorted(rank, "right")), -rank)))
    sys.stdout.write("".join(json.dumps(own) + "\n" for own in reports))
