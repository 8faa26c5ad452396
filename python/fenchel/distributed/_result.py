"""What runs across agents return."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fenchel import _result
from fenchel._arrays import Floats


@dataclass(frozen=True, eq=False, repr=False)
class Trace(_result.Trace):
    """With the rounds and bytes up to each entry, but for those that only the trace needed."""

    rounds: NDArray[np.int64]
    bytes_sent: NDArray[np.int64]


@dataclass(eq=False, repr=False)
class Result(_result.Result):
    """The end of a run across agents. `x` is their common point, and the certificate is for all.

    - `rounds`: the messages or collectives that followed each other, for tuning and stopping too.
    - `bytes_sent`: what all agents together sent.
    - `agents`: the own last iterate of each agent that this call ran: all in a simulation, and
      else this rank's alone.
    - `dual`: those of these agents' terms, then those of the shared terms.
    """

    rounds: int
    bytes_sent: int
    agents: Any

    def _figures(self) -> list[str]:
        return ["rounds", "bytes_sent"]


@dataclass(eq=False)
class Average:
    """The values `x` after gossip, and its cost. `numpy.asarray(average)` is `x`."""

    x: Floats
    rounds: int
    bytes_sent: int

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        return np.array(self.x, dtype) if copy else np.asarray(self.x, dtype)
