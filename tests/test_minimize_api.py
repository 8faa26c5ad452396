"""`minimize` as a Python function: shapes, precisions, layouts, results and reports."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse.linalg import aslinearoperator

import fenchel as fc

rng = np.random.default_rng(0)
A, b = rng.integers(-9, 9, (20, 12)).astype(float), rng.integers(-9, 9, 20).astype(float)
image = rng.normal(size=(3, 4))


def lasso(A=A, b=b):
    return fc.LeastSquares(A, b) + 10 * fc.L1()


def test_the_result():
    r = fc.minimize(fc.SquaredL2([3, 0]) + fc.L1() @ [[1, -1]], tol=1e-12, trace=True)
    assert_allclose(r, [2, 1], atol=1e-5)
    assert np.asarray(r) is r.x
    assert (r.success, r.status, r.fun) == (True, "converged", pytest.approx(2))
    assert r.gap <= 2e-12
    assert_allclose(np.concatenate(r.dual), [-1, 1, 1], atol=1e-5)
    assert r.method in r.message
    assert r.reason in r.message
    assert "status: converged" in repr(r)
    assert (r.trace.iteration[0], r.trace.iteration[-1], r.trace.fun[0]) == (0, r.nit, 4.5)
    assert_array_equal(pickle.loads(pickle.dumps(r)).trace.gap, r.trace.gap)


@pytest.mark.parametrize(
    ("objective", "shape", "dual_shapes"),
    [
        (fc.SquaredL2(image) + fc.TotalVariation(), (3, 4), [(3, 4), (2, 3, 4)]),
        (fc.L1([1, 2, 3, 4]) + fc.SquaredL2(image), (3, 4), [(3, 4), (3, 4)]),
        (fc.L1([1, 2, 3, 4]) + fc.SquaredL2(image[:, :1]), (3, 4), [(3, 4), (3, 4)]),
        (fc.LeastSquares(A, A[:, :2]) + fc.Nuclear(), (12, 2), [(20, 2), (12, 2)]),
        (fc.LeastSquares(A, b) + fc.L1() @ fc.Dct((3, 4)), (3, 4), [(20,), (3, 4)]),
        (fc.LeastSquares(aslinearoperator(A), b) + fc.L2().shift(image), (3, 4), [(20,), (3, 4)]),
        (fc.Multinomial(np.arange(20) % 3) @ A + fc.SquaredL2(), (12, 3), [(20, 3), (12, 3)]),
        (fc.SquaredL2(b.reshape(4, 5)) @ A, (12,), [(4, 5)]),
        (fc.SeparableSum([(fc.SquaredL2(image), 0), (fc.L1(), 1)]), (2, 3, 4), [(2, 3, 4)]),
    ],
)
def test_shapes_come_from_the_terms(objective, shape, dual_shapes):
    r = fc.minimize(objective)
    assert (r.x.shape, [dual.shape for dual in r.dual]) == (shape, dual_shapes)
    assert r.fun == pytest.approx(objective(r.x), abs=1e-12)


@pytest.mark.parametrize("storage", [np.array, np.asfortranarray, sp.csr_array])
def test_a_typed_lasso_has_its_dual_variables(storage):
    r = fc.minimize(lasso(storage(A)), tol=1e-13)
    assert_allclose(r.dual[0], A @ r.x - b, atol=1e-10)
    assert_allclose(r.dual[1], -A.T @ r.dual[0], atol=1e-4)


def test_the_start_gives_the_shape_and_is_left_alone():
    start = np.ones((3, 4))
    assert_allclose(
        fc.minimize(lasso(), start, tol=1e-12).x.ravel(), fc.minimize(lasso(), tol=1e-12), atol=1e-6
    )
    assert_array_equal(start, 1)
    assert fc.minimize(fc.SquaredL2(3) + fc.L1(), 0.0).x == pytest.approx(2)


def mapped(array, folder):
    path = folder / f"{array.ndim}.npy"
    np.save(path, array)
    return np.load(path, mmap_mode="r")


def unaligned(array, _):
    return np.frombuffer(b"\0" + array.tobytes(), offset=1).reshape(array.shape)


LAYOUTS = {
    "fortran": lambda array, _: np.asfortranarray(array),
    "strided": lambda array, _: np.repeat(array, 2, axis=0)[::2],
    "reversed": lambda array, _: array[::-1].copy()[::-1],
    "mapped": mapped,
    "unaligned": unaligned,
    "big-endian": lambda array, _: array.astype(">f8"),
    "integer": lambda array, _: array.astype(np.int8),
    "half": lambda array, _: array.astype(np.float16),
    "list": lambda array, _: array.tolist(),
    "pandas": lambda array, _: pd.Series(array) if array.ndim == 1 else pd.DataFrame(array),
    "nullable": lambda array, _: pd.DataFrame(array).astype("Int64").squeeze(),
    "unmasked": lambda array, _: np.ma.array(array),
}


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_layouts_behave_as_a_plain_copy(layout, tmp_path):
    matrix, vector = layout(A, tmp_path), layout(b, tmp_path)
    r = fc.minimize(lasso(matrix, vector), tol=1e-13)
    assert_allclose(r.x, fc.minimize(lasso(), tol=1e-13).x, atol=1e-7, strict=True)
    assert_array_equal(fc.Nuclear().prox(matrix), fc.Nuclear().prox(A))
    assert_array_equal(fc.Diagonal(vector) @ vector, b * b)
    assert_array_equal(np.array(matrix, float), A)


@pytest.mark.parametrize("storage", [sp.csr_array, sp.csc_matrix, sp.lil_array, aslinearoperator])
def test_other_matrices_give_the_dense_answer(storage):
    r = fc.minimize(fc.SquaredL2(b) @ storage(A) + 10 * fc.L1(), tol=1e-13)
    assert_allclose(r, fc.minimize(lasso(), tol=1e-13), atol=1e-6)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_matrices_are_borrowed(order, dtype):
    matrix = np.asarray(np.random.default_rng(0).normal(size=(400, 1000)), dtype, order)
    fc.minimize(lasso())
    tracemalloc.start()
    fc.minimize(fc.LeastSquares(matrix, matrix[:, 0]) + 100 * fc.L1())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < matrix.nbytes / 10


@pytest.mark.parametrize("tol", [1e-3, 1e-6])
@pytest.mark.parametrize("method", ["auto", "fista", "admm"])
def test_single_precision_is_kept_and_certified(method, tol):
    r = fc.minimize(lasso(A.astype(np.float32), b.astype(np.float32)), method=method, tol=tol)
    assert r.x.dtype == r.dual[0].dtype == np.float32
    best = fc.minimize(lasso(), tol=1e-13).fun
    assert lasso()(r.x.astype(float)) - best <= tol * best


def test_what_decides_the_precision():
    single = A.astype(np.float32)
    labels = np.where(b > 0, 1, -1)
    assert fc.minimize(fc.Logistic(labels) @ single + fc.L1(np.float64(1))).x.dtype == np.float32
    assert fc.minimize(lasso(single)).x.dtype == np.float64
    assert fc.minimize(lasso(), np.zeros(12, np.float32)).x.dtype == np.float32
    assert fc.minimize(lasso(single, labels), np.zeros(12)).x.dtype == np.float64


def test_falling_short_warns_at_the_callers_line():
    with pytest.warns(fc.ConvergenceWarning, match="iteration limit") as caught:
        r = fc.minimize(lasso(), method="ista", max_iter=2)
    assert (r.success, r.status, r.nit, caught[0].filename) == (False, "max_iter", 2, __file__)
    with pytest.warns(fc.ConvergenceWarning, match="time limit"):
        fc.minimize(lasso(), method="ista", time_limit=0)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert fc.minimize(lasso(), method="ista", tol=0, max_iter=7).nit == 7


def test_options_may_be_numpy_values():
    def iterate(**options):
        return fc.minimize(lasso(), method="fista", options=options, tol=0, max_iter=9).x

    plain = iterate(step=2**-12, restart=4, metric=[1.0] * 12)
    assert_array_equal(
        iterate(step=np.float32(2**-12), restart=np.int8(4), metric=np.ones(12, int)), plain
    )


def test_thousands_of_terms():
    r = fc.minimize(sum(fc.SquaredL2([float(k)]) for k in range(2001)), tol=1e-12)
    assert (r.x[0], len(r.dual)) == (pytest.approx(1000), 2001)


def test_the_bar_is_one_line_of_standard_error(capsys):
    r = fc.minimize(lasso(), method="fista", progress=True)
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert err.split("\r")[-1].startswith(f"[{'#' * 24}] iteration {r.nit},")
    assert err.endswith("converged\n")
    assert_array_equal(r, fc.minimize(lasso(), method="fista"))
