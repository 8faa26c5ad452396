"""What a problem consists of, and how a point is judged outside the solver."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]

# The methods that must apply, by the structure of the sum. Others may apply too.
COMPOSED = frozenset({"admm", "chambolle-pock", "condat-vu"})  # proxes behind operators
PROXES = COMPOSED | {"ppxa"}  # every term has a prox
TWO_PROXES = PROXES | {"douglas-rachford", "davis-yin"}
SMOOTH_AND_TWO_PROXES = COMPOSED | {"davis-yin"}
SMOOTH_AND_PROX = SMOOTH_AND_TWO_PROXES | {"ista", "fista"}
QUADRATIC_AND_PROX = SMOOTH_AND_PROX | TWO_PROXES
QUADRATIC_AND_TWO_PROXES = SMOOTH_AND_TWO_PROXES | PROXES
SMOOTH = COMPOSED | {"gd", "nesterov", "lbfgs", "nonlinear-cg", "half-quadratic", "3mg"}


@dataclass(frozen=True)
class Case:
    objective: Callable[[], Any]  # Fenchel's sum of terms; a call, so that it can be timed
    shape: tuple[int, ...]
    cost: Callable[[Any], Any]  # of a cvxpy expression x
    constraints: Callable[[Any], list[Any]] = lambda _: []
    methods: frozenset[str] = COMPOSED
    has_gap: bool = True  # whether a strongly convex term, a norm or a bounded domain ensures one
    units: Any = 1.0  # of x, and of the cost: cvxpy's solvers are given numbers near one
    cost_unit: float = 1.0
    origin: float = 0.0
    data: dict[str, Any] = field(default_factory=dict)  # for other libraries

    def value(self, x: Array) -> float:
        return float(self.cost(_constant(x, self.shape)).value)

    def violation(self, x: Array) -> float:
        """The largest violation of a constraint, relative to the size of that one's sides."""
        return max(map(_relative_violation, self.constraints(_constant(x, self.shape))), default=0)

    def solve_with_cvxpy(self, solver: str, **settings: Any) -> Array:
        x: Any = cp.Variable(self.shape)
        if self.origin or np.any(self.units != 1):
            x = self.origin + cp.multiply(self.units, x)
        problem = cp.Problem(cp.Minimize(self.cost(x) / self.cost_unit), self.constraints(x))
        with warnings.catch_warnings():  # a solver may stop a digit short of a tight tolerance
            warnings.filterwarnings("ignore", "Solution may be inaccurate")
            problem.solve(solver, **settings)
        if x.value is None:
            raise ArithmeticError(f"{solver} ended as {problem.status}")
        return np.asarray(x.value)

    def reference(self) -> Array:
        """A minimizer whose value is good to about eight digits."""
        return self.solve_with_cvxpy(
            "CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10
        )


def _constant(x: Array, shape: tuple[int, ...]) -> Any:
    return cp.Constant(np.asarray(x, np.float64).reshape(shape))


def _relative_violation(constraint: Any) -> float:
    size = max(np.abs(side.value).max() for side in constraint.args)
    return float(np.max(constraint.violation()) / size) if size else 0.0


class Draw:
    """Seeded data in one precision."""

    def __init__(self, dtype: DTypeLike = np.float64, seed: int = 0) -> None:
        self.rng, self.dtype = np.random.default_rng(seed), dtype

    def array(self, values: Any) -> Array:
        return np.asarray(values, self.dtype)

    def normal(self, *shape: int) -> Array:
        return self.array(self.rng.standard_normal(shape))

    def uniform(self, low: float, high: float, *shape: int) -> Array:
        return self.array(self.rng.uniform(low, high, shape))

    def design(self, m: int, n: int) -> Array:
        """Columns of norm near one, each correlated with the next."""
        columns = self.normal(m, n + 1)
        return self.array((0.9 * columns[:, 1:] + 0.4 * columns[:, :-1]) / np.sqrt(m))

    def sparse(self, n: int, nonzeros: int) -> Array:
        x = np.zeros(n, self.dtype)
        x[self.rng.choice(n, nonzeros, replace=False)] = self.normal(nonzeros)
        return x

    def noisy(self, clean: Any, level: float = 0.1) -> Array:
        """Plus noise of `level` times its root mean square."""
        return self.array(clean + level * np.sqrt(np.mean(clean**2)) * self.normal(*clean.shape))

    def regression(self, m: int, n: int) -> tuple[Array, Array]:
        """A design, and the noisy response to a fifth of its columns."""
        A = self.design(m, n)
        return A, self.noisy(A @ self.sparse(n, min(m, n) // 5), 0.3)

    def classes(self, m: int, n: int) -> tuple[Array, Array]:
        """Features, and labels of -1 or 1 that no plane separates."""
        A = self.array(self.design(m, n) * np.sqrt(m))
        return A, np.sign(self.noisy(A @ self.normal(n) + 1, 0.7))

    def levels(self, n: int, pieces: int = 6) -> Array:
        return self.normal(pieces)[np.arange(n) * pieces // n]

    def image(self, n: int) -> Array:
        """Overlapping discs with grey levels between zero and one."""
        rows, columns = np.ogrid[:n, :n]
        image = np.zeros((n, n), self.dtype)
        for row, column, radius, level in self.rng.random((8, 4)):
            image[np.hypot(rows / n - row, columns / n - column) < 0.1 + 0.3 * radius] = level
        return image

    def differences(self, n: int, order: int = 1) -> Any:
        D = sp.eye_array(n, dtype=self.dtype, format="csr")
        for _ in range(order):
            D = D[1:] - D[:-1]
        return D

    def gradient(self, n: int) -> Any:
        """Of a flattened n×n image, with zeros past the border."""
        D, same = sp.vstack([self.differences(n), sp.csr_array((1, n))]), sp.eye_array(n)
        return sp.vstack([sp.kron(D, same), sp.kron(same, D)], "csr")


Recipe = TypeVar("Recipe", bound=Callable[..., Case])
CASES: dict[str, Callable[..., Case]] = {}


def case(recipe: Recipe) -> Recipe:
    CASES[recipe.__name__] = recipe
    return recipe


def squares(residual: Any) -> Any:
    return cp.sum_squares(residual) / 2


def l1_weight(A: Array, b: Array, ratio: float = 10) -> float:
    """The weight at which the lasso's solution vanishes, over `ratio`."""
    return float(np.abs(A.T @ b).max() / ratio)
