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

from threadpoolctl import threadpool_limits

from accuracy import GOAL, suboptimality
from contenders import Variant
from problems import Array, Problem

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
    """One library's variants on one problem."""

    def __init__(self, variants: Iterable[Variant], problem: Problem, optima: Array) -> None:
        self.variants = {variant.name: variant for variant in variants}
        orders = {order for variant in self.variants.values() for order in variant.orders}
        self.problems = {order: problem.stored_by(order) for order in orders}
        self.optima = optima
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
                times[setting] = min(self.time(s, budget=0.2)[0] for s in setting.by_threads())
        ranked = sorted(times, key=times.__getitem__)
        return [setting for setting in ranked[:2] if times[setting] <= 1.5 * times[ranked[0]]]

    def time(self, setting: Setting, budget: float = 0.5) -> tuple[float, float]:
        """The best time in seconds, and the suboptimality of the last run."""
        return self._run(setting, self.problems[setting.order], budget)

    def reach(self, setting: Setting) -> tuple[Setting, float] | None:
        """The time to the goal, tightening a tuned tolerance that no longer reaches it."""
        for step in range(setting.step, min(setting.step + 6, TIGHTEST) + 1):
            tighter = replace(setting, step=step)
            seconds, excess = self.time(tighter)
            if excess <= GOAL:
                return tighter, seconds
        return None

    def extra_memory(self, setting: Setting) -> int | None:
        solve, problem = self.variants[setting.variant].solve, self.problems[setting.order]
        with threadpool_limits(setting.threads):
            return extra_memory(lambda: solve(problem, setting.tol, setting.threads))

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
            if seconds > cutoff and self._run(threaded, problem)[0] > cutoff:
                break
        return None

    def _run(self, setting: Setting, problem: Problem, budget: float = 0.01) -> tuple[float, float]:
        variant = self.variants[setting.variant]
        latest: dict[str, Array] = {}

        def solve() -> None:
            latest["coefficients"] = variant.solve(problem, setting.tol, setting.threads)

        with threadpool_limits(setting.threads):
            if variant.compiles and variant.name not in self.warmed:
                variant.solve(replace(problem, alphas=problem.alphas[:3], folds=0), 1e-4, 1)
                self.warmed.add(variant.name)
            seconds = best_time(solve, budget)
        return seconds, suboptimality(problem, latest["coefficients"], self.optima)


def _peak_resident() -> int:
    kibibytes = re.findall(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[0]
    return 1024 * int(kibibytes)
