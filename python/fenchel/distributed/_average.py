"""`average`: the mean of the agents' values, by gossip."""

import numpy as np
from numpy.typing import ArrayLike

from fenchel._arrays import contiguous, numbers
from fenchel._help import explained
from fenchel._parameters import flag, integer
from fenchel._run import Run
from fenchel.distributed._comm import as_communicator
from fenchel.distributed._graphs import GraphLike
from fenchel.distributed._job import Job
from fenchel.distributed._result import Average


@explained
def average(
    values: ArrayLike,
    graph: GraphLike,
    *,
    comm: object = None,
    rounds: int | None = None,
    tol: float = 1e-6,
    chebyshev: bool = False,
) -> Average:
    """Brings the agents' values towards their mean, by rounds of x ← Wx between neighbours.

    - `values`: an entry for each agent. With a `comm`, this rank's own.
    - `rounds`: by default, as many as shrink the distance to the mean by the factor `tol`.
    - `chebyshev`: accelerates them, so that about the square root of their number will do.
    """
    job = Job(None if comm is None else as_communicator(comm))
    with job.step():
        given = contiguous(numbers("values", values), np.float64)
        if comm is None and not given.ndim:
            raise ValueError("values: must have an entry for each agent, unless comm is given")
        options = {"chebyshev": flag("chebyshev", chebyshev)}
        rounds = None if rounds is None else integer("rounds", rounds)
        run = Run(None, "auto", options, tol, rounds, None, None, False, False, None, 0)
    rows = given.reshape(len(given) if comm is None else 1, -1)
    means, traffic = job.agenda(run.request, graph).average(job.link, list(rows))
    return Average(np.reshape(means, given.shape), *traffic)
