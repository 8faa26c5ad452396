"""Times the steps of model predictive control beside DAQP and OSQP, and prints a Markdown table.

Every contender is set up afresh and then given the same 100 states of a closed loop, several times
over. A step's time is its least. A step is missed if its solver reports a failure, or if an input
is off by a hundredth of its bound.
"""

import argparse
import time
from typing import Any, NamedTuple

import numpy as np

from mpc.controllers import CONTROLLERS
from mpc.plants import PLANTS, STEPS, Plant, visited
from report import table

# A contender gets no further run after this many seconds.
PATIENCE = 0.5
# And its run is cut off after this many.
LIMIT = 5.0


class Timing(NamedTuple):
    """In microseconds."""

    median: float
    worst: float
    missed: int
    steps: int


def measure(name: str, plant: Plant, horizon: int, states: list[Any], runs: int) -> Timing:
    times: list[list[float]] = []
    began = time.perf_counter()
    for _ in range(runs):
        step, inputs, seconds = CONTROLLERS[name](plant, horizon), [], []
        for x in states:
            start = time.perf_counter()
            u = step(x)
            seconds.append(time.perf_counter() - start)
            inputs.append(np.nan if u is None else u.copy())
            if start + seconds[-1] - began > LIMIT and not times:
                break
        times.append(seconds)
        if time.perf_counter() - began > PATIENCE:
            break
    exact = plant.controller(horizon, tol=1e-9)
    errors = (abs(u - exact.step(x).u) / plant.u_max for x, u in zip(states, inputs, strict=False))
    least = 1e6 * np.min(times, axis=0)
    missed = sum(not error.max() < 0.01 for error in errors)
    return Timing(np.median(least), least.max(), missed, len(least))


def describe(timing: Timing) -> str:
    if timing.missed == timing.steps:
        return "fails"
    pair = "; ".join(f"{t:.{int(t < 99.95)}f}" for t in (timing.median, timing.worst))
    if timing.steps < STEPS:
        return f"{pair} ({timing.missed} missed in the first {timing.steps})"
    return f"{pair} ({timing.missed} missed)" if timing.missed else pair


def ratios(ours: Timing, *peers: Timing) -> str:
    """Against the fastest peer that solves any step."""
    working = [peer for peer in peers if peer.missed < peer.steps]
    if not working:
        return ""
    median, worst = min(peer.median for peer in working), min(peer.worst for peer in working)
    return f"**{median / ours.median:.1f}×**; {worst / ours.worst:.1f}×"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=PLANTS, default=list(PLANTS))
    parser.add_argument("--horizons", nargs="+", type=int, default=[10, 30, 100])
    parser.add_argument("--peers", nargs="+", choices=["DAQP", "OSQP"], default=["DAQP", "OSQP"])
    parser.add_argument("--runs", type=int, default=5)
    arguments, lines = parser.parse_args(), []
    for title, make in map(PLANTS.__getitem__, arguments.rows):
        plant = make()
        states = visited(plant)
        for horizon in arguments.horizons:
            names = ["Fenchel", *arguments.peers]
            found = {name: measure(name, plant, horizon, states, arguments.runs) for name in names}
            line = {"plant": title, "horizon": str(horizon)}
            line |= {name: describe(timing) for name, timing in found.items()}
            lines.append(line | {"ratio": ratios(*found.values())})
    print(table(lines))


if __name__ == "__main__":
    main()
