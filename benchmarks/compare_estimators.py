"""Times every estimator that scikit-learn also has, as a script that only changes its import would.

Both sides have the same parameters and their own default tolerance, so Fenchel proves its answer
and scikit-learn stops sooner. A ratio is scikit-learn's time over Fenchel's. The lines printed are
those with a ratio under 1, or whose time grows more than twentyfold for ten times the rows.
"""

import argparse
import os
import re
import time
import timeit
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import linear_model, svm
from threadpoolctl import threadpool_limits

import fenchel.linear_model
from capped import allow, forked
from problems import correlated_design, noisy, text
from report import table

ROWS = {"tiny": 100, "usual": 2000, "large": 20_000}
STEEPEST = 20
BUDGET = 0.05  # seconds, for repeating a call
PATIENCE = 3  # a peer is cut off at this many times Fenchel's time


def records(rows: int) -> Any:
    """Correlated measurements that are not centred, beside indicators of categories."""
    rng = np.random.default_rng(1)
    measured = correlated_design(rng, rows, 30, 0.8) * rng.lognormal(0, 0.5, 30) + rng.random(30)
    return np.hstack([measured, *(np.eye(10)[rng.integers(10, size=rows)] for _ in range(2))])


def spectra(rows: int) -> Any:
    """A tenth of the rows, and more columns than that."""
    return np.ascontiguousarray(
        correlated_design(np.random.default_rng(2), rows // 10 + 20, 2500, 0.7)
    )


def documents(rows: int) -> Any:
    return sp.csr_array(text("lasso", rows, 5000).X)


def cases(X: Any) -> Iterator[tuple[str, str, dict[str, Any], Any]]:
    """The estimator's name, a remark, its parameters and y."""
    rng, (rows, columns) = np.random.default_rng(3), X.shape
    truth = rng.standard_normal((columns, 20)) * (rng.random((columns, 1)) < 0.05 + 10 / columns)
    Y = np.column_stack([noisy(rng, signal, snr=2) for signal in (X @ truth).T])
    Y = (Y - Y.mean(axis=0)) / Y.std(axis=0)
    y, tasks, signs, classes = Y[:, 0].copy(), Y[:, :4].copy(), Y[:, 0] > 0, Y[:, :5].argmax(axis=1)
    alpha = {"alpha": np.abs(X.T @ y).max() / rows / 20}
    lasso = {"l1_ratio": 1.0, "solver": "liblinear"}
    for name in ("Lasso", "ElasticNet", "Ridge"):
        parameters = {} if name == "Ridge" else alpha
        yield name, "", parameters, y
        yield name, ", 20 targets", parameters, Y
    yield "Lasso", ", positive", alpha | {"positive": True}, y
    yield "LassoCV", "", {"eps": 0.02}, y
    yield "ElasticNetCV", "", {"eps": 0.02}, y
    yield "MultiTaskLasso", "", alpha, tasks
    yield "MultiTaskElasticNet", "", alpha, tasks
    yield "MultiTaskLassoCV", "", {"eps": 0.1, "alphas": 20}, tasks
    yield "LogisticRegression", "", {}, signs
    yield "LogisticRegression", ", l1", lasso, signs
    yield "LogisticRegression", ", 5 classes", {}, classes
    yield "LogisticRegressionCV", "", {}, signs
    yield "LogisticRegressionCV", ", 5 classes", {"Cs": [0.01, 0.1, 1, 10], "cv": 3}, classes
    yield "LinearSVC", "", {}, signs
    yield "LinearSVC", ", hinge", {"loss": "hinge"}, signs
    yield "LinearSVC", ", l1", {"penalty": "l1"}, signs
    yield "LinearSVC", ", 5 classes", {}, classes
    yield "PoissonRegressor", "", {"alpha": 0.01}, rng.poisson(np.exp(y / 2))
    yield "QuantileRegressor", "", alpha, y


def times(model: Any, data: tuple[Any, Any], clock: Any, limit: float) -> tuple[float, float]:
    """Of `fit`, whose first run may take `limit`, and of `predict`."""
    allow(limit)
    first = timeit.timeit(partial(model.fit, *data), timer=clock, number=1)
    allow(0)
    fit = first if first > BUDGET else best_time(partial(model.fit, *data), clock)
    return fit, best_time(partial(model.predict, data[0]), clock)


def best_time(work: Callable[[], object], clock: Callable[[], float]) -> float:
    timer, end = timeit.Timer(work, timer=clock), clock() + BUDGET
    best = timer.timeit(1)
    while clock() < end:
        best = min(best, timer.timeit(1))
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--all", action="store_true", help="print every line")
    add("--rows", default="", metavar="PATTERN", help="time the lines whose names match")
    add("--cpu-time", action="store_true", help="process time on one thread, for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    if arguments.cpu_time:
        os.environ["RAYON_NUM_THREADS"] = "1"
        threadpool_limits(1)
    warnings.simplefilter("ignore")

    found: dict[str, list[tuple[float, float, bool]]] = {}
    for data, rows in (
        (data, rows) for data in (records, spectra, documents) for rows in ROWS.values()
    ):
        X = data(rows)
        for name, remark, parameters, y in cases(X):
            line = f"{name}{remark}, {data.__name__}"
            if not re.search(arguments.rows, line):
                continue
            model = getattr(fenchel.linear_model, name)(**parameters)
            ours = forked(partial(times, model, (X, y), clock, 0))
            assert ours is not None
            model = getattr(svm if name == "LinearSVC" else linear_model, name)(**parameters)
            limit = PATIENCE * ours[0] + 4 * BUDGET
            peers = forked(partial(times, model, (X, y), clock, limit))
            found.setdefault(f"{line}: fit", []).append(
                (ours[0], peers[0] if peers else PATIENCE * ours[0], peers is None)
            )
            if peers:
                found.setdefault(f"{line}: predict", []).append((ours[1], peers[1], False))

    def cell(ours: float, peer: float, is_cut_off: bool) -> str:
        return f"{1e3 * ours:.3g} ms; {'over ' * is_cut_off}{peer / ours:.1f}×"

    def is_short(sizes: list[tuple[float, float, bool]]) -> bool:
        return sizes[2][0] > STEEPEST * sizes[1][0] or any(peer < ours for ours, peer, _ in sizes)

    whole = {line: sizes for line, sizes in found.items() if len(sizes) == len(ROWS)}
    lines = [
        {"call": line, **{size: cell(*timing) for size, timing in zip(ROWS, sizes, strict=True)}}
        for line, sizes in whole.items()
        if arguments.all or is_short(sizes)
    ]
    print(table(lines))


if __name__ == "__main__":
    main()
