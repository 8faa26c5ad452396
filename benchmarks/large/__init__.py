"""Large sums of terms. Each library's `variants(row, case)` yields the ways it can solve one."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from scipy.sparse.linalg import svds

from contenders import FENCHEL
from sums.case import Array, Case

LIBRARIES = {
    "pyproximal": "with_pyproximal",
    "copt": "with_copt",
    "cvxpy": "with_cvxpy",
    "sporco": "with_sporco",
    "prox_tv": "with_prox_tv",
    "Lasso": "with_estimator",
    FENCHEL: "with_fenchel",
}

Watch = Callable[[Array], None]


@dataclass(frozen=True)
class Setting:
    """How to run a variant. Each reads the fields that concern it."""

    variant: str
    step_size: float | None = None
    iterations: int | None = None
    tol: float | None = None
    threads: int = 1


@dataclass(frozen=True)
class Variant:
    """Stops at a tolerance, or after some iterations that it shows to the watch, or is exact."""

    name: str
    solve: Callable[[Setting, Watch | None], Any]
    tolerances: tuple[float, ...] = ()  # loosest first
    iterates: bool = False
    step: float | None = None  # where the search for the best step starts


def variants(library: str, row: str, case: Case) -> dict[str, Variant]:
    module = importlib.import_module(f"large.{LIBRARIES[library]}")
    return {variant.name: variant for variant in module.variants(row, case)}


def squared_norm(operator: Any) -> float:
    """For steps. No peer is charged for finding it."""
    if operator.shape[1] > 20_000:  # differences, whose top singular values crowd together
        return float(abs(operator).sum(axis=0).max() * abs(operator).sum(axis=1).max())
    return 1.002 * float(svds(operator, 1, tol=1e-2, return_singular_vectors=False, rng=0)[0]) ** 2
