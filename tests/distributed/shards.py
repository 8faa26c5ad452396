"""Cuts a test's rows into shards, and fits them on threads that stand in for ranks."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
from sklearn.base import clone

from fenchel.distributed import threads


def on_ranks(count, work):
    """What `work(comm)` returns or raises on each of so many agents."""
    with ThreadPoolExecutor(count) as pool:
        runs = [pool.submit(work, comm) for comm in threads(count)]
        return [run.exception(timeout=100) or run.result() for run in runs]


def uneven(y, count):
    """The rows of each shard: sorted by target, of all sizes, and none for the second of three."""
    order = np.argsort(y if np.ndim(y) == 1 else y[:, 0], kind="stable")
    shares = np.arange(1.0, count + 1) ** 2 * (np.arange(count) != (1 if count > 2 else -1))
    return np.split(order, np.round(len(y) * shares.cumsum() / shares.sum()).astype(int)[:-1])


def fit_shards(model, X, y, shards, storage=None, **arguments):
    """Fits a copy of `model` on each shard. Arrays among the `arguments` have an entry a row."""

    def fit(comm):
        rows = shards[comm.rank]
        own = {k: v[rows] if isinstance(v, np.ndarray) else v for k, v in arguments.items()}
        part = X[rows] if storage is None else storage(X[rows])
        return clone(model).fit(part, y[rows], comm=comm, **own)

    models = on_ranks(len(shards), fit)
    for other in models:
        if isinstance(other, BaseException):
            raise other
        np.testing.assert_array_equal(other.coef_, models[0].coef_)
        np.testing.assert_array_equal(other.intercept_, models[0].intercept_)
    return models[0]
