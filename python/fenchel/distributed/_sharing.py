"""loss(Σ Aᵢxᵢ) + Σ localᵢ(xᵢ): problems that are split by features."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenchel._functions.expression import Expression, read_function
from fenchel._functions.lowering import lower_argument
from fenchel._help import explained
from fenchel._operators.matrices import OperatorLike, read_operator
from fenchel._run import Callback, Request
from fenchel.distributed._comm import as_communicator, world
from fenchel.distributed._graphs import GraphLike
from fenchel.distributed._job import Job, Report, each, read_terms
from fenchel.distributed._result import Result


@explained
def minimize_sharing(
    A: OperatorLike,
    local: Expression | None = None,
    *,
    loss: Expression,
    method: str = "sharing-admm",
    graph: GraphLike = None,
    comm: object = None,
    x0: ArrayLike | None = None,
    options: Mapping[str, Any] | None = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    trace: bool = False,
    progress: bool = False,
    threads: int | None = None,
    seed: int = 0,
) -> Result:
    """Minimizes loss(Σ Aᵢxᵢ) + Σ localᵢ(xᵢ) by `sharing-admm`. All ranks call it together.

    Each gives its own columns `A` and their penalty `local`, and all give the same `loss`. `x0` and
    the result's `x` are this rank's xᵢ; the certificate is for the whole problem. The rest is as in
    `minimize`.
    """
    job = Job(as_communicator(world() if comm is None else comm))
    onlookers = callback, trace, progress
    settings = x0, method, options, tol, max_iter, time_limit, *onlookers, threads, seed
    return _solve(job, {"A": A}, {"local": local}, loss, settings, graph)


@explained
def simulate_sharing(
    blocks: Iterable[OperatorLike],
    locals: Iterable[Expression | None] | Expression | None = None,
    *,
    loss: Expression,
    method: str = "sharing-admm",
    graph: GraphLike = None,
    x0: ArrayLike | None = None,
    options: Mapping[str, Any] | None = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    trace: bool = False,
    progress: bool = False,
    threads: int | None = None,
    seed: int = 0,
) -> Result:
    """`minimize_sharing`, with a thread for each of the `blocks` of columns.

    `locals` has a function for each, or is one for all, and `loss` is of the blocks' sum. `x0` and
    the result's `x` are all xᵢ in a row, and `agents` is their list. A callback sees the first.
    """
    operators = each("blocks", blocks)
    is_common = locals is None or isinstance(locals, Expression)
    named = each("locals", [locals] * len(operators) if is_common else locals)
    if len(named) != len(operators):
        raise ValueError(f"locals: has {len(named)} entries for {len(operators)} blocks")
    onlookers = callback, trace, progress
    settings = x0, method, options, tol, max_iter, time_limit, *onlookers, threads, seed
    return _solve(Job(None), operators, named, loss, settings, graph)


def _solve(
    job: Job,
    blocks: dict[str, Any],
    locals: dict[str, Any],
    loss: Any,
    settings: Any,
    graph: GraphLike,
) -> Result:
    with job.step():
        run = job.read(*settings)
        operators = [read_operator(name, block) for name, block in blocks.items()]
        image = operators[0].output_shape
        for name, operator in zip(blocks, operators, strict=True):
            if operator.output_shape != image:
                raise ValueError(f"{name}: gives the shape {operator.output_shape}, not {image}")
        own = [
            lower_argument(name, read_terms(name, local), operator.input_shape, False)
            for (name, local), operator in zip(locals.items(), operators, strict=True)
        ]
        lowered = lower_argument("loss", read_function("loss", loss)._terms, image, False)
        built = [operator._built(single=False) for operator in operators]

    def solve(request: Request) -> list[Report]:
        parts = list(zip(built, own, strict=True))
        return job.agenda(request, graph).share(job.link, parts, lowered)

    result = job.result(run, solve, [operator.input_shape for operator in operators], own, lowered)
    if job.link is None:
        result.x = np.concatenate([point.ravel() for point in result.agents])
    return result
