from collections.abc import Iterator
from functools import partial

import numpy as np
from liblinear.liblinearutil import train

from contenders import Variant
from problems import Array, Problem


def variants(problem: Problem) -> Iterator[Variant]:
    if problem.kind != "lasso":
        primal = partial(solve, solver=6 if problem.kind == "l1-logistic" else 0)
        yield Variant("primal", primal, ("rows",), compiles=True)  # its conversion uses Numba


def solve(problem: Problem, tol: float, threads: int, solver: int) -> Array:
    model = train(problem.y, problem.X, f"-q -s {solver} -c {problem.C} -e {tol}")
    coefficients = np.zeros(problem.X.shape[1])
    # The model's weights favour the first label that it met, and omit trailing empty columns.
    found = np.ctypeslib.as_array(model.w, (model.nr_feature,))
    coefficients[: len(found)] = model.get_labels()[0] * found
    return coefficients
