"""Times NMF beside scikit-learn's, and prints a Markdown table.

scikit-learn runs with its defaults, on its better thread count. From the same start, Fenchel runs
until its objective is as low. End to end, each uses its own start and tolerance.
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from sklearn import decomposition
from sklearn.datasets import load_digits
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfTransformer
from threadpoolctl import threadpool_limits

from fenchel.lowrank import NMF
from measure import best_time
from report import table

BUDGET = 0.5


class Row(NamedTuple):
    title: str
    make: Callable[[], Any]
    rank: int
    beta: int = 2


def noisy_product(rows: int, columns: int, rank: int) -> Any:
    rng = np.random.default_rng(0)
    X = rng.gamma(0.5, size=(rows, rank)) @ rng.gamma(0.5, size=(rank, columns))
    return np.maximum(X + 0.3 * X.std() * rng.standard_normal(X.shape), 0)


def counts(rows: int, columns: int, rank: int) -> Any:
    rng = np.random.default_rng(0)
    rates = rng.gamma(0.5, size=(rows, rank)) @ rng.gamma(0.5, size=(rank, columns))
    return rng.poisson(rates).astype(float)


def documents(count: int, words: int, topics: int = 30, length: int = 150) -> Any:
    """Word counts. Each document mixes a few topics, whose words follow Zipf's law."""
    rng = np.random.default_rng(0)
    usage = rng.poisson(length * rng.dirichlet(np.full(topics, 0.1), count))
    rows, columns = [], []
    for used in usage.T:
        weights = rng.gamma(0.1, size=words) / np.arange(10, words + 10)
        rows.append(np.repeat(np.arange(count), used))
        columns.append(rng.choice(words, used.sum(), p=weights / weights.sum()))
    places = (np.concatenate(rows), np.concatenate(columns))
    return sp.csr_matrix((np.ones(usage.sum()), places), shape=(count, words))


def tf_idf(count: int, words: int) -> Any:
    return TfidfTransformer().fit_transform(documents(count, words))


ROWS = {
    "dense": Row("2000×1000, rank 20", partial(noisy_product, 2000, 1000, 20), 20),
    "single": Row("the same in f32", lambda: noisy_product(2000, 1000, 20).astype("f"), 20),
    "large": Row("10,000×2000, rank 30", partial(noisy_product, 10_000, 2000, 30), 30),
    "tiny": Row("50×30, rank 4", partial(noisy_product, 50, 30, 4), 4),
    "digits": Row("digits 1797×64, rank 16", lambda: load_digits().data, 16),
    "tf-idf": Row("sparse tf-idf 10,000×20,000, rank 20", partial(tf_idf, 10_000, 20_000), 20),
    "counts": Row("KL, counts 1000×500, rank 10", partial(counts, 1000, 500, 10), 10, 1),
    "words": Row("KL, sparse counts 4000×8000, rank 10", partial(documents, 4000, 8000), 10, 1),
}


def timed(model: Any, X: Any, start: tuple[Any, ...] = ()) -> float:
    # scikit-learn writes into its start.
    return best_time(lambda: model.fit_transform(X, None, *(it.copy() for it in start)), BUDGET)


def milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:.{2 * (seconds < 0.01)}f}"


def compare(row: Row) -> dict[str, str]:
    X, rng = row.make(), np.random.default_rng(1)
    scale = 2 * np.sqrt(X.mean() / row.rank)
    shapes = (X.shape[0], row.rank), (row.rank, X.shape[1])
    W, H = start = tuple((scale * rng.random(shape)).astype(X.dtype) for shape in shapes)
    solver = "cd" if row.beta == 2 else "mu"
    peer = partial(decomposition.NMF, row.rank, beta_loss=row.beta, solver=solver, random_state=0)
    ours = partial(NMF, row.rank, beta_loss=row.beta)

    def probe(threads: int | None) -> float:
        with threadpool_limits(threads):
            return timed(peer(init="custom", max_iter=5), X, start)

    def objective(model: Any, start: tuple[Any, ...] = ()) -> float:
        """In double precision, in which scikit-learn does not report it for `float32`."""
        if X.dtype == np.float64:
            return float(model.reconstruction_err_**2 / 2)
        found = model.fit_transform(X, None, *(it.copy() for it in start)).astype(float)
        return float(np.sum((X - found @ model.components_) ** 2) / 2)

    started, default = peer(init="custom"), peer()
    with threadpool_limits(min((1, None), key=probe)):
        theirs = timed(started, X, start), timed(default, X)
        goals = objective(started, start), objective(default)
    curve = ours(init="custom", tol=1e-6, max_iter=300).fit(X, W=W, H=H).objective_curve_
    # From one start the two may still find different minima: then Fenchel runs to its own.
    matched = ours(init="custom", tol=0, max_iter=int(np.argmax(curve <= goals[0])))
    is_matched, mine = curve[-1] <= goals[0], ours()
    times = timed(matched if is_matched else ours(init="custom"), X, start), timed(mine, X)
    cells = [
        f"{milliseconds(own)}; {milliseconds(other)}; **{other / own:.1f}×**"
        for own, other in zip(times, theirs, strict=True)
    ]
    shortfall = "" if is_matched else f", {curve[-1] / goals[0] - 1:.0e} higher"
    return {
        "data": row.title,
        "same start": cells[0] + shortfall,
        "end to end": cells[1],
        "objective, relative": f"{objective(mine) / goals[1] - 1:+.0e}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    warnings.simplefilter("ignore", ConvergenceWarning)
    print(table([compare(ROWS[name]) for name in parser.parse_args().rows]))


if __name__ == "__main__":
    main()
