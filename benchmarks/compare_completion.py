"""Compares matrix completion with cmfrec and Surprise, and prints Markdown tables.

`accuracy`: the error on a test set, with Fenchel's defaults and with each peer's best settings of a
grid, which are picked on that same test set. `speed`: the time to come within 0.2 % of the test
error at which cmfrec settles, with the same rank and weight.
"""

import argparse
import itertools
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from fenchel.lowrank import complete
from ratings import Split, insteval, synthetic
from report import table

Predict = Callable[[Any, Any], Any]
CLOSE = 1.002

ACCURACY: dict[str, tuple[Callable[[], Split], list[int]]] = {
    "rank 5, uniform, 50,000": (partial(synthetic, 1000, 600, 50_000, 5), [3, 5, 10]),
    "rank 10, skewed, 150,000": (partial(synthetic, 2000, 1000, 150_000, 10, skew=0.7), [10, 20]),
    "stars, skewed, 90,000": (
        partial(synthetic, 943, 1682, 90_000, 20, skew=0.9, stars=True),
        [2, 5, 20],
    ),
}
# The data, the rank to fit, and the weight.
SPEED: dict[str, tuple[Callable[[], Split], int, float]] = {
    "6000×4000, 10⁶, rank 20": (partial(synthetic, 6000, 4000, 10**6, 20), 20, 2.0),
    "the same, skewed stars": (
        partial(synthetic, 6000, 4000, 10**6, 20, skew=0.9, stars=True),
        20,
        20.0,
    ),
    "600×400, 3·10⁴, rank 5": (partial(synthetic, 600, 400, 30_000, 5), 5, 1.0),
    "60,000×40,000, 10⁷, rank 20": (partial(synthetic, 60_000, 40_000, 10**7, 20), 20, 2.0),
}


def with_cmfrec(split: Split, rank: int, weight: float, **settings: Any) -> Predict:
    from cmfrec import CMF

    quick = {"verbose": False, "precompute_for_predictions": False, "finalize_chol": False}
    predict: Predict = CMF(rank, weight, **quick, **settings).fit(split.known).predict
    return predict


def with_surprise(split: Split, rank: int, weight: float, epochs: int) -> Predict:
    import pandas as pd
    from surprise import SVD, Dataset, Reader

    known = split.known
    frame = pd.DataFrame({"user": known.row, "item": known.col, "rating": known.data})
    reader = Reader(rating_scale=(known.data.min(), known.data.max()))
    model = SVD(rank, epochs, lr_all=0.01, reg_all=weight, random_state=0)
    model.fit(Dataset.load_from_df(frame, reader).build_full_trainset())
    return lambda rows, columns: [
        model.predict(i, j).est for i, j in zip(rows, columns, strict=True)
    ]


def peers(split: Split, ranks: list[int]) -> dict[str, Iterator[Predict]]:
    weights = [(w, False) for w in (0.5, 1, 2, 4, 8, 12, 18, 25)]
    weights += [(w, True) for w in (0.01, 0.02, 0.04, 0.08, 0.12, 0.2, 0.3, 0.45)]
    return {
        "cmfrec": (
            with_cmfrec(split, rank, weight, scale_lam=by_counts, niter=20)
            for rank, (weight, by_counts) in itertools.product(ranks, weights)
        ),
        "Surprise": (
            with_surprise(split, rank, weight, epochs)
            for rank, weight, epochs in itertools.product(ranks, (0.02, 0.08, 0.3), (15, 60))
        ),
    }


def accuracy(data: Path | None) -> list[dict[str, str]]:
    rows, lines = dict(ACCURACY), []
    if data:
        rows = {"InstEval, 73,421": (partial(insteval, data / "insteval.npz"), [5, 30]), **rows}
    for title, (make, ranks) in rows.items():
        split = make()
        result = complete(split.known)
        line = {"ratings": title, "Fenchel": f"**{split.error(result.predict):.4f}**"}
        line |= {"its rank": str(result.rank)}
        line |= {
            name: f"{min(split.error(predict, clip=True) for predict in fits):.4f}"
            for name, fits in peers(split, ranks).items()
        }
        lines.append(
            line | {"biases alone": f"{split.error(complete(split.known, 0).predict):.4f}"}
        )
    return lines


def timed(work: Callable[[], Any], runs: int) -> tuple[float, Any]:
    seconds = []
    for _ in range(runs):
        began = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - began)
    return min(seconds), result


def speed(title: str) -> dict[str, str]:
    make, rank, weight = SPEED[title]
    split = make()
    runs = 1 if split.known.nnz > 10**6 else 3
    goal = CLOSE * split.error(with_cmfrec(split, rank, weight, niter=20), clip=True)

    def least(fit: Callable[[int], Predict]) -> tuple[float, int]:
        """The time of the fewest sweeps that reach the goal."""
        sweeps = next(n for n in itertools.count(1) if split.error(fit(n), clip=True) <= goal)
        return timed(partial(fit, sweeps), runs)[0], sweeps

    theirs, sweeps = least(lambda n: with_cmfrec(split, rank, weight, niter=n))
    if split.known.nnz < 10**6:  # its threads may cost more than they save
        alone = partial(with_cmfrec, split, rank, weight, niter=sweeps, nthreads=1)
        theirs = min(theirs, timed(alone, runs)[0])
    ours, _ = least(lambda n: complete(split.known, rank, weight, tol=0, max_iter=n - 1).predict)
    line = {"ratings": title, "cmfrec": f"{1e3 * theirs:.0f} ms ({sweeps} sweeps)"}
    line |= {"Fenchel": f"{1e3 * ours:.0f} ms", "ratio": f"**{theirs / ours:.1f}×**"}
    calls: dict[str, tuple[Any, ...]] = {
        "to its tolerance": (rank, weight),
        "choosing α": (rank,),
        "and the rank": (),
    }
    for name, arguments in calls.items():
        line[name] = f"{1e3 * timed(partial(complete, split.known, *arguments), runs)[0]:.0f} ms"
    return line


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["accuracy", "speed"])
    parser.add_argument("--rows", nargs="+", type=int, help="of the speed table, from 0")
    parser.add_argument("--data", type=Path, help="a folder with insteval.npz")
    arguments = parser.parse_args()
    import cmfrec  # noqa: F401  (its BLAS must be loaded before it can be limited)

    # cmfrec threads over users, and a threaded BLAS inside that slows it.
    with threadpool_limits(1, "blas"):
        if arguments.table == "accuracy":
            print(table(accuracy(arguments.data)))
        else:
            print(table([speed(list(SPEED)[row]) for row in arguments.rows or range(len(SPEED))]))


if __name__ == "__main__":
    main()
