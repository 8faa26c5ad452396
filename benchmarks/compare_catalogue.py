"""Times single calls of the catalogue beside their twins in NumPy, SciPy and PyWavelets.

Each call is timed at three sizes, and must agree with its twin. One that has no twin is shown
beside a copy of its argument. The rows printed are those that are slower than their twin, or whose
time grows more than twentyfold from the usual size to ten times that. A ratio is the twin's time
over Fenchel's.
"""

import math
import os
import statistics
import time
import timeit
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from catalogue import Call, functions, losses, operators
from report import table
from survey import Timing, cells, command_line, is_short, survey

SIZES = {"tiny": 100, "usual": 100_000, "large": 1_000_000}
BATCH = 1e-3  # seconds, long enough for either clock
BUDGET = 0.12  # seconds, for a call and its twin at one size

Clock = Callable[[], float]


@dataclass
class CallTiming(Timing):
    has_twin: bool

    def is_slower(self, noise: float = 1) -> bool:
        return self.has_twin and super().is_slower(noise)

    def __str__(self) -> str:
        beside = f"{self.ratio:.2f}×" if self.has_twin else f"{1 / self.ratio:.0f} copies"
        return f"{1e6 * self.ours:,.{int(self.ours < 1e-4)}f} µs; {beside}"


def best_times(works: list[Callable[[], object]], clock: Clock) -> list[float]:
    """The least time of a run of each, from batches taken in turn."""
    timers = [timeit.Timer(work, timer=clock) for work in works]
    end = clock() + BUDGET
    best = [timer.timeit(1) for timer in timers]
    while clock() < end:
        counts = [math.ceil(BATCH / max(seconds, 1e-7)) for seconds in best]
        best = [min(b, t.timeit(k) / k) for b, t, k in zip(best, timers, counts, strict=True)]
    return best


def measure(call: Call, clock: Clock) -> CallTiming:
    found = call.ours(call.x)  # which also makes its plans
    if call.twin:
        wanted = call.twin(call.x)
        if not np.abs(np.subtract(found, wanted)).max() <= call.tol * np.abs(wanted).max() < np.inf:
            raise SystemExit(f"{call.name} differs from its twin at the shape {call.x.shape}")
    works = call.ours, call.twin or np.copy
    ours, other = best_times([partial(work, call.x) for work in works], clock)
    return CallTiming(ours, other, call.twin is not None)


def summary(rows: list[dict[str, CallTiming]], size: str, noise: float) -> dict[str, str]:
    twinned = [row[size] for row in rows if row[size].has_twin]
    ratios = [timing.ratio for timing in twinned]
    return {
        "size": f"{size}, {SIZES[size]:,} entries",
        "calls": str(len(rows)),
        "with a twin": str(len(twinned)),
        "slower than it": str(sum(timing.is_slower(noise) for timing in twinned)),
        "median ratio": f"{statistics.median(ratios):.2f}×" if ratios else "",
    }


def main() -> None:
    parser = command_line("catalogue", __doc__)
    add = parser.add_argument
    add("--all", action="store_true", help="print every row")
    add("--noise", type=float, default=1.1, help="the factor within which two times are a tie")
    add("--cpu-time", action="store_true", help="process time on one thread, for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter
    if arguments.cpu_time:  # or threads that spin while they wait would count
        os.environ["RAYON_NUM_THREADS"] = "1"
        threadpool_limits(1)
    warnings.filterwarnings("ignore", "Level value", module="pywt")

    groups, noise = functions.GROUPS + losses.GROUPS + operators.GROUPS, arguments.noise
    rows = survey(SIZES, groups, arguments.rows, partial(measure, clock=clock))
    print(table([summary(list(rows.values()), size, noise) for size in SIZES]), end="\n\n")
    shown = [name for name, row in rows.items() if arguments.all or is_short(row, noise)]
    print(table([{"call": name, **cells(rows[name])} for name in shown]))


if __name__ == "__main__":
    main()
