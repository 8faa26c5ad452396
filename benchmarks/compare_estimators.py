"""Times every estimator that scikit-learn also has, as a script that only changes its import would.

Both sides have the same parameters and their own default tolerance, so Fenchel proves its answer
and scikit-learn often stops sooner. A ratio is scikit-learn's time over Fenchel's. The lines
printed have a ratio under 1, or a time that grows more than twentyfold for ten times the rows.
"""

import os
import re
import statistics
import timeit
import warnings
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn import linear_model, svm

import fenchel.linear_model
from capped import allow, forked
from measure import best_time
from problems import correlated_design, noisy, text
from report import table
from survey import Timing, command_line, is_short

ROWS = {"tiny": 100, "usual": 2000, "large": 20_000}
BUDGET = 0.05  # seconds, for repeating a call
PATIENCE = 2  # a peer is cut off at this many times Fenchel's time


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


@dataclass
class PeerTiming(Timing):
    is_cut_off: bool

    def __str__(self) -> str:
        digits, over = 2 * (self.ours < 0.01), "over " * self.is_cut_off
        return f"{1e3 * self.ours:,.{digits}f} ms; {over}{self.ratio:.1f}×"


def times(model: Any, data: tuple[Any, Any], limit: float) -> tuple[float, float]:
    """Of `fit`, whose first run may take `limit`, and of `predict`."""
    fit = partial(model.fit, *data)
    allow(limit)
    first = timeit.timeit(fit, number=1)
    allow(0)
    best = first if first > BUDGET else best_time(fit, BUDGET)
    return best, best_time(partial(model.predict, data[0]), BUDGET)


def race(name: str, parameters: dict[str, Any], data: tuple[Any, Any]) -> dict[str, Timing]:
    """The calls that both sides made."""
    ours = forked(partial(times, getattr(fenchel.linear_model, name)(**parameters), data, 0))
    assert ours is not None
    peer = getattr(svm if name == "LinearSVC" else linear_model, name)(**parameters)
    # The limit counts the time of all threads.
    limit = (os.cpu_count() or 1) * PATIENCE * ours[0] + 4 * BUDGET
    theirs = forked(partial(times, peer, data, limit))
    if theirs is None:
        return {"fit": PeerTiming(ours[0], PATIENCE * ours[0], True)}
    calls = zip(("fit", "predict"), ours, theirs, strict=True)
    return {call: PeerTiming(own, other, False) for call, own, other in calls}


def summary(call: str, lines: dict[str, dict[str, Timing]]) -> dict[str, str]:
    def cell(size: str) -> str:
        ratios = [
            row[size].ratio for name, row in lines.items() if name.endswith(call) and size in row
        ]
        slower = sum(ratio < 1 for ratio in ratios)
        return (
            f"{slower} of {len(ratios)} slower; median {statistics.median(ratios):.1f}×"
            if ratios
            else ""
        )

    return {"call": call, **{size: cell(size) for size in ROWS}}


def main() -> None:
    parser = command_line("estimators", __doc__)
    parser.add_argument("--all", action="store_true", help="print every line")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")

    lines: dict[str, dict[str, Timing]] = defaultdict(dict)
    for data, size in product((records, spectra, documents), ROWS):
        X = data(ROWS[size])
        for name, remark, parameters, y in cases(X):
            line = f"{name}{remark}, {data.__name__}"
            if re.search(arguments.rows, line):
                for call, timing in race(name, parameters, (X, y)).items():
                    lines[f"{line}: {call}"][size] = timing

    print(table([summary(call, lines) for call in ("fit", "predict")]), end="\n\n")
    shown = [
        {"call": name, **{size: str(row.get(size, "")) for size in ROWS}}
        for name, row in lines.items()
        if arguments.all or is_short(row)
    ]
    print(table(shown))


if __name__ == "__main__":
    main()
