"""Times `fenchel.qp` beside PIQP, SCS and OSQP, and prints the tables in Markdown.

A problem is solved if the solver says so and NumPy finds both residuals and the gap within 1e-6,
absolutely. Solvers and problems left out of a run appear with their latest times.
"""

import argparse
import json
import math
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.exceptions  # noqa: F401  (else the first solve with a limit would be charged for it)

import report
from measure import best_time
from quadratic.programs import GENERATED, SEQUENCES, Program, load
from quadratic.solvers import SOLVERS, STEPPERS
from rows import CACHE, write

TOL = 1e-6
SMALL = 20_000  # nonzeros
LIMITS = {"small": 1.0, "large": 10.0, "generated": 10.0}  # seconds
SHIFT = 0.01  # seconds, of the geometric mean

Outcome = dict[str, Any]


def main() -> None:
    options = _parse()
    warnings.simplefilter("ignore")  # a solver that falls short warns
    results = report.read(options.results)
    for suite, name, solvers, measure in _trials(options):
        for solver in (solver for solver in solvers if solver in options.contenders):
            outcome = results.setdefault(suite, {}).setdefault(name, {})[solver] = measure(solver)
            print(f"{name}: {solver} {_cell(outcome)}", file=sys.stderr)
            write(options.results, json.dumps(results, indent=1).encode())
    for suite in ("small", "large"):
        if suite in results:
            _summarize(suite, results[suite])
    for suite, solvers in (("generated", list(SOLVERS)), ("updates", list(STEPPERS))):
        rows = results.get(suite, {}).items()
        _table(
            [suite, *solvers], [[name, *(_cell(row.get(s)) for s in solvers)] for name, row in rows]
        )


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("benchmarks/run qp", description=__doc__)
    suites = [*LIMITS, "updates"]
    parser.add_argument("--data", type=Path, help="holds the Maros–Mészáros .mat files, in qp/")
    parser.add_argument("--suites", nargs="*", choices=suites, default=suites)
    parser.add_argument("--rows", nargs="+", default=[""], help="the starts of the problems' names")
    parser.add_argument("--contenders", nargs="+", choices=list(SOLVERS), default=list(SOLVERS))
    parser.add_argument("--results", type=Path, default=CACHE / "qp.json")
    return parser.parse_args()


def _trials(
    options: argparse.Namespace,
) -> Iterator[tuple[str, str, list[str], Callable[[str], Outcome]]]:
    files = sorted(options.data.glob("qp/*.mat")) if options.data else []
    for name, make in ({path.stem: partial(load, path) for path in files} | GENERATED).items():
        if name.startswith(tuple(options.rows)):
            program = make()
            size = "small" if program.nonzeros < SMALL else "large"
            suite = "generated" if name in GENERATED else size
            # On the large problems the first-order peers mostly wait for their limit.
            solvers = ["Fenchel", "PIQP"] if suite == "large" else list(SOLVERS)
            if suite in options.suites:
                yield suite, name, solvers, partial(_time, program, LIMITS[suite])
    for name, sequence in SEQUENCES.items():
        if "updates" in options.suites and name.startswith(tuple(options.rows)):
            yield "updates", name, list(STEPPERS), partial(_time_updates, list(sequence()))


def _time(program: Program, limit: float, solver: str) -> Outcome:
    solve = SOLVERS[solver](program, TOL, limit)
    start = time.perf_counter()
    is_claimed, x, y = solve()
    seconds, is_right = time.perf_counter() - start, program.error(x, y) <= TOL
    if is_claimed and seconds < 0.5:
        seconds = min(seconds, best_time(solve, 0.05))
    is_solved = is_claimed and is_right and seconds <= limit
    return {"seconds": seconds, "solved": is_solved, "false": is_claimed and not is_right}


def _time_updates(programs: list[Program], solver: str) -> Outcome:
    """The mean time of a change of q, l and u and a solve, in the best of three rounds."""
    rounds = []
    for _ in range(3):
        step = STEPPERS[solver](programs[0], TOL)
        step(programs[0])
        start = time.perf_counter()
        answers = [step(program) for program in programs[1:]]
        rounds.append((time.perf_counter() - start) / len(answers))
    checks = [(a[0], p.error(*a[1:]) <= TOL) for a, p in zip(answers, programs[1:], strict=True)]
    is_false = any(is_claimed and not is_right for is_claimed, is_right in checks)
    return {"seconds": min(rounds), "solved": all(map(all, checks)), "false": is_false}


def _summarize(suite: str, results: dict[str, dict[str, Outcome]]) -> None:
    rows = []
    for solver in (solver for solver in SOLVERS if all(solver in row for row in results.values())):
        outcomes = [row[solver] for row in results.values()]
        times = np.array([o["seconds"] if o["solved"] else LIMITS[suite] for o in outcomes])
        ratios = [
            math.log(row[solver]["seconds"] / row["Fenchel"]["seconds"])
            for row in results.values()
            if row[solver]["solved"] and row.get("Fenchel", {}).get("solved")
        ]
        counts = (str(sum(outcome[key] for outcome in outcomes)) for key in ("solved", "false"))
        mean = _milliseconds(np.exp(np.log(times + SHIFT).mean()) - SHIFT)
        rows.append([solver, *counts, mean, f"{np.exp(np.mean(ratios or np.nan)):.1f}×"])
    title = f"{len(results)} {suite} problems"
    _table([title, "solved", "false claims", "shifted mean", "time where both solve"], rows)


def _cell(outcome: Outcome | None) -> str:
    if outcome is None:
        return ""
    note = " (false claim)" if outcome["false"] else "" if outcome["solved"] else " (unsolved)"
    return _milliseconds(outcome["seconds"]) + note


def _milliseconds(seconds: float) -> str:
    return f"{float(f'{1000 * seconds:.3g}'):g} ms"


def _table(header: list[str], rows: list[list[str]]) -> None:
    if rows:
        lines = [header, ["---"] * len(header), *rows]
        print("\n".join(f"| {' | '.join(line)} |" for line in lines), end="\n\n")


if __name__ == "__main__":
    main()
