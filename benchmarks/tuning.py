"""Counts each splitting method's iterations, untuned and at the best fixed step from a grid.

Both runs end when `minimize` has proven its default tolerance. The grid has two steps a decade
from 1e-8 to 1e8, and four a decade around the best of those. A cell reads untuned / best fixed,
where "more" means that no fixed step does as well.
"""

import argparse
import math
import warnings
from typing import Any

import fenchel as fc
import report
from sums import CASES, Draw

STEPS = {
    "douglas-rachford": "step",
    "davis-yin": "step",
    "ppxa": "step",
    "admm": "rho",
    "chambolle-pock": "primal_step",
    "condat-vu": "primal_step",
}
EXPONENTS = sorted((k / 2 for k in range(-16, 17)), key=abs)
LIMIT = 20_000


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks/run tuning", description=__doc__)
    add = parser.add_argument
    add("--rows", nargs="+", choices=CASES, default=CASES, metavar="ROW", help=", ".join(CASES))
    add("--methods", nargs="+", choices=STEPS, default=STEPS, metavar="NAME", help=", ".join(STEPS))
    options = parser.parse_args()
    warnings.simplefilter("ignore")  # most runs are cut short
    rows = []
    within: dict[str, list[bool]] = {method: [] for method in options.methods}
    for name in options.rows:
        objective = CASES[name](Draw()).objective()
        rows.append({"problem": name.replace("_", " ")} | dict.fromkeys(options.methods, ""))
        for method in options.methods:
            untuned = _iterations(objective, method, {}, LIMIT, refusal="does not apply")
            if untuned is not None:
                best = _best_fixed(objective, method, min(untuned, LIMIT))
                within[method].append(math.isfinite(untuned) and untuned <= 2 * best)
                rows[-1][method] = _cell(untuned, best, within[method][-1])
    shares = {method: f"**{sum(flags)} of {len(flags)}**" for method, flags in within.items()}
    print(report.table([*rows, {"problem": "**within a factor of two**", **shares}]))


def _iterations(
    objective: Any, method: str, options: dict[str, float], limit: float, refusal: str
) -> float | None:
    """Infinite if the run does not converge within the limit; None if it is refused so."""
    try:
        result = fc.minimize(objective, method=method, options=options, max_iter=int(limit))
    except ValueError as error:
        if refusal not in str(error):
            raise
        return None
    return result.nit if result.success else math.inf


def _best_fixed(objective: Any, method: str, limit: float) -> float:
    """Infinite if no step converges within the limit, which falls to the best count so far."""
    counts: dict[float, float] = {}

    def count(exponent: float) -> None:
        options, cap = {STEPS[method]: 10**exponent}, min([limit, *counts.values()])
        iterations = _iterations(objective, method, options, cap, refusal="step")
        counts[exponent] = math.inf if iterations is None else iterations

    for exponent in EXPONENTS:
        count(exponent)
    best = min(counts, key=counts.__getitem__)
    count(best - 0.25)
    count(best + 0.25)
    return min(counts.values())


def _cell(untuned: float, best: float, within: bool) -> str:
    text = " / ".join(
        f"{count:.0f}" if math.isfinite(count) else otherwise
        for count, otherwise in ((untuned, "failed"), (best, "more"))
    )
    return text if within else f"**{text}**"


if __name__ == "__main__":
    main()
