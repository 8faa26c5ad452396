"""Work in a forked process that the system ends if it runs too long, even inside a C loop."""

import multiprocessing
import signal
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def allow(cpu_seconds: float) -> None:
    """Ends this process after so much more CPU time, which other programs' load does not use up."""
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


def forked(work: Callable[[], T]) -> T | None:
    """The result of `work`, or None if it outran what it allowed itself.

    A fork keeps the code that a JIT has compiled. The parent must never have run OpenMP.
    """
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(work()))
    child.start()
    sender.close()
    try:
        result: T | None = receiver.recv()
    except EOFError:
        result = None
    child.join()
    if child.exitcode not in (0, -signal.SIGPROF):
        raise ChildProcessError(f"the trial ended with status {child.exitcode}")
    return result
