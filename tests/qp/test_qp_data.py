"""The forms that data may take, those that are refused, and updates."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from fenchel import qp
from qp_cases import INF, Program, solvable
from quadratic.programs import dense, drift, frontier, scattered

GOOD = {
    "P": np.array([[4.0, 1], [1, 2]]),
    "q": np.ones(2),
    "A": np.array([[1.0, 1], [1, 0], [0, 1]]),
    "l": np.array([1.0, 0, 0]),
    "u": np.array([1, 0.7, 0.7]),
}
OPTIMUM = [0.3, 0.7]
BAD = [
    ({"P": [[4, 1], [2, 2]]}, "P: is not symmetric: it has 1 at row 0, column 1, and 2"),
    ({"P": [[4, 0], [1, 2]]}, "P: is not symmetric"),
    ({"P": [[1, 2], [2, 1]]}, "P: is not positive semidefinite"),
    ({"P": [[1e-6, 2], [2, 1e6]]}, "P: is not positive semidefinite"),
    ({"P": [[0, 1], [0, 0]]}, "P: is not positive semidefinite"),
    ({"P": np.diag([1, -1e-9])}, "P: .* diagonal entry 1 is negative"),
    ({"P": np.eye(3)}, "P: must be 2 × 2, not 3 × 3"),
    ({"P": [1, 1]}, "P: must be a matrix"),
    ({"P": sp.csc_array([[1, np.nan], [0, 1]])}, "P: contains NaN at row 0, column 1"),
    ({"A": [[1, 1], [1, 0], [INF, 1]]}, "A: contains infinity at row 2, column 0"),
    ({"A": np.full((3, 2), 1e200)}, "A: .* rescale"),
    ({"A": np.ones((3, 3))}, "A: must be 3 × 2"),
    ({"q": [1, np.nan]}, "q: entry 1 is NaN"),
    ({"q": np.ones((2, 2))}, "q: must be a vector"),
    ({"l": [1, 0.8, 0]}, "l: entry 1 is 0.8, above the 0.7 of u"),
    ({"l": [1, 0]}, "l: has 2 entries, for 3 rows"),
    ({"l": INF, "u": INF}, "l: entry 0 is inf"),
    ({"u": [1, np.nan, 1]}, "u: entry 1 is NaN"),
]


@pytest.mark.parametrize(("change", "message"), BAD)
def test_bad_data_are_refused_and_change_nothing(change, message):
    with pytest.raises(ValueError, match=message):
        qp.solve(**GOOD | change)
    solver = qp.Solver(**GOOD)
    others = {"P": np.eye(2), "q": [5, -5], "A": 2 * GOOD["A"]}
    with pytest.raises(ValueError, match=message):
        solver.update(**others | change)
    assert_array_equal(solver.solve().x, qp.solve(**GOOD).x)


@pytest.mark.parametrize(
    "setting",
    [{"tol": -1}, {"tol_rel": np.nan}, {"method": "simplex"}, {"max_iter": -1}, {"time_limit": -1}],
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))}:"):
        qp.Solver(**GOOD, **setting)


@pytest.mark.parametrize("memory_limit", [None, 0])
@pytest.mark.parametrize("P", [scattered(200).P, dense(200, 1).P], ids=["sparse", "dense"])
def test_one_negative_eigenvalue_is_found_among_many(P, memory_limit):
    shift = np.linalg.eigvalsh(sp.csc_array(P).toarray())[0] + 0.05
    with pytest.raises(ValueError, match="not positive semidefinite"):
        qp.Solver(P - shift * sp.eye(200), np.ones(200), memory_limit=memory_limit)


def test_a_singular_covariance_in_single_precision_is_convex():
    X = np.random.default_rng(0).standard_normal((10, 60)).astype(np.float32)
    assert qp.solve(X.T @ X, X[0], np.eye(60), -1, 1).success


def scrambled(matrix):
    """Each entry as two halves, in falling order, with 64-bit indices."""
    rows, columns = matrix.shape
    indices, offsets = (
        np.tile(np.arange(columns)[::-1], 2 * rows),
        2 * columns * np.arange(rows + 1),
    )
    return sp.csr_array((np.tile(matrix[:, ::-1] / 2, 2).ravel(), indices, offsets), matrix.shape)


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.ndarray.tolist,
        sp.coo_array,
        sp.csc_matrix,
        scrambled,
        lambda matrix: scrambled(matrix.T).T,
        lambda matrix: matrix.astype(">f4"),
        lambda matrix: np.repeat(matrix.astype(int), 2, axis=1)[:, ::2],
    ],
)
def test_every_form_of_a_matrix_gives_the_same_bits(form):
    expected = qp.solve(**GOOD).x
    assert_allclose(expected, OPTIMUM, atol=1e-5)
    for P in (GOOD["P"], np.triu(GOOD["P"])):
        assert_array_equal(qp.solve(**GOOD | {"P": form(P), "A": form(GOOD["A"])}).x, expected)


def test_the_solver_keeps_its_own_copy():
    data = {name: value.copy() for name, value in GOOD.items()}
    solver = qp.Solver(**data)
    for value in data.values():
        value[:] = np.nan
    solver.update(A=GOOD["A"])
    assert_allclose(solver.solve().x, OPTIMUM, atol=1e-5)


def test_zero_matrices_that_are_updated_are_as_if_set_up_afresh():
    for seed in range(10):
        (P, q, A, lower, upper), _ = solvable(seed)
        solver = qp.Solver(0 * P, q, 0 * A, lower, upper)
        solver.update(P=P)
        solver.update(A=A)
        assert_array_equal(solver.solve().x, qp.solve(P, q, A, lower, upper).x)


def test_any_update_may_follow_any_outcome():
    programs = [program for program, _ in map(solvable, range(400)) if program.A.shape == (25, 12)]
    solver = qp.Solver(*programs[0], tol_rel=0)
    assert len(programs) > 10
    for k, program in enumerate(programs):
        solver.update(**dict(zip("PqAlu", program, strict=True)))
        assert program.error(solver.solve()) <= 1e-6
        if k % 2:
            solver.update(A=np.ones((25, 12)), l=np.arange(25), u=np.arange(25))
            with pytest.warns(ConvergenceWarning, match="infeasible"):
                solver.solve()


@pytest.mark.parametrize("sequence", [frontier(30), drift(dense(20, 40))], ids=["costs", "bounds"])
def test_warm_starts_save_most_iterations(sequence):
    programs = [Program(*vars(program).values()) for program in sequence]
    solver, warm, cold = qp.Solver(*programs[0], tol_rel=0), 0, 0
    for program in programs:
        solver.update(q=program.q, l=program.lower, u=program.upper)
        result = solver.solve()
        assert program.error(result) <= 1e-6
        warm, cold = warm + result.nit, cold + qp.solve(*program, tol_rel=0).nit
    assert warm < cold / 3
    assert solver.solve().nit == 0
    solver.update(P=1.01 * program.P, A=0.999 * program.A)
    assert solver.solve().method == "newton"
