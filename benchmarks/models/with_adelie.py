from collections.abc import Iterator
from functools import partial

import adelie
import numpy as np

from contenders import Variant
from contenders.with_adelie import matrix, settings
from models.objective import Objective
from problems import Array, Problem


def variants(problem: Problem) -> Iterator[Variant]:
    if problem.kind not in ("group-lasso", "multi-task"):
        return
    objective = Objective(problem)
    groups = np.arange(0, problem.X.shape[1], objective.penalty.features_per_block)
    # Screening works best when a single fit is reached by a short path.
    for length in (4, 10, 1):
        path = np.geomspace(problem.alpha, objective.alpha_max(), length)[::-1]
        name = f"by a path of {length}" if length > 1 else "direct"
        yield Variant(name, partial(_grpnet, groups=groups, path=path))


def _grpnet(problem: Problem, tol: float, threads: int, groups: Array, path: Array) -> Array:
    y = problem.y
    state = adelie.grpnet(
        matrix(problem, threads),
        adelie.glm.gaussian(y) if y.ndim == 1 else adelie.glm.multigaussian(y),
        groups=groups,
        penalty=np.ones(len(groups)),
        lmda_path=path / y[0].size,  # its loss is a mean over the tasks too
        intercept=False,
        **settings(tol, threads),
    )
    return np.asarray(state.betas[-1].toarray())
