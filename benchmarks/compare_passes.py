"""Times one pass of the stochastic and coordinate methods, and prints three tables in Markdown.

The problem is logistic regression with a ridge. A pass's time is the difference between a long run
and a short one, so it leaves out the set-up and counts the certificates. Cyanure has no SAGA; its
figure is that of its fastest variance-reduced method.
"""

import argparse
import multiprocessing
import resource
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

import fenchel as fc

Run = Callable[[int], object]
SHORT = 2  # passes


def labelled(X: Any, rng: np.random.Generator) -> tuple[Any, Any]:
    scores = X @ rng.standard_normal(X.shape[1])
    return X, np.where(
        scores + 0.5 * scores.std() * rng.standard_normal(len(scores)) > 0, 1.0, -1.0
    )


def dense(rows: int, columns: int) -> tuple[Any, Any]:
    rng = np.random.default_rng(0)
    return labelled(rng.standard_normal((rows, columns)) / np.sqrt(columns), rng)


def sparse(rows: int, columns: int, per_row: int) -> tuple[Any, Any]:
    """Each row has one entry in each of `per_row` bands of columns."""
    rng, band = np.random.default_rng(0), columns // per_row
    places = rng.integers(band, size=(rows, per_row), dtype=np.int32)
    places += np.arange(per_row, dtype=np.int32) * band
    values = rng.random(rows * per_row)
    values -= 0.5
    values *= np.sqrt(12 / per_row)
    offsets = np.arange(rows + 1, dtype=np.int32) * per_row
    return labelled(sp.csr_matrix((values, places.ravel(), offsets), (rows, columns)), rng)


def with_fenchel(
    X: Any, y: Any, l1: float, method: str, threads: int | None, **options: Any
) -> Run:
    F = fc.Logistic(y) @ X + fc.SquaredL2()
    F = F + l1 * fc.L1() if l1 else F
    solve = partial(fc.minimize, F, method=method, options=options, tol=1e-10, threads=threads)

    def run(passes: int) -> None:
        if solve(max_iter=passes).nit < passes:
            raise ArithmeticError(f"{method} converged before the passes that are timed")

    return run


def with_sklearn(X: Any, y: Any, l1: float) -> Run:
    from sklearn.linear_model import LogisticRegression

    settings = {"C": 1 / (1 + l1), "l1_ratio": l1 / (1 + l1), "fit_intercept": False, "tol": 0}
    return lambda passes: LogisticRegression(solver="saga", max_iter=passes, **settings).fit(X, y)


def with_cyanure(X: Any, y: Any, l1: float, solver: str) -> Run:
    from cyanure.estimators import Classifier

    ridge = 1 / len(y)
    penalty: dict[str, Any] = {"penalty": "l2", "lambda_1": ridge}
    if l1:
        penalty = {"penalty": "elasticnet", "lambda_1": l1 * ridge, "lambda_2": ridge}
    settings = {"fit_intercept": False, "tol": 1e-300, "verbose": False, "safe": False}
    model = partial(Classifier, loss="logistic", solver=solver, n_threads=1, **penalty, **settings)
    return lambda passes: model(max_iter=passes, duality_gap_interval=10).fit(X, y)


def per_pass(run: Run, passes: int = 10, repeats: int = 2) -> float:
    """Milliseconds."""

    def seconds(count: int) -> float:
        began = time.perf_counter()
        run(count)
        return time.perf_counter() - began

    times = [(seconds(SHORT), seconds(SHORT + passes)) for _ in range(repeats)]
    short, long = map(min, zip(*times, strict=True))
    return float(1e3 * (long - short) / passes)


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*titles: str) -> None:
    print()
    row(*titles)
    print("|---" * len(titles) + "|")


def against_peers() -> None:
    header("SAGA, ms a pass", "Fenchel", "scikit-learn", "cyanure", "lead on each")
    for title, make in [
        ("dense 100,000×100", partial(dense, 100_000, 100)),
        ("dense 10,000×1000", partial(dense, 10_000, 1000)),
        ("sparse 20,000×47,000, 75 a row", partial(sparse, 20_000, 47_000, 75)),
    ]:
        X, y = make()
        for penalty, l1 in [("l2", 0.0), ("l1 + l2", 0.3)]:
            own = per_pass(with_fenchel(X, y, l1, "saga", None), 16)
            solvers = ["miso", "svrg"]
            cyanure = min(per_pass(with_cyanure(X, y, l1, solver), 10, 1) for solver in solvers)
            peers = [per_pass(with_sklearn(X, y, l1), 2, 1), cyanure]
            leads = "; ".join(f"{peer / own:.1f}×" for peer in peers)
            row(f"{title}, {penalty}", *(f"{ms:.1f}" for ms in [own, *peers]), leads)


def on_threads() -> None:
    header("ms a pass", "one thread", "two", "gain")
    tall, wide = dense(200_000, 200), sparse(400_000, 400_000, 20)
    by_columns = wide[0].tocsc(), wide[1]
    for title, (X, y), method, options in [
        ("dense 200,000×200", tall, "saga", {"batch_size": 1024}),
        ("sparse 200,000×20,000", sparse(200_000, 20_000, 50), "saga", {"batch_size": 8192}),
        ("sparse 400,000×400,000", wide, "hogwild", {}),
        ("sparse 400,000×400,000", by_columns, "parallel-cd", {}),
        ("sparse 400,000×400,000", by_columns, "arock", {}),
    ]:
        one, two = (per_pass(with_fenchel(X, y, 0.0, method, t, **options), 6) for t in (1, 2))
        given = "".join(f", `{name}={value}`" for name, value in options.items())
        row(f"`{method}`{given}, {title}", f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}×")


def at_size(nonzeros: int) -> tuple[float, float, float]:
    """A pass's milliseconds, and the bytes of the data and of what the solve adds to the peak."""
    warnings.simplefilter("ignore", fc.ConvergenceWarning)
    X, y = sparse(nonzeros // 50, 50_000, 50)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    repeats = 3 if nonzeros < 10**8 else 1
    milliseconds = per_pass(with_fenchel(X, y, 0.3, "saga", None), 8, repeats)
    added = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    return milliseconds, X.data.nbytes + X.indices.nbytes, added


def with_size() -> None:
    header("SAGA, nonzeros", "ms a pass", "ns a nonzero", "data, MB", "added memory, MB")
    for power in (6, 7, 8):
        # A process of its own has its own peak.
        with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
            ms, data, added = pool.submit(at_size, 10**power).result()
        figures = f"{ms:.1f}", f"{ms * 1e6 / 10**power:.1f}", round(data / 1e6), round(added / 1e6)
        row(f"{10**power:,}", *figures)


def main() -> None:
    tables = {"size": with_size, "peers": against_peers, "threads": on_threads}
    parser = argparse.ArgumentParser("benchmarks/run passes", description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=list(tables), default=list(tables))
    warnings.simplefilter("ignore")  # every run ends at its limit
    for name in parser.parse_args().tables:
        tables[name]()


if __name__ == "__main__":
    main()
