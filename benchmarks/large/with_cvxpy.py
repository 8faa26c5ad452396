from collections.abc import Iterator

from large import Setting, Variant, Watch
from sums.case import Array, Case

TOLERANCES = {
    "CLARABEL": ("tol_gap_abs", "tol_gap_rel", "tol_feas"),
    "SCS": ("eps_abs", "eps_rel"),
    "OSQP": ("eps_abs", "eps_rel"),
    "HIGHS": (),
}
CONIC = ("group", "constraints", "denoising")


def variants(row: str, case: Case) -> Iterator[Variant]:
    def solve(setting: Setting, _: Watch | None) -> Array:
        tolerances = dict.fromkeys(TOLERANCES[setting.variant], setting.tol)
        return case.solve_with_cvxpy(setting.variant, **tolerances)

    first_order = (1e-3, 1e-4, 1e-5, 1e-6, 1e-7, 1e-8)
    yield Variant("CLARABEL", solve, first_order[1:])
    yield Variant("SCS", solve, first_order)
    if row not in CONIC:
        yield Variant("OSQP", solve, (1e-2, *first_order))
    if row == "pursuit":
        yield Variant("HIGHS", solve)
