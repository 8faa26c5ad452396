"""Times logistic regression on two MPI ranks beside mpi4py with SciPy's L-BFGS, and projects it.

Every contender gets the loosest setting that comes within 1e-6 of the optimum, one thread a rank,
and its rows in memory. The program starts its own ranks.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from compare_passes import header, row
from fenchel.analysis import allreduce_time
from fenchel.linear_model import LogisticRegression

ACCURACY = 1e-6
MOST_ITERATIONS = 100  # SciPy is cut off there
TOLERANCES = [10.0 ** (-k / 2) for k in range(1, 17)]
ROWS = {
    "dense-l2": ("dense 200,000×100, l2", 4),
    "dense-l1": ("dense 200,000×100, l1", 4),
    "sparse-l2": ("sparse 100,000×50,000, l2", 2),
    "sparse-l1": ("sparse 100,000×50,000, l1", 2),
    "large-l2": ("dense 1,000,000×200, l2", None),
}
# The network of the projection: seconds a message, and bytes a second.
LATENCY, BANDWIDTH = 5e-6, 10e9

# Fits, and returns the coefficients and whatever else is to be reported.
Fit = Callable[[Any], tuple[Any, dict[str, int]]]


def correlated(rows: int, columns: int, rng: np.random.Generator) -> Any:
    """Each column has a correlation of 0.9 with the one before."""
    X = rng.standard_normal((columns, rows))
    for j in range(1, columns):
        X[j] = 0.9 * X[j - 1] + np.sqrt(0.19) * X[j]
    return np.ascontiguousarray(X.T)


def documents(rows: int, columns: int, rng: np.random.Generator, words: int = 50) -> Any:
    """Unit rows of weighted words, whose frequencies follow Zipf's law."""
    reach = np.cumsum(1 / (np.arange(columns) + 10.0))
    draws = np.searchsorted(reach / reach[-1], rng.random((rows, 80))).tolist()
    places = np.sort(np.array([list(dict.fromkeys(draw))[:words] for draw in draws], np.int32))
    rarity = np.log(rows / np.maximum(np.bincount(places.ravel(), minlength=columns), 1))
    values = rarity[places] * (1 + rng.exponential(0.5, places.shape))
    values /= np.linalg.norm(values, axis=1, keepdims=True)
    return sp.csr_matrix(
        (values.ravel(), places.ravel(), np.arange(rows + 1) * words), (rows, columns)
    )


