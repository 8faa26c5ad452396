"""Times Fenchel and its peers in turn, and prints the side-by-side table in Markdown.

Each contender gets the loosest tolerance that reaches a relative suboptimality of 1e-6, and its
best variant, thread count and memory order. The first run tunes these and is slow; later runs
reuse them. Contenders left out of a run appear with their latest times.

These are the linear models; see also `benchmarks/run sums` and `benchmarks/run tuning`.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import report
from accuracy import proven_optima
from contenders import FENCHEL, LIBRARIES
from rows import CACHE, ENVIRONMENTS, Row, problem_file, rows, save_problem, write
from startup import STARTUP_ROWS

HOPELESS = 3  # a peer is cut off at this multiple of the fastest peer's time


def main() -> None:
    options = _parse()
    results = report.read(options.results)
    if not options.no_timing:
        _time(options, results)
    shown = {name: results[name] for name in options.rows if name in results}
    report.show(shown, options.chart)


def _parse() -> argparse.Namespace:
    names = [*rows(Path()), *STARTUP_ROWS]
    parser = argparse.ArgumentParser("benchmarks/run", description=__doc__)
    report.add_arguments(parser, names, list(LIBRARIES), CACHE / "results.json")
    add = parser.add_argument
    add("--data", type=Path, metavar="FOLDER", help="holds all_leukemia.npz, for that row")
    add("--retune", action="store_true", help="search tolerances, threads and orders again")
    options = parser.parse_args()
    if options.data and not (options.data / "all_leukemia.npz").is_file():
        parser.error(f"--data: {options.data} holds no all_leukemia.npz")
    available = names if options.no_timing else [*rows(options.data), *STARTUP_ROWS]
    options.rows = options.rows or available
    options.contenders = options.contenders or list(LIBRARIES)
    for name in set(options.rows) - set(available):
        parser.error(f"the row {name} needs --data")
    return options


def _time(options: argparse.Namespace, results: dict[str, Any]) -> None:
    with ExitStack() as stack:
        workers = {
            library: stack.enter_context(_start(library))
            for library in LIBRARIES
            if library in options.contenders
        }
        for name in options.rows:
            if name not in STARTUP_ROWS:
                row = rows(options.data)[name]
                timings = results.get(name, {}).get("timings", {})
                _time_row(name, row, workers, timings, options.retune)
                results[name] = {"title": row.title, "target": row.target, "timings": timings}
            elif FENCHEL in workers:
                results[name] = STARTUP_ROWS[name]()
            write(options.results, json.dumps(results, indent=1).encode())


def _start(library: str) -> subprocess.Popen[str]:
    python = ENVIRONMENTS / LIBRARIES[library][1] / "bin" / "python"
    return subprocess.Popen(
        [python, Path(__file__).with_name("worker.py"), library],
        env=os.environ | {"OMP_PROC_BIND": "FALSE"},  # or adelie pins its process to one core
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _time_row(
    name: str,
    row: Row,
    workers: dict[str, subprocess.Popen[str]],
    timings: dict[str, Any],
    retune: bool,
) -> None:
    if not problem_file(name).exists():
        print(f"{name}: finding the optima", file=sys.stderr)
        problem = row.make()
        save_problem(name, problem, proven_optima(problem))
    for library, worker in workers.items():
        saved = timings.pop(library, {})
        fastest = None if library == FENCHEL else report.fastest_peer(timings)
        request = {
            "row": name,
            "tuned": None if retune else saved.get("tuned"),
            "cutoff": HOPELESS * timings[fastest]["seconds"] if fastest else math.inf,
        }
        print(json.dumps(request), file=worker.stdin, flush=True)
        reply = worker.stdout and worker.stdout.readline()
        if not reply:
            sys.exit(f"{name}: {library} failed")
        if timing := json.loads(reply):
            timings[library] = timing
            print(f"{name}: {library} {report.describe(timing)}", file=sys.stderr)


if __name__ == "__main__":
    main()
