"""Times of reading files with the `fenchel` command, and of importing the package."""

import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
import scipy.io
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from contenders import FENCHEL
from measure import best_time
from problems import dense_logistic, text
from rows import CACHE


def read_csv(digits: int) -> dict[str, Any]:
    def write(path: Path) -> None:
        problem = dense_logistic()
        table = pd.DataFrame(problem.X).add_prefix("x").assign(y=problem.y)
        table.to_csv(path, index=False, float_format=f"%.{digits}g")

    path = _cached(f"table-{digits}.csv", write)
    return {
        "title": f"read CSV, {digits} digits, {path.stat().st_size / 1e6:.0f} MB",
        "peer": "pandas.read_csv",
        "peer_seconds": best_time(lambda: pd.read_csv(path), budget=3),
        FENCHEL: _fit_time(path, "--target", "y"),
    }


def read_libsvm() -> dict[str, Any]:
    def write(path: Path) -> None:
        problem = text("lasso")
        dump_svmlight_file(problem.X.tocsr(), problem.y, str(path), zero_based=False)

    path = _cached("text.svm", write)
    return {
        "title": f"read LIBSVM, {path.stat().st_size / 1e6:.0f} MB",
        "peer": "load_svmlight_file",
        "peer_seconds": best_time(lambda: load_svmlight_file(path), budget=3),
        FENCHEL: _fit_time(path),
    }


def read_categories() -> dict[str, Any]:
    def write(path: Path) -> None:
        rng, rows = np.random.default_rng(0), 10**6
        table = pl.DataFrame(rng.normal(size=(rows, 7)).round(4), [*"abcdefy"])
        for count in (3, 12, 50, 5000):
            levels = pl.Series(f"c{count}", [f"level_{k}" for k in range(count)])
            table = table.with_columns(levels[rng.integers(count, size=rows)])
        with path.open("wb") as file:
            table.write_csv(file)

    path = _cached("categories.csv", write)
    types = {f"c{count}": pl.Categorical for count in (3, 12, 50, 5000)}
    return {
        "title": f"read CSV with four categories, {path.stat().st_size / 1e6:.0f} MB",
        "peer": "polars.read_csv",
        "peer_seconds": best_time(lambda: pl.read_csv(path, schema_overrides=types), budget=3),
        FENCHEL: _read_time(path, "--target", "y"),
    }


def read_parquet() -> dict[str, Any]:
    def write(path: Path) -> None:
        problem = dense_logistic()
        pl.DataFrame(problem.X).with_columns(y=problem.y).write_parquet(path)

    path = _cached("table.parquet", write)
    return {
        "title": f"read Parquet, {path.stat().st_size / 1e6:.0f} MB",
        "peer": "polars.read_parquet",
        "peer_seconds": best_time(lambda: pl.read_parquet(path).to_numpy(), budget=3),
        FENCHEL: _read_time(path, "--target", "y"),
    }


def read_sparse(suffix: str, save: Any, load: Any) -> dict[str, Any]:
    def write(path: Path) -> None:
        with path.open("wb") as file:
            save(file, sp.random_array((10**5, 50_000), density=1e-3, format="csr", rng=0))

    path, target = _cached(f"sparse.{suffix}", write), CACHE / "sparse.npy"
    np.save(target, np.arange(10.0**5))
    return {
        "title": f"read .{suffix}, {path.stat().st_size / 1e6:.0f} MB",
        "peer": load.__name__,
        "peer_seconds": best_time(lambda: load(path).tocsr(), budget=3),
        FENCHEL: _read_time(path, "--target", str(target)),
    }


def import_time() -> dict[str, Any]:
    return {
        "title": "import fenchel, after NumPy",
        "peer": "import numpy",
        "peer_seconds": _import_time("sys", "numpy"),
        FENCHEL: _import_time("numpy", "fenchel"),
    }


STARTUP_ROWS = {
    "read-csv": lambda: read_csv(6),
    "read-long-csv": lambda: read_csv(17),
    "read-libsvm": read_libsvm,
    "read-categories": read_categories,
    "read-parquet": read_parquet,
    "read-npz": lambda: read_sparse("npz", sp.save_npz, sp.load_npz),
    "read-mtx": lambda: read_sparse("mtx", scipy.io.mmwrite, scipy.io.mmread),
    "import": import_time,
}


def _cached(name: str, write: Callable[[Path], None]) -> Path:
    path = CACHE / name
    if not path.exists():
        CACHE.mkdir(exist_ok=True)
        draft = path.with_suffix(".partial")
        write(draft)
        draft.replace(path)
    return path


def _fit_time(path: Path, *options: str) -> float:
    """The command at an alpha that leaves nothing to solve, less the time it takes to start."""
    fit = _command_time("fit", str(path), *options, "--alpha", "1e6", "--no-standardize")
    return fit - _command_time("--version")


def _read_time(path: Path, *options: str) -> float:
    """Likewise, for a command that is refused once it has read."""
    refused = ["--model", "group-lasso", "--groups", "nope"]
    read = _command_time("fit", str(path), *options, *refused, refusal=b'no feature "nope"')
    return read - _command_time("--version")


def _command_time(*arguments: str, refusal: bytes = b"") -> float:
    def run() -> None:
        command = [str(Path(sys.executable).with_name("fenchel")), *arguments]
        done = subprocess.run(command, check=not refusal, capture_output=True)
        if refusal not in done.stderr:
            raise RuntimeError(done.stderr.decode())

    return best_time(run, budget=2)


def _import_time(loaded: str, module: str) -> float:
    script = (
        f"import time, {loaded}; start = time.perf_counter(); import {module};"
        "print(time.perf_counter() - start)"
    )
    return min(float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(7))
