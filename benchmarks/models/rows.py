"""The rows of the table: each model on small, large and sparse data."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from models.objective import Objective
from models.penalties import GROUP_SIZE
from problems import Array, Kind, Problem, correlated_design, noisy, text
from rows import Row

OUTPUTS = 5  # classes, or tasks
SIZES = ("small", "large", "sparse")
TEXT = (20_000, 47_000)

# Title, and the shapes of X in the order of SIZES.
MODELS: dict[Kind, tuple[str, list[tuple[int, int]]]] = {
    "group-lasso": ("group lasso", [(100, 500), (1000, 5000), TEXT]),
    "l2-multinomial": ("l2-multinomial", [(500, 20), (50_000, 100), TEXT]),
    "l1-multinomial": ("l1-multinomial", [(200, 100), (10_000, 200), TEXT]),
    "hinge": ("hinge SVC", [(500, 20), (100_000, 100), TEXT]),
    "squared-hinge": ("squared-hinge SVC", [(500, 20), (100_000, 100), TEXT]),
    "multi-task": ("multi-task lasso", [(100, 500), (1000, 5000), TEXT]),
    "poisson": ("l2-Poisson", [(500, 20), (100_000, 100), TEXT]),
    "quantile": ("l1-quantile", [(500, 20), (10_000, 50), (2000, 5000)]),
    "huber": ("l1-Huber", [(100, 500), (1000, 10_000), TEXT]),
    "mcp": ("MCP", [(100, 500), (1000, 10_000), TEXT]),
    "sorted-l1": ("sorted l1", [(100, 500), (1000, 5000), TEXT]),
}


def _make(kind: Kind, size: str, n: int, p: int) -> Problem:
    rng = np.random.default_rng(0)
    X = text("lasso", n, p).X if size == "sparse" else correlated_design(rng, n, p, 0.6)
    if kind == "mcp" and size == "sparse":  # gamma presumes columns of mean square 1
        X = (X @ sp.diags(np.sqrt(n) / np.maximum(sp.linalg.norm(X, axis=0), 1e-12))).tocsc()
    problem = Problem(kind, X, _targets(kind, rng, X), np.array([1 / n]))  # C = 1
    objective = Objective(problem)
    if objective.penalty.dual_norm is not None:
        ratio = 100 if (kind, size) == ("group-lasso", "large") else 10 if kind == "mcp" else 20
        return replace(problem, alphas=np.array([objective.alpha_max() / ratio]))
    if kind == "hinge" and size != "sparse":  # as if the rows had unit norm, like the text's
        return replace(problem, alphas=problem.alphas * p)
    return problem


def _targets(kind: Kind, rng: np.random.Generator, X: Any) -> Array:
    n = X.shape[0]
    scores = X @ _truth(kind, rng, X)
    signals = scores / scores.std(axis=0)
    signal = signals[:, 0]
    match kind:
        case "l2-multinomial" | "l1-multinomial":
            return np.asarray((2 * signals + rng.gumbel(size=signals.shape)).argmax(axis=1), float)
        case "hinge" | "squared-hinge":
            return np.asarray(np.sign(3 * signal + rng.logistic(size=n)))
        case "multi-task":
            return np.column_stack([noisy(rng, column, snr=3) for column in signals.T])
        case "poisson":
            return np.asarray(rng.poisson(np.exp(np.clip(0.7 * signal, -4, 4))), float)
        case "quantile" | "huber":
            return np.asarray(2 * signal + rng.standard_t(2, size=n))
        case _:
            return noisy(rng, scores[:, 0], snr=3)


def _truth(kind: Kind, rng: np.random.Generator, X: Any) -> Array:
    p = X.shape[1]
    several = kind in ("l2-multinomial", "l1-multinomial", "multi-task")
    width = GROUP_SIZE if kind == "group-lasso" else 1
    truth = np.zeros((p // width, width * (OUTPUTS if several else 1)))
    active = len(truth) // 20 if sp.issparse(X) else max(10, min(p // 50, 100)) // width
    chosen = rng.choice(len(truth), active, replace=False)
    truth[chosen] = rng.standard_normal((active, truth.shape[1]))
    return truth.reshape(p, -1)


def _row(kind: Kind, size: str, n: int, p: int) -> Row:
    shape = "×".join(f"{count:,}" if count >= 10_000 else str(count) for count in (n, p))
    title = f"{'sparse ' * (size == 'sparse')}{MODELS[kind][0]} {shape}"
    return Row(title, 2, partial(_make, kind, size, n, p))


ROWS = {
    f"{kind}-{size}": _row(kind, size, *shape)
    for kind, (_, shapes) in MODELS.items()
    for size, shape in zip(SIZES, shapes, strict=True)
}
