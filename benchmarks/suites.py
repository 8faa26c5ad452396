"""What sets the two tables of linear models apart. They share the tuning, timing and report."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import accuracy
import contenders
import models
import models.optima
import models.rows
from problems import Array, Problem
from rows import CACHE, Row, rows


@dataclass(frozen=True)
class Suite:
    package: str  # holds a module for each library
    libraries: dict[str, tuple[str, str]]
    rows: Callable[[Path | None], dict[str, Row]]  # given the folder of real data, if any
    optima: Callable[[Problem], Array]
    excess: Callable[[Problem, Array, Array], float]  # of coefficients, given the optima
    results: Path
    budget: float  # seconds of repeated runs behind each time
    cap: float | None = None  # seconds after which a run is ended


LASSO = Suite(
    "contenders",
    contenders.LIBRARIES,
    rows,
    accuracy.proven_optima,
    accuracy.suboptimality,
    CACHE / "results.json",
    budget=0.5,
)
MODELS = Suite(
    "models",
    models.LIBRARIES,
    lambda _: models.rows.ROWS,
    models.optima.optimum,
    models.optima.excess,
    CACHE / "models.json",
    budget=0.2,
    cap=4,
)
BY_PACKAGE = {suite.package: suite for suite in (LASSO, MODELS)}
