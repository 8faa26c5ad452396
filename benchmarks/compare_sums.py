"""Times `minimize` and its peers on large sums of terms, and prints the table in Markdown.

The peers' best variants, steps and iteration counts, and the optima, are in large/tuned.json.
Fenchel gets no step. Contenders left out of a run appear with their latest times.
"""

import argparse
import json
import sys
import warnings
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import report
from compare import HOPELESS
from contenders import FENCHEL
from large import LIBRARIES, Setting, search, variants
from large.rows import ROWS
from large.trial import Trial, isolated
from measure import installed
from rows import CACHE, write
from sums import Case

TUNED = Path(__file__).parent / "large" / "tuned.json"
PATIENCE = 8  # seconds that the first peer gets for one run, while it is tuned
CUTOFF = 60  # seconds for all of one contender's runs on a row


def main() -> None:
    options = _parse()
    warnings.simplefilter("ignore")  # loose tolerances and long steps warn
    tuned, results = report.read(TUNED), report.read(options.results)
    for name in [] if options.no_timing else options.rows:
        row, case = ROWS[name], ROWS[name].make()
        if options.retune:
            tuned[name] = _tune(name, case)
            write(TUNED, f"{json.dumps(tuned, indent=1)}\n".encode())
            continue
        timings = results.get(name, {}).get("timings", {})
        for library in (*installed(row.peers), FENCHEL):
            if library in options.contenders:
                trial = Trial(variants(library, name, case), case, tuned[name]["optimum"], row.goal)
                timings[library] = _time(library, trial, tuned[name]["peers"].get(library))
                print(f"{name}: {library} {report.describe(timings[library])}", file=sys.stderr)
        results[name] = {"title": row.title, "target": row.target, "timings": timings}
        write(options.results, json.dumps(results, indent=1).encode())
    report.show({name: results[name] for name in options.rows if name in results}, options.chart)


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("benchmarks/run sums", description=__doc__)
    report.add_arguments(parser, list(ROWS), list(LIBRARIES), CACHE / "sums.json")
    parser.add_argument("--retune", action="store_true", help="rewrite tuned.json; time nothing")
    parser.set_defaults(rows=list(ROWS), contenders=list(LIBRARIES))
    return parser.parse_args()


def _tune(name: str, case: Case) -> dict[str, Any]:
    row = ROWS[name]
    first, setting = row.reference
    x = isolated(lambda: variants(first, name, case)[setting.variant].solve(setting, None), 600)
    if x is None or case.violation(x) > row.goal / 100:
        raise ArithmeticError(f"{name}: the reference run found no feasible point")
    optimum, peers, fastest = case.value(x), {}, PATIENCE / HOPELESS
    for library in sorted(installed(row.peers), key=lambda library: library != first):
        print(f"{name}: tuning {library}", file=sys.stderr)
        trial = Trial(variants(library, name, case), case, optimum, row.goal)
        found = search.fastest(trial, max(HOPELESS * fastest, 0.5))
        peers[library] = found and {key: v for key, v in asdict(found[0]).items() if v is not None}
        fastest = min(fastest, found[1]) if found else fastest
    return {"optimum": optimum, "peers": peers}


def _time(library: str, trial: Trial, tuned: dict[str, Any] | None) -> dict[str, Any]:
    if library == FENCHEL:
        return isolated(lambda: _time_fenchel(trial), CUTOFF) or {}
    if tuned is None:
        return {}
    setting = Setting(**tuned)
    trial.warm_up(setting.variant)
    return isolated(lambda: trial.timing(setting), CUTOFF) or {}


def _time_fenchel(trial: Trial) -> dict[str, Any]:
    """Also at the goal as its tolerance, which is the default for all but images."""
    ((name, variant),) = trial.variants.items()
    found = trial.loosest(name)
    if not found:
        raise ArithmeticError("Fenchel reaches the goal at no tolerance")
    timing = trial.timing(found[0])
    default = replace(found[0], tol=trial.goal, threads=timing["threads"])
    seconds, error = (
        trial.run(default, budget=0.5) if variant.tolerances else (timing["seconds"], 0)
    )
    if error > 10:  # an infeasibility within the tolerance can cost several times that in objective
        raise ArithmeticError(f"Fenchel ends {error:.2g} times its tolerance from the optimum")
    return timing | {"default_seconds": seconds}


if __name__ == "__main__":
    main()
