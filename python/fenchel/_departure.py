"""No rank may wait for one whose program has ended, not even before their first use of `comm`.

Ranks that Fenchel has yet to connect share only mpi4py's communicators, where a message could meet
the caller's own receives. So one that leaves says so through MPI's name service.
"""

import atexit
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from fenchel._native import Link

# The seconds between two tests of a barrier, and between two looks for a rank that has left.
_NAP, _PATIENCE = 5e-5, 1.0


def meet(mpi: Any, comm: Any) -> None:
    """Waits for all ranks of mpi4py's `comm`. Each watches the next, and raises if it has left."""
    barrier, due = comm.Ibarrier(), time.monotonic() + _PATIENCE
    while not barrier.Test():
        time.sleep(_NAP)
        if time.monotonic() > due and _has_names(mpi):
            due, groups = due + _PATIENCE, (comm.group, mpi.COMM_WORLD.group)
            [rank] = mpi.Group.Translate_ranks(groups[0], [(comm.rank + 1) % comm.size], groups[1])
            for group in groups:
                group.Free()
            with _attempt(mpi):
                mpi.Lookup_name(_notice(rank))
                raise RuntimeError(f"rank {rank} has left the job")


@contextmanager
def _attempt(mpi: Any) -> Iterator[None]:
    """Passes over an error of the name service, which the caller's handlers might make fatal."""
    handlers = [(comm, comm.Get_errhandler()) for comm in (mpi.COMM_SELF, mpi.COMM_WORLD)]
    for comm, _ in handlers:
        comm.Set_errhandler(mpi.ERRORS_RETURN)
    try:
        with suppress(mpi.Exception):
            yield
    finally:
        for comm, handler in handlers:
            comm.Set_errhandler(handler)
            handler.Free()


def _has_names(mpi: Any) -> bool:
    """Spawned ranks would share their parents' names."""
    return bool(mpi.Comm.Get_parent() == mpi.COMM_NULL)


def _notice(rank: int) -> str:
    return f"fenchel-{os.environ.get('PMIX_NAMESPACE', '')}-{rank}-has-left"


_PROCESS = os.getpid()


@atexit.register
def _leave() -> None:
    # pytest and debuggers set this too, but to an exception that never left the outermost frame.
    last = getattr(sys, "last_traceback", None)
    has_failed = last is not None and last.tb_frame.f_back is None and not hasattr(sys, "ps1")
    mpi: Any = sys.modules.get("mpi4py.MPI")
    is_running = mpi is not None and mpi.Is_initialized() and not mpi.Is_finalized()
    # A forked child inherits this hook, but is no rank.
    if is_running and os.getpid() == _PROCESS and mpi.COMM_WORLD.size > 1:
        if has_failed:
            Link.world_handle(mpi.__file__)  # opens the library
        elif _has_names(mpi):
            with _attempt(mpi):
                mpi.Publish_name(_notice(mpi.COMM_WORLD.rank), "yes")
    Link.leave(has_failed)
