"""Each solver at an absolute tolerance. Putting the data in a peer's own form is not timed."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.sparse as sp

from problems import Array
from quadratic.programs import Program

# Whether the solver claims success, x, and the multipliers of the rows.
Answer = tuple[bool, Array, Array]
Solve = Callable[[], Answer]
Step = Callable[[Program], Answer]


def with_fenchel(program: Program, tol: float, limit: float) -> Solve:
    from fenchel import qp

    def solve() -> Answer:
        data = (program.P, program.q, program.A, program.lower, program.upper)
        result = qp.solve(*data, tol=tol, tol_rel=0, time_limit=limit)
        return result.success, result.x, result.dual

    return solve


def with_piqp(program: Program, tol: float, limit: float) -> Solve:
    """It takes equations, inequalities and bounds on variables apart, and has no time limit."""
    import piqp

    lower, upper, rows = program.lower, program.upper, sp.csr_matrix(program.A)
    is_equation = lower == upper
    single = np.flatnonzero((np.diff(rows.indptr) == 1) & ~is_equation)
    single = single[rows.data[rows.indptr[single]] == 1][::-1]
    bounded, last = np.unique(rows.indices[rows.indptr[single]], return_index=True)
    bounds = single[last]
    is_general = ~is_equation & (np.isfinite(lower) | np.isfinite(upper))
    is_general[bounds] = False
    box = np.repeat([[-np.inf], [np.inf]], len(program.q), axis=1)
    box[:, bounded] = lower[bounds], upper[bounds]
    is_sparse = sp.issparse(program.P)
    form = sp.csc_matrix if is_sparse else np.asfortranarray
    P, E, G = map(form, (program.P, program.A[is_equation], program.A[is_general]))
    data = (P, program.q, E, lower[is_equation], G, lower[is_general], upper[is_general], *box)

    def solve() -> Answer:
        solver = piqp.SparseSolver() if is_sparse else piqp.DenseSolver()
        settings = solver.settings
        settings.eps_abs = settings.eps_duality_gap_abs = tol
        settings.eps_rel = settings.eps_duality_gap_rel = 0
        solver.setup(*data)
        is_solved, result, y = (
            solver.solve() == piqp.PIQP_SOLVED,
            solver.result,
            np.zeros(len(lower)),
        )
        y[is_equation], y[is_general] = result.y, result.z_u - result.z_l
        y[bounds] = (result.z_bu - result.z_bl)[bounded]
        return is_solved, result.x.copy(), y

    return solve


def with_scs(program: Program, tol: float, limit: float) -> Solve:
    """Equations are its zero cone, and each finite side a row of its positive cone."""
    import scs

    lower, upper, rows = program.lower, program.upper, sp.csr_matrix(program.A)
    equal = lower == upper
    above, below = np.isfinite(upper) & ~equal, np.isfinite(lower) & ~equal
    identity = sp.eye(len(lower), format="csr")
    pick = sp.vstack([identity[equal], identity[above], -identity[below]])
    b = np.r_[upper[equal], upper[above], -lower[below]]
    data = {
        "P": sp.triu(program.P, format="csc"),
        "c": program.q,
        "A": (pick @ rows).tocsc(),
        "b": b,
    }
    cone = {"z": int(equal.sum()), "l": int(above.sum() + below.sum())}
    settings = {"eps_abs": tol, "eps_rel": 0, "max_iters": 10**9, "time_limit_secs": limit}

    def solve() -> Answer:
        result = scs.SCS(data, cone, verbose=False, **settings).solve()
        return result["info"]["status"] == "solved", result["x"], pick.T @ result["y"]

    return solve


def _osqp(program: Program, tol: float, limit: float) -> Callable[[], Step]:
    import osqp

    P, A = sp.triu(sp.csc_matrix(program.P), format="csc"), sp.csc_matrix(program.A)
    settings = {"eps_abs": tol, "eps_rel": 0, "max_iter": 10**9, "time_limit": limit}

    def set_up() -> Step:
        solver = osqp.OSQP()
        solver.setup(P, program.q, A, program.lower, program.upper, verbose=False, **settings)

        def step(new: Program) -> Answer:
            if new is not program:
                solver.update(q=new.q, l=new.lower, u=new.upper)
            result = solver.solve(raise_error=False)
            return result.info.status == "solved", result.x, result.y

        return step

    return set_up


def with_osqp(program: Program, tol: float, limit: float) -> Solve:
    return partial(lambda set_up: set_up()(program), _osqp(program, tol, limit))


def osqp_steps(first: Program, tol: float) -> Step:
    return _osqp(first, tol, 1)()


def fenchel_steps(first: Program, tol: float) -> Step:
    from fenchel import qp

    solver = qp.Solver(first.P, first.q, first.A, first.lower, first.upper, tol=tol, tol_rel=0)

    def step(new: Program) -> Answer:
        solver.update(q=new.q, l=new.lower, u=new.upper)
        result = solver.solve()
        return result.success, result.x, result.dual

    return step


SOLVERS = {"Fenchel": with_fenchel, "PIQP": with_piqp, "SCS": with_scs, "OSQP": with_osqp}
STEPPERS = {"Fenchel": fenchel_steps, "OSQP": osqp_steps}
