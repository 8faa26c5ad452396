"""Answers requests for one library, a JSON line each, so that its JIT stays warm across rows."""

import importlib
import json
import os
import sys
import warnings
from dataclasses import asdict, replace
from typing import Any

from accuracy import GOAL
from contenders import FENCHEL, LIBRARIES
from measure import Setting, Trial
from rows import load_problem

DEFAULT_STEP = 12  # Fenchel's default tolerance, 1e-6


def answer(library: str, row: str, tuned: list[Any] | None, cutoff: float) -> dict[str, Any] | None:
    """The library's result on a row: None if it does not apply, no "seconds" if it was cut off."""
    problem, optima = load_problem(row)
    module = importlib.import_module(f"contenders.{LIBRARIES[library][0]}")
    trial = Trial(module.variants(problem), problem, optima)
    if not trial.variants:
        return None
    settings = trial.tune(cutoff) if tuned is None else [Setting(**fields) for fields in tuned]
    result: dict[str, Any] = {"tuned": [asdict(setting) for setting in settings]}
    timings = (trial.reach(threaded) for setting in settings for threaded in setting.by_threads())
    reached = [timing for timing in timings if timing]
    if not reached:
        return result
    best, seconds = min(reached, key=lambda timing: timing[1])
    result.update(asdict(best), tol=best.tol, seconds=seconds)
    if library == FENCHEL:
        best = replace(best, step=DEFAULT_STEP)
        result["default_seconds"], excess = trial.time(best)
        if excess > GOAL * 1.01:  # the optima are known to a hundredth of the goal
            raise ArithmeticError(f"{row}: {excess:.1e} above the optimum at the default tolerance")
    return result | {"memory": trial.extra_memory(best)}


if __name__ == "__main__":
    warnings.simplefilter("ignore")  # loose tolerances warn
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # what a library prints must not mix with the replies
    for request in sys.stdin:
        print(json.dumps(answer(sys.argv[1], **json.loads(request))), file=replies, flush=True)
