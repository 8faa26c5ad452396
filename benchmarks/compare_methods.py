"""Times a fixed number of iterations of each method beside a twin, at three sizes.

The twin is the textbook iteration in NumPy and SciPy, or else the nearest solver of SciPy or
scikit-learn. Fenchel's time is that of the whole call, with its checks and its certificates. A
ratio is the twin's time over Fenchel's, and the growth is from the usual size to ten times that.
"""

import time
import timeit
import warnings

import numpy as np

from methods import Race, passes, textbook
from report import table
from survey import Timing, cells, command_line, survey

SIZES = {"tiny": 800, "usual": 200_000, "large": 2_000_000}  # entries of the data
BUDGET = 0.2  # seconds, for a method and its twin at one size


class RaceTiming(Timing):
    def __str__(self) -> str:
        return f"{1e3 * self.ours:.1f} ms; {self.ratio:.2f}×"


def measure(race: Race) -> Timing:
    """The least time of each, from runs taken in turn."""
    start = time.perf_counter()
    found, between = race.ours(), time.perf_counter()
    wanted = race.twin()
    ours, twin = between - start, time.perf_counter() - between
    if race.is_same and not np.abs(found - wanted).max() <= 1e-6 * np.abs(wanted).max():
        raise SystemExit(f"{race.name} differs from its twin on {len(wanted)} unknowns")
    while time.perf_counter() < start + BUDGET:
        ours = min(ours, timeit.timeit(race.ours, number=1))
        twin = min(twin, timeit.timeit(race.twin, number=1))
    return RaceTiming(ours, twin)


def main() -> None:
    pattern = command_line("methods", __doc__).parse_args().rows
    warnings.simplefilter("ignore")  # no run is meant to converge

    rows = survey(SIZES, textbook.GROUPS + passes.GROUPS, pattern, measure)
    print(table([{"method": name, **cells(row)} for name, row in rows.items()]), end="\n\n")
    for size in SIZES:
        slower = [name for name, row in rows.items() if row[size].is_slower()]
        print(f"Slower than the twin at the {size} size: {'; '.join(slower) or 'none'}")


if __name__ == "__main__":
    main()
