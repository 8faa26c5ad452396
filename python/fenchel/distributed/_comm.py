"""The networks that agents run on."""

from __future__ import annotations

import json
import operator
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from fenchel._departure import meet
from fenchel._native import Link

# The built-in exceptions that the other ranks raise under the same name.
_KINDS = (ValueError, TypeError, KeyboardInterrupt, MemoryError, OSError)


class Communicator:
    """One agent's `link` to a network, as `world` or `threads` returns it."""

    def __init__(self, link: Link) -> None:
        self._link = link

    @property
    def rank(self) -> int:
        """This agent's number, from zero."""
        return self._link.rank

    @property
    def size(self) -> int:
        """The number of agents."""
        return self._link.size

    def __repr__(self) -> str:
        return f"<Communicator: rank {self.rank} of {self.size}>"

    def __deepcopy__(self, memo: object) -> Communicator:
        return self

    def _gather(self, own: Any, topic: str = "") -> list[Any]:
        """Every agent's `own`, which must be fit for JSON. They must name the same `topic`."""
        mark = f"{topic}\n".encode()
        messages = self._link.gather(mark + json.dumps(own).encode())
        if not all(message.startswith(mark) for message in messages):
            raise ValueError("comm: the ranks are out of step; each must make the same calls")
        return [json.loads(message[len(mark) :]) for message in messages]


@cache
def world() -> Communicator:
    """All ranks of the MPI job, or this process alone if no launcher started it."""
    bindings = sys.modules.get("mpi4py.MPI")
    if bindings is not None and bindings.Is_initialized() and not bindings.Is_finalized():
        meet(bindings, bindings.COMM_WORLD)
    return Communicator(Link.mpi(sys.prefix, getattr(bindings, "__file__", None), None))


def threads(agents: int) -> list[Communicator]:
    """The ends of a network of `agents` in this process. Use each on its own thread, as a rank."""
    return [Communicator(link) for link in Link.threads(max(operator.index(agents), 0))]


def as_communicator(comm: object) -> Communicator:
    """`comm` may be one of mpi4py's."""
    if isinstance(comm, Communicator):
        return comm
    bindings: Any = sys.modules.get("mpi4py.MPI")
    if bindings is None or not isinstance(comm, bindings.Intracomm) or not comm:
        raise TypeError(
            f"comm: must come from fenchel.distributed or be an mpi4py Intracomm, not {comm!r}"
        )
    if Link.world_handle(bindings.__file__) != bindings.COMM_WORLD.handle:
        raise ValueError("comm: mpi4py uses another MPI library; import it before calling world()")
    if comm == bindings.COMM_WORLD:
        return world()
    meet(bindings, comm)
    return Communicator(Link.mpi(sys.prefix, bindings.__file__, comm.handle))


@contextmanager
def together(comm: Communicator) -> Iterator[None]:
    """Raises one agent's exception on all. A collective must end the block, or follow it."""
    comm._link.begin()
    try:
        yield
    except BaseException as error:
        kind = next((kind for kind in _KINDS if isinstance(error, kind)), type(error))
        agreed = comm._link.share(f"{kind.__name__}: {error}")
        if agreed is None or str(agreed) == str(error):
            raise
        raise agreed from error
