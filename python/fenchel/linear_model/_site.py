"""Where a fit runs: alone or among ranks, and with or without a checkpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fenchel._native import Link
from fenchel._parameters import FilePath, file_path
from fenchel.distributed._comm import Communicator, as_communicator, together

File = FilePath | None


class Site:
    def __init__(self, comm: Communicator | None = None, checkpoint: str | None = None) -> None:
        self.comm, self.checkpoint = comm, checkpoint

    @property
    def link(self) -> Link | None:
        return None if self.comm is None else self.comm._link

    def gather(self, own: Any) -> list[Any]:
        """Every rank's `own`."""
        return [own] if self.comm is None else self.comm._gather(own, "fit")

    def close(self) -> tuple[int, int]:
        """After the last collective. Returns the rounds and the bytes of the whole fit."""
        return (0, 0) if self.link is None else self.link.end_job()


ALONE = Site()


@contextmanager
def running(comm: object, checkpoint: File) -> Iterator[Site]:
    """Until the site is closed, an exception on one rank is raised on all."""
    ranks = None if comm is None else as_communicator(comm)
    if ranks is None or ranks.size == 1:
        yield Site(None, file_path("checkpoint", checkpoint))
    else:
        with together(ranks):
            yield Site(ranks, file_path("checkpoint", checkpoint))
