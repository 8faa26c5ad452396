"""The rows of the table, and the cache that holds each one's problem and optima."""

import pickle
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from problems import Array, Problem, dense_lasso, dense_logistic, leukemia, text, wide_logistic

ENVIRONMENTS = Path(__file__).parent / ".envs"
CACHE = Path(__file__).parent / ".cache"


@dataclass(frozen=True)
class Row:
    title: str
    target: float  # the ratio to the fastest peer that Fenchel aims for
    make: Callable[[], Problem]


def rows(data: Path | None) -> dict[str, Row]:
    """Every row by name; those on real data only if its folder is given."""
    table = {
        "wide-10": Row("lasso 1000×10,000, αmax/10", 3, lambda: dense_lasso(1000, 10_000, 50, 10)),
        "wide-100": Row(
            "lasso 1000×10,000, αmax/100", 2, lambda: dense_lasso(1000, 10_000, 50, 100)
        ),
        "path": Row(
            "lasso path 1000×10,000", 3, lambda: dense_lasso(1000, 10_000, 50, 100, points=100)
        ),
        "tall": Row("lasso 100,000×200", 2, lambda: dense_lasso(100_000, 200, 50, 100, rho=0.9)),
        "text-lasso": Row("sparse lasso 20,000×47,000", 2, lambda: text("lasso")),
        "text-logistic": Row("sparse l1-logistic 20,000×47,000", 2, lambda: text("l1-logistic")),
        "l2-logistic": Row("l2-logistic 100,000×100", 4, dense_logistic),
        "cv": Row(
            "5-fold LassoCV 500×5000",
            4,
            lambda: replace(dense_lasso(500, 5000, 25, 100, points=100), folds=5),
        ),
        "tiny": Row("lasso 100×500", 3, lambda: dense_lasso(100, 500, 10, 20)),
        "square": Row("lasso 10,000×2000", 2, lambda: dense_lasso(10_000, 2000, 200, 100)),
        "tall-path": Row(
            "lasso path 50,000×300", 2, lambda: dense_lasso(50_000, 300, 40, 1000, points=100)
        ),
        "wide-logistic": Row("l1-logistic 800×8000", 2, lambda: wide_logistic(800, 8000)),
        "text-l2": Row(
            "sparse l2-logistic 20,000×47,000",
            2,
            lambda: replace(text("l2-logistic"), alphas=np.array([1 / 20_000])),
        ),
    }
    if data is not None:
        table["leukemia"] = Row("leukemia path 128×12,625", 2, lambda: leukemia(data))
    return table


def problem_file(name: str) -> Path:
    return CACHE / f"{name}.pickle"


def save_problem(name: str, problem: Problem, optima: Array) -> None:
    write(problem_file(name), pickle.dumps((problem, optima)))


def load_problem(name: str) -> tuple[Problem, Array]:
    problem, optima = pickle.loads(problem_file(name).read_bytes())
    return problem, optima


def write(path: Path, content: bytes) -> None:
    """Replaces a file atomically, so that an interrupted run leaves a usable cache."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, path.name)
        draft.write_bytes(content)
        draft.replace(path)
