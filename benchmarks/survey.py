"""What the surveys share: each times many calls beside their twins, at three sizes."""

import argparse
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeVar

STEEPEST = 20

T = TypeVar("T")


@dataclass
class Timing:
    ours: float
    other: float

    @property
    def ratio(self) -> float:
        return self.other / self.ours

    def is_slower(self, noise: float = 1) -> bool:
        return self.ratio * noise < 1


def command_line(name: str, description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"benchmarks/run {name}", description=description)
    parser.add_argument("--rows", default="", metavar="PATTERN", help="time the rows that match")
    return parser


def survey(
    sizes: dict[str, int], groups: Iterable[Any], pattern: str, measure: Callable[[Any], T]
) -> dict[str, dict[str, T]]:
    """By name and size, the measure of each case of a `group(size)` whose name matches."""
    rows: dict[str, dict[str, T]] = defaultdict(dict)
    for size, group in product(sizes, groups):
        for case in group(sizes[size]):
            if re.search(pattern, case.name):
                rows[case.name][size] = measure(case)
    return rows


def growth(row: Mapping[str, Timing]) -> float:
    return row["large"].ours / row["usual"].ours


def is_short(row: Mapping[str, Timing], noise: float = 1) -> bool:
    is_steep = len(row) == 3 and growth(row) > STEEPEST
    return is_steep or any(timing.is_slower(noise) for timing in row.values())


def cells(row: Mapping[str, Timing]) -> dict[str, str]:
    return {size: str(timing) for size, timing in row.items()} | {"growth": f"{growth(row):.0f}"}
