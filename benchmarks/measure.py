"""Tunes and times one library on one problem, inside that library's environment."""

import ctypes
import importlib.util
import math
import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

from threadpoolctl import threadpool_limits

from accuracy import GOAL
from capped import allow, forked
from contenders import Variant
from problems import Array, Problem

T = TypeVar("T")

TIGHTEST = 32  # tolerances are 10^(-step / 2)


@dataclass(frozen=True)
class Setting:
    variant: str
    order: str
    threads: int
    step: int

    @property
    def tol(self) -> float:
        return math.pow(10, -self.step / 2)

    def by_threads(self) -> list["Setting"]:
        """This setting on one thread, and on every core."""
        return [replace(self, threads=threads) for threads in sorted({1, os.cpu_count() or 1})]


def installed(peers: Iterable[str]) -> list[str]:
    """prox_tv builds only where LAPACKE's headers are."""
    return [name for name in peers if name != "prox_tv" or importlib.util.find_spec(name)]


def best_time(work: Callable[[], object], budget: float) -> float:
    """The least time of as many runs as start within `budget` seconds."""
    times: list[float] = []
    while sum(times) < budget:
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def extra_memory(work: Callable[[], object]) -> int | None:
    """The growth of the peak resident size over one run, in bytes. Linux only."""
    if sys.platform != "linux":
        return None
    ctypes.CDLL(None).malloc_trim(0)  # or the run would reuse freed pages unseen
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before = _peak_resident()
    work()
    return _peak_resident() - before


class Trial:
    """One library's variants on one problem.

    `excess` judges the coefficients found for a problem. With a `cap`, each run is ended after
    that many seconds on each of its threads.
    """

    def __init__(
        self,
        variants: Iterable[Variant],
        problem: Problem,
        excess: Callable[[Problem, Array], float],
        budget: float,
        cap: float | None,
    ) -> None:
        self.variants = {variant.name: variant for variant in variants}
        orders = {order for variant in self.variants.values() for order in variant.orders}
        self.problems = {order: problem.stored_by(order) for order in orders}
        self.excess, self.budget, self.cap = excess, budget, cap
        self.warmed: set[str] = set()

    def tune(self, cutoff: float) -> list[Setting]:
        """The two most promising variants and orders, each at its loosest tolerance.

        A variant is abandoned once a run takes `cutoff` seconds, or far longer than another.
        """
        times: dict[Setting, float] = {}
        for variant in self.variants.values():
            limit = min([cutoff, *(3 * seconds for seconds in times.values())])
            loosest = self._loosest(Setting(variant.name, variant.orders[0], 1, step=0), limit)
            if loosest is None:
                continue
            for order in variant.orders:
                setting = replace(loosest, order=order)
                runs = (self._run(s, self.problems[order], 0.1) for s in setting.by_threads())
                times[setting] = min(runs)[0]
        ranked = sorted(times, key=times.__getitem__)
        return [setting for setting in ranked[:2] if times[setting] <= 1.5 * times[ranked[0]]]

    def time(self, setting: Setting) -> tuple[float, float]:
        """The best time in seconds, and the suboptimality of the last run."""
        return self._run(setting, self.problems[setting.order], self.budget)

    def reach(self, setting: Setting) -> tuple[Setting, float] | None:
        """The time to the goal, tightening a tuned tolerance that no longer reaches it."""
        for step in range(setting.step, min(setting.step + 6, TIGHTEST) + 1):
            tighter = replace(setting, step=step)
            seconds, excess = self.time(tighter)
            if excess <= GOAL:
                return tighter, seconds
            if seconds == math.inf:
                break
        return None

    def extra_memory(self, setting: Setting) -> int | None:
        def measure(solve: Callable[[], Array]) -> int | None:
            if self.cap:
                solve()  # a fork maps the library's code anew
            return extra_memory(solve)

        return self._with_solver(setting, self.problems[setting.order], measure)

    def coefficients(self, setting: Setting) -> Array | None:
        return self._with_solver(setting, self.problems[setting.order], lambda solve: solve())

    def _loosest(self, setting: Setting, cutoff: float) -> Setting | None:
        # Fold fits are hidden, so a cross-validation takes the tolerance that its path needs.
        problem = replace(self.problems[setting.order], folds=0)
        cutoff /= max(1, self.problems[setting.order].folds - 1)
        for step in range(0, TIGHTEST + 1, 2):
            seconds, excess = self._run(replace(setting, step=step), problem)
            if excess <= GOAL:
                between = replace(setting, step=step - 1)
                if step > 0 and self._run(between, problem)[1] <= GOAL:
                    return between
                return replace(setting, step=step)
            threaded = replace(setting, step=step).by_threads()[-1]
            if seconds == math.inf:
                break
            if seconds > cutoff and self._run(threaded, problem)[0] > cutoff:
                break
        return None

    def _run(self, setting: Setting, problem: Problem, budget: float = 0.01) -> tuple[float, float]:
        def measure(solve: Callable[[], Array]) -> tuple[float, float]:
            latest: dict[str, Array] = {}
            seconds = best_time(lambda: latest.update(coefficients=solve()), budget)
            if self.cap and budget < seconds < 0.5:  # a fork's first run is cold
                seconds = min(seconds, best_time(solve, budget))
            return seconds, self.excess(problem, latest["coefficients"])

        return self._with_solver(setting, problem, measure) or (math.inf, math.inf)

    def _with_solver(
        self, setting: Setting, problem: Problem, use: Callable[[Callable[[], Array]], T]
    ) -> T | None:
        """What `use` makes of the solver at this setting, or None if a run met the cap."""
        variant = self.variants[setting.variant]
        if variant.compiles and variant.name not in self.warmed:
            variant.solve(problem.miniature().stored_by(setting.order), 1e-6, 1)
            self.warmed.add(variant.name)

        def solve() -> Array:
            if self.cap:
                allow(self.cap * setting.threads)
            return variant.solve(problem, setting.tol, setting.threads)

        def work() -> T:
            with threadpool_limits(setting.threads):
                return use(solve)

        return forked(work) if self.cap else work()


def _peak_resident() -> int:
    kibibytes = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    return 1024 * int(kibibytes)
