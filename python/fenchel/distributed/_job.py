"""What the entries share: agents that meet, or a simulation of them, and how they report."""

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from fenchel import _native
from fenchel._arrays import Vector, contiguous
from fenchel._functions.expression import read_function
from fenchel._functions.lowering import Lowered, Term, check_shape, lower_argument
from fenchel._parameters import file_path
from fenchel._run import Run, warn_unless_converged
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
        self._rounds = self._bytes_sent = 0

    @contextmanager
    def step(self) -> Iterator[None]:
        """Makes an exception on one rank that of all. The block must end with `agree`."""
        if self._comm is None:
            yield
        else:
            with together(self._comm):
                yield

    def agree(self, **own: Any) -> list[dict[str, Any]]:
        """What each rank says. Ranks with different graphs would never find each other later."""
        if self._comm is None:
            return [own]
        said: list[dict[str, Any]] = self._comm._gather({"graph": self._digest, **own})
        self._rounds += 1
        self._bytes_sent += sum(len(json.dumps(other)) for other in said) * (len(said) - 1)
        if any(other["graph"] != self._digest for other in said):
            raise ValueError("graph: differs between the ranks; each must give the same")
        return said

    def agenda(self, run: Run, graph: GraphLike, checkpoint: Any = None) -> _native.Agenda:
        """Reads the settings. Agents work in double precision."""
        self.run, run._dtype = run, np.float64
        built = None if graph is None else read_graph(graph)
        self._digest = None if built is None else built.digest
        request = run.request._replace(
            start=None if run.start is None else contiguous(run.start, np.float64),
            observer=None if run._callback is None else run._observe,
        )
        return _native.Agenda(request, built, file_path("checkpoint", checkpoint))

    def traffic(self, rounds: int, bytes_sent: int) -> tuple[int, int]:
        """With that of the ranks' first meeting."""
        return rounds + self._rounds, bytes_sent + self._bytes_sent

    def result(
        self,
        reports: Sequence[Report],
        own: Sequence[Sequence[Lowered]],
        shared: Sequence[Lowered],
        agents: Any,
    ) -> Result:
        """From the reports of agents whose terms are `own` and `shared`."""
        solution, _, traffic, history = reports[0]
        shapes = [term.shape for term in [*own[0], *shared]]
        fields = vars(self.run._phase(lambda _: (solution, shapes), self.run.request))
        fields["dual"][len(own[0]) : len(own[0])] = [
            dual.reshape(term.shape)
            for (other, *_), terms in zip(reports[1:], own[1:], strict=True)
            for dual, term in zip(other.dual, terms, strict=False)
        ]
        if fields["trace"] is not None:
            rounds, bytes_sent = (np.array(history, np.int64) + self.traffic(0, 0)).T.copy()
            fields["trace"] = Trace(**vars(fields["trace"]), rounds=rounds, bytes_sent=bytes_sent)
        rounds, bytes_sent = self.traffic(*traffic)
        result = Result(**fields, rounds=rounds, bytes_sent=bytes_sent, agents=agents)
        warn_unless_converged(result, self.run.request.tol)
        return result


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
