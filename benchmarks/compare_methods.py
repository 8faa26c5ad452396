"""Times a fixed number of iterations of each method beside a twin, at three sizes.

The twin is the textbook iteration in NumPy and SciPy, or else the nearest solver of SciPy or
scikit-learn. Fenchel's time is that of the whole call, with its checks and its certificates. A
ratio is the twin's time over Fenchel's, and the growth is from the usual size to ten times that.
"""

import argparse
import re
import time
import timeit
import warnings
from collections import defaultdict

import numpy as np

from methods import Race, passes, textbook
from report import table

SIZES = {"tiny": 800, "usual": 200_000, "large": 2_000_000}  # entries of the data
BUDGET = 0.2  # seconds, for a method and its twin at one size


def measure(race: Race) -> tuple[float, float]:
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
    return ours, twin


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks/run methods", description=__doc__)
    parser.add_argument("--rows", default="", metavar="PATTERN", help="the methods to time")
    pattern = parser.parse_args().rows
    warnings.simplefilter("ignore")  # no run is meant to converge

    rows: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
    for size, entries in SIZES.items():
        for group in textbook.GROUPS + passes.GROUPS:
            for race in group(entries):
                if re.search(pattern, race.name):
                    rows[race.name][size] = measure(race)

    lines = [
        {
            "method": name,
            **{size: f"{1e3 * a:.1f} ms; {b / a:.2f}×" for size, (a, b) in row.items()},
            "growth": f"{row['large'][0] / row['usual'][0]:.0f}",
        }
        for name, row in rows.items()
    ]
    print(table(lines), end="\n\n")
    for size in SIZES:
        slower = [name for name, row in rows.items() if row[size][0] > row[size][1]]
        print(f"Slower than the twin at the {size} size: {'; '.join(slower) or 'none'}")


if __name__ == "__main__":
    main()
