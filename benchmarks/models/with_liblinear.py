from collections.abc import Iterator
from functools import partial

from contenders import Variant
from contenders.with_liblinear import solve
from problems import Problem

SOLVERS = {"hinge": {"dual": 3}, "squared-hinge": {"primal": 2, "dual": 1}}


def variants(problem: Problem) -> Iterator[Variant]:
    for name, solver in SOLVERS.get(problem.kind, {}).items():
        yield Variant(name, partial(solve, solver=solver), ("rows",), compiles=True)
