"""Problems whose parts are held by many agents: MPI ranks, or threads that stand in for them."""

from ._average import average
from ._comm import Communicator, threads, world
from ._graphs import Graph, complete, ring, torus
from ._minimize import minimize, simulate
from ._result import Average, Result, Trace
from ._sharing import minimize_sharing, simulate_sharing

__all__ = [
    "Average",
    "Communicator",
    "Graph",
    "Result",
    "Trace",
    "average",
    "complete",
    "minimize",
    "minimize_sharing",
    "ring",
    "simulate",
    "simulate_sharing",
    "threads",
    "torus",
    "world",
]
