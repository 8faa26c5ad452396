"""Times the steps of model predictive control beside DAQP and OSQP, and prints a Markdown table.

Every contender is set up afresh and then given the same 100 states of a closed loop, several times
over. A step's time is its least. A step is missed if its solver reports a failure, or if an input
is off by a hundredth of its bound.
"""

import argparse
import time
from typing import Any

import numpy as np

from mpc.controllers import CONTROLLERS
from mpc.plants import PLANTS, Plant, visited
from report import table

# A contender gets no further run after this many seconds.
PATIENCE = 1.0


def measure(name: str, plant: Plant, horizon: int, states: list[Any], runs: int) -> tuple[Any, int]:
    """The microseconds of each step, and the number of steps missed."""
    times, began = [], time.perf_counter()
    for _ in range(runs):
        step, inputs, seconds = CONTROLLERS[name](plant, horizon), [], []
        for x in states:
            start = time.perf_counter()
            u = step(x)
            seconds.append(time.perf_counter() - start)
            inputs.append(np.nan if u is None else u.copy())
        times.append(seconds)
        if time.perf_counter() - began > PATIENCE:
            break
    exact = plant.controller(horizon, tol=1e-9)
    errors = (abs(u - exact.step(x).u) / plant.u_max for x, u in zip(states, inputs, strict=True))
    return 1e6 * np.min(times, axis=0), sum(not error.max() < 0.01 for error in errors)


def microseconds(times: Any, missed: int) -> str:
    if missed == len(times):
        return "fails"
    pair = "; ".join(f"{t:.{int(t < 99.95)}f}" for t in (np.median(times), times.max()))
    return f"{pair} ({missed} missed)" if missed else pair


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", nargs="+", choices=PLANTS, default=list(PLANTS))
    parser.add_argument("--horizons", nargs="+", type=int, default=[10, 30, 100])
    parser.add_argument("--peers", nargs="+", choices=["DAQP", "OSQP"], default=["DAQP", "OSQP"])
    parser.add_argument("--runs", type=int, default=7)
    arguments, lines = parser.parse_args(), []
    for title, make in map(PLANTS.__getitem__, arguments.rows):
        plant = make()
        states = visited(plant)
        for horizon in arguments.horizons:
            names = [*arguments.peers, "Fenchel"]
            found = {name: measure(name, plant, horizon, states, arguments.runs) for name in names}
            ours, _ = found["Fenchel"]
            peers = [t for t, missed in map(found.__getitem__, arguments.peers) if missed < len(t)]
            ratios = (min(map(f, peers), default=np.inf) / f(ours) for f in (np.median, np.max))
            line = {"plant": title, "horizon": str(horizon)}
            line |= {name: microseconds(*found[name]) for name in names}
            lines.append(line | {"ratio": "**{:.1f}×**; {:.1f}×".format(*ratios)})
    print(table(lines))


if __name__ == "__main__":
    main()
