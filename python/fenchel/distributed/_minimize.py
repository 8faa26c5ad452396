"""`minimize` and `simulate`: Σ localᵢ(x) + shared(x), where agent i alone knows localᵢ."""

from collections.abc import Iterable, Mapping
from math import prod
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenchel._functions.expression import Expression
from fenchel._functions.lowering import infer_shape, lower_argument
from fenchel._help import explained
from fenchel._run import Callback, Request
from fenchel._shapes import check_fits
from fenchel.distributed._comm import as_communicator, world
from fenchel.distributed._graphs import GraphLike
from fenchel.distributed._job import Job, Report, each, lower_shard, read_terms
from fenchel.distributed._result import Result


@explained
def minimize(
    local: Expression | None,
    *,
    shared: Expression | None = None,
    method: str = "auto",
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
    checkpoint: str | PathLike[str] | None = None,
) -> Result:
    """Minimizes the sum of every rank's `local`, plus `shared` once. All ranks call it together.

    - `local`: this rank's terms. It may be None, or have no rows.
    - `shared`: terms that every rank knows, such as a penalty or a constraint.
    - `method`, `options`: by default a method that needs few rounds, and tunes itself.
    - `graph`: who may talk to whom: `ring(m)` and the like, a NetworkX graph, a mixing matrix, or
      a list of those that take turns. The gossip methods need one.
    - `comm`: `world()` by default; one of `threads(m)`, or an mpi4py communicator.
    - `threads`: by default, this rank's share of its host's cores.
    - `checkpoint`: a file that rank 0 saves the point to, and that a rerun continues from.

    The rest is as in `fenchel.minimize`. All ranks must give the same, but for `time_limit`,
    `callback`, `trace` and `threads`; under gossip their `x0` may differ too. Rank 0 shows the
    `progress`. All return the same point and certificate, or raise the same error.
    """
    job = Job(as_communicator(world() if comm is None else comm))
    onlookers = callback, trace, progress
    settings = x0, method, options, tol, max_iter, time_limit, *onlookers, threads, seed
    return _solve(job, {"local": local}, shared, settings, graph, checkpoint)


@explained
def simulate(
    locals: Iterable[Expression | None],
    *,
    shared: Expression | None = None,
    method: str = "auto",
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
    checkpoint: str | PathLike[str] | None = None,
) -> Result:
    """`minimize`, with a thread in place of each rank. The result's `agents` has all their points.

    `locals` has each agent's terms, and `shared` counts once. Your own functions are called from
    the agents' threads. `threads` is for each agent.
    """
    onlookers = callback, trace, progress
    settings = x0, method, options, tol, max_iter, time_limit, *onlookers, threads, seed
    return _solve(Job(None), each("locals", locals), shared, settings, graph, checkpoint)


def _solve(
    job: Job, named: dict[str, Any], shared: Any, settings: Any, graph: GraphLike, checkpoint: Any
) -> Result:
    with job.step():
        run = job.read(*settings)
        locals = {name: read_terms(name, local) for name, local in named.items()}
        common = read_terms("shared", shared)
        terms = [term for terms in [*locals.values(), common] for term in terms]
        said = job.gather(infer_shape(terms) if run.start is None else run.start.shape)
        # A shard may be too small to show all of the shape, as when it lacks the last class.
        shapes = [tuple(shape) for shape in said if shape is not None]
        if not shapes:
            raise ValueError("x0: is needed, since no term gives the shape of x")
        shape = max(shapes, key=lambda shape: (prod(shape), len(shape)))
        check_fits("x", shape)
        own = [lower_shard(name, terms, shape) for name, terms in locals.items()]
        lowered = lower_argument("shared", common, shape, False)

    def solve(request: Request) -> list[Report]:
        return job.agenda(request, graph, checkpoint).minimize(job.link, own, lowered, prod(shape))

    result = job.result(run, solve, [shape] * len(own), own, lowered)
    result.agents = np.array(result.agents)
    return result
