"""Runs a library in a child process that the kernel ends at a cutoff, and judges its points."""

import math
import multiprocessing
import os
import signal
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from large import Setting, Variant
from measure import best_time, extra_memory
from sums.case import Array, Case

T = TypeVar("T")


def isolated(work: Callable[[], T], seconds: float, timer: int = signal.ITIMER_REAL) -> T | None:
    """What `work` returns, or None if it outlasts the timer, even in a library's compiled code."""
    context = multiprocessing.get_context("fork")
    reader, writer = context.Pipe(duplex=False)

    def child() -> None:
        os.dup2(2, 1)  # what a library prints must not mix with the tables
        signal.setitimer(timer, seconds)
        writer.send(work())

    process = context.Process(target=child, daemon=True)
    process.start()
    writer.close()
    try:
        result: T | None = reader.recv()
    except EOFError:
        result = None
    process.join()
    if process.exitcode not in (0, -signal.SIGALRM, -signal.SIGPROF):
        raise ChildProcessError(f"a contender ended with status {process.exitcode}")
    return result


@dataclass(frozen=True)
class Trial:
    """One library's variants on one problem."""

    variants: dict[str, Variant]
    case: Case
    optimum: float
    goal: float

    def error(self, x: Array) -> float:
        """The larger of the relative excess and violation, in units of the goal."""
        if not np.isfinite(x).all():
            return math.inf
        excess = (self.case.value(x) - self.optimum) / abs(self.optimum)
        error = max(abs(excess), self.case.violation(x)) / self.goal
        return error if math.isfinite(excess) else math.inf

    def warm_up(self, name: str) -> None:
        """Runs a JIT compiler, if there is one, before the children are forked."""
        variant = self.variants[name]
        if variant.iterates:
            with threadpool_limits(1):
                variant.solve(Setting(name, variant.step, iterations=1), None)

    def run(self, setting: Setting, budget: float) -> tuple[float, float]:
        """The best time in seconds, and the error of the last run."""
        points = [np.empty(0)]

        def solve() -> None:
            points[0] = self.variants[setting.variant].solve(setting, None)

        with threadpool_limits(setting.threads):
            return best_time(solve, budget), self.error(points[0])

    def loosest(self, name: str, threads: int = 1) -> tuple[Setting, float] | None:
        """The loosest tolerance that reaches the goal, and the processor time of that run."""
        variant = self.variants[name]
        cutoff = signal.getitimer(signal.ITIMER_PROF)[0]
        for tol in variant.tolerances or (None,):
            signal.setitimer(signal.ITIMER_PROF, cutoff)  # each run gets the whole of it
            setting, start = Setting(name, tol=tol, threads=threads), time.process_time()
            with threadpool_limits(threads):
                x = variant.solve(setting, None)
            seconds = time.process_time() - start
            signal.setitimer(signal.ITIMER_PROF, 0)
            if self.error(x) <= 1:
                return setting, seconds
        return None

    def timing(self, setting: Setting) -> dict[str, Any]:
        """The time to the goal at the better thread count, and the memory."""
        reached = []
        for threads in sorted({1, os.cpu_count() or 1}):
            reached.append(self._reach(replace(setting, threads=threads)))
        seconds, best = min(reached, key=lambda timing: timing[0])
        with threadpool_limits(best.threads):
            memory = extra_memory(lambda: self.variants[best.variant].solve(best, None))
        return {**asdict(best), "seconds": seconds, "memory": memory}

    def _reach(self, setting: Setting) -> tuple[float, Setting]:
        """Rounding differs between machines and thread counts, so a run may need to go further."""
        for _ in range(8):
            seconds, error = self.run(setting, budget=0.5)
            if error <= 1:
                return seconds, setting
            iterations = setting.iterations and math.ceil(1.04 * setting.iterations)
            setting = replace(setting, iterations=iterations, tol=setting.tol and setting.tol / 3)
        raise ArithmeticError(f"{setting} ends {error:.2g} times the goal away: retune")
