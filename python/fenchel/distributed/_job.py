"""What the entries share: agents that meet, or a simulation of them, and how they report."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from operator import add
from typing import Any

import numpy as np

from fenchel import _native
from fenchel._arrays import Vector, floats
from fenchel._functions.expression import read_function
from fenchel._functions.lowering import Lowered, Term, check_shape, lower_argument
from fenchel._node import DOUBLE
from fenchel._parameters import file_path
from fenchel._run import Request, Run
from fenchel._shapes import Shape
from fenchel.distributed._comm import Communicator, together
from fenchel.distributed._graphs import GraphLike, read_graph
from fenchel.distributed._result import Result, Trace

Report = tuple[_native.Solution, Vector, tuple[int, int], list[tuple[int, int]]]


class Job:
    """The part of a job that this call does: one agent's on `comm`, or else that of all."""

    def __init__(self, comm: Communicator | None) -> None:
        self._comm = comm
        self.link = None if comm is None else comm._link
        # The rounds and the bytes that were spent before the extension's own count.
        self._traffic = (0, 0)

    def step(self) -> AbstractContextManager[None]:
        """Makes an exception on one rank that of all, at their next collective."""
        return nullcontext() if self._comm is None else together(self._comm)

    def gather(self, own: Any) -> list[Any]:
        """What each rank says, within a `step`."""
        if self._comm is None:
            return [own]
        said = self._comm._gather(own)
        self._traffic = self._comm._link.traffic()
        return said

    def read(self, x0: Any, *settings: Any) -> Run:
        """The arguments of a `Run`. Agents work in double precision; the first shows the bar."""
        run = Run(None if x0 is None else floats("x0", x0).astype(np.float64), *settings)
        if self._comm is not None and self._comm.rank > 0:
            run._bar = None
        return run

    def agenda(self, request: Request, graph: GraphLike, checkpoint: Any = None) -> _native.Agenda:
        with self.step():
            built = None if graph is None else read_graph(graph)
            return _native.Agenda(request, built, file_path("checkpoint", checkpoint))

    def result(
        self,
        run: Run,
        solve: Callable[[Request], list[Report]],
        shapes: Sequence[Shape],
        own: Sequence[Sequence[Lowered]],
        shared: Sequence[Lowered],
    ) -> Result:
        """Of agents whose points have these `shapes`, and whose terms are `own` and `shared`."""
        reports: list[Report] = []

        def first(request: Request) -> tuple[_native.Solution, list[Shape]]:
            reports.extend(solve(request))
            return reports[0][0], [term.shape for term in [*own[0], *shared]]

        fields = vars(run(first, shapes[0], DOUBLE))
        fields["dual"][len(own[0]) : len(own[0])] = [
            dual.reshape(term.shape)
            for (other, *_), terms in zip(reports[1:], own[1:], strict=True)
            for dual, term in zip(other.dual, terms, strict=False)
        ]
        _, _, traffic, history = reports[0]
        if fields["trace"] is not None:
            rounds, bytes_sent = (np.array(history, np.int64) + self._traffic).T.copy()
            fields["trace"] = Trace(**vars(fields["trace"]), rounds=rounds, bytes_sent=bytes_sent)
        rounds, bytes_sent = map(add, traffic, self._traffic)
        agents = [report[1].reshape(shape) for report, shape in zip(reports, shapes, strict=True)]
        return Result(**fields, rounds=rounds, bytes_sent=bytes_sent, agents=agents)


def read_terms(name: str, function: object) -> tuple[Term, ...]:
    return () if function is None else read_function(name, function)._terms


def lower_shard(name: str, terms: Sequence[Term], shape: Shape) -> list[Lowered]:
    """An agent's terms, without those that sum over no rows."""
    try:
        check_shape([term for term in terms if term.lacks_rows], shape)
    except _native.Refusal as refusal:
        raise ValueError(f"{name}: {refusal}") from None
    return lower_argument(name, [term for term in terms if not term.lacks_rows], shape, False)


def each(name: str, values: Any) -> dict[str, Any]:
    """A value for each agent of a simulation, by the name that messages give it."""
    if not isinstance(values, Iterable) or isinstance(values, str):
        raise TypeError(f"{name}: must be a list with an entry for each agent")
    named = {f"{name}[{rank}]": value for rank, value in enumerate(values)}
    if not named:
        raise ValueError(f"{name}: has no agents")
    return named
