"""Fenchel as a solver of cvxpy's."""

import time
import warnings
from typing import Any

import numpy as np
import scipy.sparse as sp
from cvxpy import settings
from cvxpy.reductions.solution import Solution, failure_solution
from cvxpy.reductions.solvers import utilities
from cvxpy.reductions.solvers.qp_solvers.qp_solver import QpSolver

from fenchel.qp._solver import Result, Solver

_STATUSES = {
    "converged": settings.OPTIMAL,
    "infeasible": settings.INFEASIBLE,
    "unbounded": settings.UNBOUNDED,
    "max_iter": settings.USER_LIMIT,
    "time_limit": settings.USER_LIMIT,
}
# A solve that stalls within this error is inaccurate, and beyond it has failed.
_INACCURATE = 1e-3


class CvxpySolver(QpSolver):
    """For `problem.solve(solver=CvxpySolver(), tol=1e-8)`, with the keywords of `solve`.

    cvxpy keeps the keyword `method` for itself, so write `CvxpySolver(method="admm")`.

    With cvxpy's `warm_start`, a problem whose parameters have changed is updated, not set up again.
    `problem.solver_stats.extra_stats` is the `Result`.
    """

    def __init__(self, *, method: str = "auto") -> None:
        super().__init__()
        self._method = method

    def name(self) -> str:
        return "FENCHEL"

    def import_solver(self) -> None:
        """It is here already."""

    def cite(self, data: Any) -> str:
        return ""

    def solve_via_data(
        self,
        data: dict[str, Any],
        warm_start: bool,
        verbose: bool,
        solver_opts: dict[str, Any],
        solver_cache: dict[str, Any] | None = None,
    ) -> tuple[Result, float]:
        began, cache = time.perf_counter(), {} if solver_cache is None else solver_cache
        options = {name: value for name, value in solver_opts.items() if name != "use_quad_obj"}
        options["method"] = self._method
        equal, below = data[settings.B], data[settings.G]
        matrices = {"P": data[settings.P], "A": sp.vstack([data[settings.A], data[settings.F]])}
        lower, upper = np.r_[equal, np.full(len(below), -np.inf)], np.r_[equal, below]
        vectors = {"q": data[settings.Q], "l": lower, "u": upper}
        key = (options, matrices["A"].shape)
        solver, old_key, old = cache.get(self.name(), (None, None, {}))
        if warm_start and key == old_key:
            changed = {name: new for name, new in matrices.items() if (new != old[name]).nnz}
            solver.update(**changed, **vectors)
        else:
            solver = Solver(**matrices, **vectors, **options)
        cache[self.name()] = (solver, key, matrices)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Did not converge")  # cvxpy reports the status
            return solver.solve(), time.perf_counter() - began

    def invert(self, solution: tuple[Result, float], inverse_data: Any) -> Any:
        result, seconds = solution
        is_near = max(result.residual, result.infeasibility) <= _INACCURATE
        fallback = settings.OPTIMAL_INACCURATE if is_near else settings.SOLVER_ERROR
        status = _STATUSES.get(result.status, fallback)
        facts = {
            settings.SOLVE_TIME: seconds,
            settings.NUM_ITERS: result.nit,
            settings.EXTRA_STATS: result,
        }
        if status not in settings.SOLUTION_PRESENT:
            return failure_solution(status, facts)
        constraints = inverse_data[self.EQ_CONSTR] + inverse_data[self.NEQ_CONSTR]
        duals = utilities.get_dual_values(result.dual, utilities.extract_dual_value, constraints)
        value = result.fun + inverse_data[settings.OFFSET]
        return Solution(status, value, {inverse_data[self.VAR_ID]: result.x}, duals, facts)
