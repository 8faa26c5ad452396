"""Times Fenchel and its peers in turn, and prints the side-by-side table in Markdown.

Each contender gets the loosest tolerance that reaches a relative suboptimality of 1e-6, and its
best variant, thread count and memory order. The first run tunes these and is slow; later runs
reuse them. Contenders left out of a run appear with their latest times.

These are the lasso and logistic regression; see also `benchmarks/run models`, `sums`, `images` and
`tuning`.
"""

import argparse
import json
import math
import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import report
from contenders import FENCHEL
from rows import ENVIRONMENTS, Row, problem_file, save_problem, write
from startup import STARTUP_ROWS
from suites import LASSO, Suite

HOPELESS = 3  # a peer is cut off at this multiple of the fastest peer's time

Startups = Mapping[str, Callable[[], dict[str, Any]]]


def run(suite: Suite, startups: Startups, command: str, description: str | None) -> None:
    options = _parse(suite, startups, argparse.ArgumentParser(command, description=description))
    results = report.read(options.results)
    if not options.no_timing:
        _time(suite, startups, options, results)
    shown = {name: results[name] for name in options.rows if name in results}
    report.show(shown, options.chart)
    if any("failed" in t for row in shown.values() for t in row.get("timings", {}).values()):
        sys.exit("some contenders failed")


def _parse(suite: Suite, startups: Startups, parser: argparse.ArgumentParser) -> argparse.Namespace:
    names = [*suite.rows(Path()), *startups]
    report.add_arguments(parser, names, list(suite.libraries), suite.results)
    add = parser.add_argument
    add("--retune", action="store_true", help="search tolerances, threads and orders again")
    parser.set_defaults(data=None)
    if "leukemia" in names:
        add("--data", type=Path, metavar="FOLDER", help="holds all_leukemia.npz, for that row")
    options = parser.parse_args()
    if options.data and not (options.data / "all_leukemia.npz").is_file():
        parser.error(f"--data: {options.data} holds no all_leukemia.npz")
    available = names if options.no_timing else [*suite.rows(options.data), *startups]
    options.rows = options.rows or available
    options.contenders = options.contenders or list(suite.libraries)
    for name in set(options.rows) - set(available):
        parser.error(f"the row {name} needs --data")
    return options


def _time(
    suite: Suite, startups: Startups, options: argparse.Namespace, results: dict[str, Any]
) -> None:
    with ExitStack() as stack:
        workers = {
            library: stack.enter_context(_start(suite, library))
            for library in suite.libraries
            if library in options.contenders
        }
        for name in options.rows:
            if name not in startups:
                row = suite.rows(options.data)[name]
                timings = results.get(name, {}).get("timings", {})
                _prepare(suite, name, row)
                for library, worker in workers.items():
                    _time_library(name, library, worker, timings, options.retune)
                results[name] = {"title": row.title, "target": row.target, "timings": timings}
            elif FENCHEL in workers:
                results[name] = startups[name]()
            write(options.results, json.dumps(results, indent=1).encode())


def _start(suite: Suite, library: str) -> subprocess.Popen[str]:
    python = ENVIRONMENTS / suite.libraries[library][1] / "bin" / "python"
    return subprocess.Popen(
        [python, Path(__file__).with_name("worker.py"), suite.package, library],
        env=os.environ | {"OMP_PROC_BIND": "FALSE"},  # or adelie pins its process to one core
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _prepare(suite: Suite, name: str, row: Row) -> None:
    if not problem_file(name).exists():
        print(f"{name}: finding the optima", file=sys.stderr)
        problem = row.make()
        save_problem(name, problem, suite.optima(problem))


def _time_library(
    name: str, library: str, worker: subprocess.Popen[str], timings: dict[str, Any], retune: bool
) -> None:
    saved = timings.pop(library, {})
    fastest = None if library == FENCHEL else report.fastest_peer(timings)
    retune |= library == FENCHEL and "seconds" not in saved  # it changes; the peers are pinned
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
    run(LASSO, STARTUP_ROWS, "benchmarks/run", __doc__)