class Workload:
    """mean log(1 + exp(-y Xw)) + strength · (|w|_1 or |w|^2 / 2), and this rank's rows of it."""

    def __init__(self, name: str, comm: Any) -> None:
        (kind, penalty), rng = name.split("-"), np.random.default_rng(0)
        if kind == "sparse":
            X, share = documents(100_000, 50_000, rng), 0.05
        else:
            X, share = correlated(*((200_000, 100) if kind == "dense" else (10**6, 200)), rng), 0.2
        self.rows, columns = X.shape
        z = X @ (rng.standard_normal(columns) * (rng.random(columns) < share))
        y = np.where(rng.random(self.rows) < expit(3 * z / z.std()), 1.0, -1.0)
        self.comm, self.is_l1 = comm, penalty == "l1"
        self.strength = (abs(X.T @ y).max() / 200 if self.is_l1 else 1) / self.rows
        own = slice(*(self.rows * k // comm.size for k in (comm.rank, comm.rank + 1)))
        self.X, self.y = X[own].copy(), y[own]

    def objective(self, w: Any) -> float:
        loss = self.comm.allreduce(np.logaddexp(0, -self.y * (self.X @ w)).sum()) / self.rows
        return float(loss + self.strength * (abs(w).sum() if self.is_l1 else w @ w / 2))

    def with_fenchel(self, tol: float) -> tuple[Any, dict[str, int]]:
        settings = {"C": 1 / (self.strength * self.rows), "l1_ratio": float(self.is_l1)}
        model = LogisticRegression(tol=tol, fit_intercept=False, n_jobs=1, **settings)
        model.fit(self.X, self.y, comm=self.comm)
        return model.coef_[0], {"rounds": model.rounds_, "bytes": model.bytes_sent_}

    def with_scipy(self, iterations: int, seen: Any = None) -> tuple[Any, dict[str, int]]:
        """For the l1 norm, w is split into two parts that are not negative."""
        columns = self.X.shape[1]

        def joined(v: Any) -> Any:
            return v[:columns] - v[columns:] if self.is_l1 else v

        def value_and_gradient(v: Any) -> tuple[float, Any]:
            margins = self.y * (self.X @ joined(v))
            own = np.append(self.X.T @ (-self.y * expit(-margins)), np.logaddexp(0, -margins).sum())
            total = np.empty_like(own)
            self.comm.Allreduce(own, total)
            slope, loss = total[:-1] / self.rows, total[-1] / self.rows
            if self.is_l1:
                return loss + self.strength * v.sum(), np.append(slope, -slope) + self.strength
            return loss + self.strength * (v @ v) / 2, slope + self.strength * v

        result = minimize(
            value_and_gradient,
            np.zeros(columns * (1 + self.is_l1)),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(0, np.inf) if self.is_l1 else None,
            callback=seen,
            options={"maxiter": iterations, "ftol": 0, "gtol": 0},
        )
        return joined(result.x), {"rounds": result.nfev}

    def with_liblinear(self, tol: float) -> tuple[Any, dict[str, int]]:
        from liblinear.liblinearutil import train

        model = train(self.y, self.X, f"-s 6 -c {1 / (self.strength * self.rows)} -e {tol} -q")
        w = np.ctypeslib.as_array(model.w, (model.nr_feature,)) * model.get_labels()[0]
        return np.pad(w, (0, self.X.shape[1] - len(w))), {}

    def timed(self, fit: Fit, settings: Iterable[Any], goal: float) -> dict[str, float]:
        """The best time of the first setting that reaches the goal."""
        setting = next(setting for setting in settings if self.objective(fit(setting)[0]) <= goal)
        times: list[float] = []
        while len(times) < 3 or (sum(times) < 1.5 and len(times) < 15):
            self.comm.Barrier()
            began = time.perf_counter()
            figures = fit(setting)[1]
            times.append(max(self.comm.allgather(time.perf_counter() - began)))
        return {"seconds": min(times), **figures}


def measure(name: str) -> None:
    """One rank's part. Rank 0 prints the figures."""
    from mpi4py import MPI

    work = Workload(name, MPI.COMM_WORLD)
    goal = work.objective(work.with_fenchel(1e-11)[0]) * (1 + ACCURACY)
    figures = {
        "fenchel": work.timed(work.with_fenchel, TOLERANCES, goal),
        "default": work.timed(work.with_fenchel, [1e-6], goal),
    }
    if work.comm.size > 1 and ROWS[name][1]:
        values: list[float] = []

        def seen(intermediate_result: Any) -> None:
            values.append(intermediate_result.fun)
            if values[-1] <= goal:
                raise StopIteration

        work.with_scipy(MOST_ITERATIONS, seen)
        if values[-1] <= goal:
            figures["mpi4py with SciPy"] = work.timed(work.with_scipy, [len(values)], goal)
    elif name == "sparse-l1":
        figures["liblinear on one core"] = work.timed(work.with_liblinear, TOLERANCES, goal)
    if work.comm.rank == 0:
        print(json.dumps(figures))


def launch(name: str, ranks: int) -> Any:
    command = [str(Path(sys.executable).with_name("mpiexec")), "-n", str(ranks), sys.executable]
    alone = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    return json.loads(subprocess.check_output([*command, __file__, "--rank", name], env=alone))


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def compare(names: list[str]) -> None:
    header(
        *("logistic regression", "fastest peer", "Fenchel", "ratio", "target", "at default `tol`"),
        *("rounds (at default `tol`)", "SciPy's", "one rank", "speedup"),
    )
    runs = {}
    for name in names:
        (title, target), one, two = ROWS[name], launch(name, 1), launch(name, 2)
        own, default = two.pop("fenchel"), two.pop("default")
        alone, runs[title] = one.pop("default")["seconds"], default
        peers = {peer: run["seconds"] for peer, run in (one | two).items() if peer != "fenchel"}
        best = min(peers, key=peers.__getitem__, default=None)
        row(
            title,
            f"{best} {milliseconds(peers[best])}" if best else "",
            milliseconds(own["seconds"]),
            f"**{peers[best] / own['seconds']:.1f}×**" if best else "",
            f"{target}×" if target else "",
            milliseconds(default["seconds"]),
            f"{own['rounds']} ({default['rounds']})",
            two.get("mpi4py with SciPy", {}).get("rounds", "cut off" if target else ""),
            milliseconds(alone),
            f"{alone / default['seconds']:.2f}×",
        )
    project(runs)


def project(runs: dict[str, Any], counts: tuple[int, ...] = (8, 64, 1000)) -> None:
    """Each rank keeps its measured rows, rounds and time; only the messages get slower."""
    header("projection", "bytes a rank", "measured, 2 ranks", *(f"{n} ranks" for n in counts))
    for title, run in runs.items():
        message = run["bytes"] / 2 / run["rounds"]
        # A tree suits short messages, and a ring long ones.
        trees = [2 * np.log2(n) * (LATENCY + message / BANDWIDTH) for n in counts]
        rings = [allreduce_time(message, n, BANDWIDTH, LATENCY) for n in counts]
        times = run["seconds"] + run["rounds"] * np.minimum(trees, rings)
        cells = map(milliseconds, [run["seconds"], *times])
        row(title, f"{run['bytes'] / 2e6:.2g} MB", *cells)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--rank", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.rank:
        measure(arguments.rank)
    else:
        compare(arguments.rows)
