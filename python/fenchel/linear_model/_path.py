"""Least squares along a sequence of penalty strengths."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import Vector
from fenchel._parameters import integer, is_integer, real
from fenchel.linear_model._base import coefficients
from fenchel.linear_model._data import as_doubles, as_matrix, as_vector
from fenchel.linear_model._regression import ElasticNet
from fenchel.linear_model._request import (
    Dataset,
    Objective,
    Options,
    require_target,
    sample_weights,
)


def enet_path(
    X: Any,
    y: ArrayLike,
    *,
    l1_ratio: float = 0.5,
    eps: float = 1e-3,
    alphas: ArrayLike | None = 100,
    n_alphas: int | str = "deprecated",
    coef_init: ArrayLike | None = None,
    return_n_iter: bool = False,
    sample_weight: ArrayLike | None = None,
    **params: Any,
) -> tuple[Any, ...]:
    """Fits `ElasticNet`, with no intercept, at each alpha from the largest down.

    `alphas` is the values, or their number on a geometric grid from the smallest alpha that zeroes
    every coefficient down to `eps` times it. `params` are `ElasticNet`'s, such as `tol`.

    Returns the alphas, the coefficients (features x alphas), the duality gaps and, with
    `return_n_iter`, the iteration counts.
    """
    for without_effect in ("Xy", "verbose", "check_input", "do_screening"):
        params.pop(without_effect, None)
    for fixed in {"alpha", "fit_intercept"} & params.keys():
        raise TypeError(f"{fixed}: a path takes `alphas`, and fits no intercept")
    model = ElasticNet(fit_intercept=False, **params)

    x, y = as_matrix(X), as_doubles("y", require_target(y))
    if y.shape[1:] not in ((), (1,)):
        raise ValueError(f"y: a path takes one target, not the shape {y.shape}")
    data = Dataset(x, y.ravel(), sample_weights(sample_weight, x.shape[0]))
    start = None if coef_init is None else (as_doubles("coef_init", coef_init).ravel(), 0.0)
    if start and len(start[0]) != x.shape[1]:
        raise ValueError(f"coef_init: has {len(start[0])} entries, but X has {x.shape[1]} columns")
    options = model._options(start)

    l1_ratio = real("l1_ratio", l1_ratio)
    grid = alpha_grid(alphas, n_alphas, eps, l1_ratio, data, options)
    fits = _native.path(candidates(grid, l1_ratio), data, options)
    model._warn_unless_converged(fits)

    path = coefficients(fits, x).T
    result = grid, path if y.ndim == 1 else path[None], np.array([fit.gap for fit in fits])
    return (*result, [fit.iterations for fit in fits]) if return_n_iter else result


def lasso_path(X: Any, y: ArrayLike, **params: Any) -> tuple[Any, ...]:
    """`enet_path` with ``l1_ratio=1``."""
    return enet_path(X, y, l1_ratio=1.0, **params)


def alpha_grid(
    alphas: Any, n_alphas: Any, eps: Any, l1_ratio: float, data: Dataset, options: Options
) -> Vector:
    """The decreasing alphas that scikit-learn's `alphas`, `n_alphas` and `eps` ask for."""
    if not is_count(alphas):
        grid = np.sort(as_vector("alphas", alphas))[::-1].copy()
        if not len(grid):
            raise ValueError("alphas: is empty")
        return grid
    if n_alphas != "deprecated":
        count = integer("n_alphas", n_alphas, least=1)
    else:
        count = integer("alphas", alphas, least=1) if is_integer(alphas) else 100
    return _native.alpha_grid(l1_ratio, count, real("eps", eps), data, options)


def is_count(alphas: Any) -> bool:
    return alphas is None or is_integer(alphas) or (isinstance(alphas, str) and alphas == "warn")


def candidates(alphas: Vector, l1_ratio: float) -> list[Objective]:
    return [Objective("squared", "per-sample", alpha, l1_ratio) for alpha in alphas.tolist()]
