"""The methods that read a few rows or columns at a time, beside the nearest in scikit-learn."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import Lasso, LogisticRegression, SGDClassifier

import fenchel as fc
from methods import COSTLY_STEPS, STEPS, Race, named, regression


def by_rows(entries: int) -> Iterator[Race]:
    A, b = regression(entries)
    labels = np.sign(b)
    objective = fc.Logistic(labels) @ A + fc.SquaredL2()
    common: dict[str, Any] = {"fit_intercept": False, "max_iter": COSTLY_STEPS}
    peers = {
        ("sgd", "adagrad", "adam", "adamax", "hogwild"): SGDClassifier(
            "log_loss", alpha=1 / len(A), tol=None, **common
        ),
        ("sag", "saga", "svrg", "miso"): LogisticRegression(solver="saga", tol=0, **common),
    }
    for names, peer in peers.items():
        for name in names:
            ours = named(name, objective, steps=COSTLY_STEPS)
            yield Race(name, ours, partial(peer.fit, A, labels), False)


def by_columns(entries: int) -> Iterator[Race]:
    A, b = regression(entries)
    A = np.asfortranarray(A)
    objective = fc.LeastSquares(A, b) + 1e-3 * fc.L1()
    peer = Lasso(1e-3 / len(A), fit_intercept=False, max_iter=STEPS, tol=0, selection="random")
    for name in "cd", "parallel-cd", "arock":
        yield Race(name, named(name, objective, seed=0), partial(peer.fit, A, b), False)


GROUPS = [by_rows, by_columns]
