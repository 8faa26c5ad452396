"""Problems whose parts are held by many agents: MPI ranks, or threads that stand in for them."""

from ._comm import Communicator, threads, world

__all__ = ["Communicator", "threads", "world"]
