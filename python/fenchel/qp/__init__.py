"""Convex quadratic and linear programs: minimize ½xᵀPx + qᵀx with l ≤ Ax ≤ u.

`CvxpySolver` imports cvxpy when it is first used.
"""

from typing import TYPE_CHECKING

from fenchel.qp._solver import Result, Solver, solve

__all__ = ["Result", "Solver", "solve"]

if TYPE_CHECKING:
    from fenchel.qp._cvxpy import CvxpySolver as CvxpySolver
else:

    def __getattr__(name: str) -> object:
        if name != "CvxpySolver":
            raise AttributeError(f"module 'fenchel.qp' has no attribute {name!r}")
        from fenchel.qp._cvxpy import CvxpySolver

        return CvxpySolver
