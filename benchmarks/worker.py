"""Answers requests for one library, a JSON line each, so that its JIT stays warm across rows."""

import importlib
import json
import math
import os
import sys
import warnings
from dataclasses import asdict, replace
from typing import Any

from accuracy import GOAL
from contenders import FENCHEL
from measure import Setting, Trial
from models.objective import Objective
from rows import load_problem
from suites import BY_PACKAGE, Suite

DEFAULT_STEP = 12  # Fenchel's default tolerance, 1e-6


def answer(
    suite: Suite, library: str, row: str, tuned: list[Any] | None, cutoff: float
) -> dict[str, Any] | None:
    """The library's result on a row: None if it does not apply, no "seconds" if it was cut off."""
    problem, optima = load_problem(row)
    module = importlib.import_module(f"{suite.package}.{suite.libraries[library][0]}")
    cap = suite.cap and min(suite.cap, 0.5 + cutoff)
    variants = module.variants(problem)
    trial = Trial(variants, problem, lambda p, w: suite.excess(p, w, optima), suite.budget, cap)
    if not trial.variants:
        return None
    settings = trial.tune(cutoff) if tuned is None else [Setting(**fields) for fields in tuned]
    result: dict[str, Any] = {"tuned": [asdict(setting) for setting in settings]}
    timings = (trial.reach(threaded) for setting in settings for threaded in setting.by_threads())
    reached = dict(timing for timing in timings if timing)
    if not reached:
        return result | ({"over": min(cap, cutoff)} if cap else {})
    best = min(reached, key=reached.__getitem__)
    result.update(asdict(best), tol=best.tol, seconds=reached[best])
    if not problem.is_convex and (coefficients := trial.coefficients(best)) is not None:
        result["objective"] = Objective(problem)(coefficients)
    if library == FENCHEL:
        result["by_threads"] = [reached.get(setting) for setting in best.by_threads()]
        best = replace(best, step=DEFAULT_STEP)
        result["default_seconds"], excess = trial.time(best)
        # The optima are known to a hundredth of the goal. Stationarity has more than one scale.
        if problem.is_convex and GOAL * 1.01 < excess < math.inf:
            raise ArithmeticError(f"{row}: {excess:.1e} above the optimum at the default tolerance")
    return result | {"memory": trial.extra_memory(best)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # loose tolerances warn
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints must not mix with the replies
    package, library = sys.argv[1:]
    for request in sys.stdin:
        try:
            reply = answer(BY_PACKAGE[package], library, **json.loads(request))
        except (ChildProcessError, ArithmeticError) as error:
            reply = {"failed": str(error)}
        print(json.dumps(reply), file=replies, flush=True)
