"""scikit-learn's path functions, which fit no intercept."""

from typing import Any

from numpy.typing import ArrayLike

from fenchel.linear_model._data import as_doubles
from fenchel.linear_model._multi_task import MultiTaskElasticNet
from fenchel.linear_model._problem import alphas_or_count
from fenchel.linear_model._regression import ElasticNet
from fenchel.linear_model._request import Predictor
from fenchel.linear_model._site import File, running
from fenchel.linear_model._task import Task, require_target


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
    comm: object = None,
    checkpoint: File = None,
    **params: Any,
) -> tuple[Any, ...]:
    """Fits `ElasticNet`, with no intercept, at each alpha from the largest down.

    `alphas` is the values, or their number on a geometric grid from the smallest alpha that zeroes
    every coefficient down to `eps` times it. `params` are `ElasticNet`'s, such as `tol`,
    and `comm` and `checkpoint` those of its `fit`.

    Returns the alphas, the coefficients (features x alphas), the duality gaps and, with
    `return_n_iter`, the iteration counts. A y with two dimensions is fitted by
    `MultiTaskElasticNet`, and its coefficients have a first axis for the targets.
    """
    for without_effect in ("Xy", "precompute", "verbose", "check_input", "do_screening"):
        params.pop(without_effect, None)
    for fixed in {"alpha", "fit_intercept"} & params.keys():
        raise TypeError(f"{fixed}: a path takes `alphas`, and fits no intercept")

    with running(comm, checkpoint) as site:
        y = as_doubles("y", require_target(y))
        kind = ElasticNet if y.ndim == 1 else MultiTaskElasticNet
        model = kind(fit_intercept=False, l1_ratio=l1_ratio, **params)
        problem = model._pose(model._task(X, y, sample_weight, site), model._l1_ratio())
        if coef_init is not None:
            start = _start(coef_init, problem.task)
            problem = problem._replace(options=problem.options._replace(start=start))
        strengths = problem.grid("alphas", alphas_or_count(alphas, n_alphas), eps)
        path = model._follow(problem, strengths)
    result = path.strengths, path.coefs, path.gaps
    return (*result, path.iterations.tolist()) if return_n_iter else result


def lasso_path(X: Any, y: ArrayLike, **params: Any) -> tuple[Any, ...]:
    """`enet_path` with ``l1_ratio=1``, and its other `params`."""
    return enet_path(X, y, l1_ratio=1.0, **params)


def _start(coef_init: ArrayLike, task: Task) -> list[Predictor]:
    start, (targets,) = as_doubles("coef_init", coef_init), task.shape or (1,)
    if start.size != targets * task.columns or (targets > 1 and len(start) != targets):
        raise ValueError(
            f"coef_init: has the shape {start.shape}, "
            f"but the data have {targets} target(s) and {task.columns} features"
        )
    return [(row, 0.0) for row in start.reshape(targets, -1)]
