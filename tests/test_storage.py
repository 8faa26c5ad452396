"""However the data are stored, the fit is the same and the caller's arrays are untouched."""

import copy
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal

from families import Case
from fenchel.linear_model import Lasso, LassoCV, LogisticRegression
from reference import data


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


def with_parts(X, kind, values=np.array, indices=np.array, offsets=np.array):
    A = kind(X)
    A.data, A.indices, A.indptr = values(A.data), indices(A.indices), offsets(A.indptr)
    return A


def untidy(X, kind, dtype=float):
    """Each entry is split in two, and the entries of each row or column are shuffled."""
    A = kind(X)
    values = np.column_stack([A.data + 1, -np.ones(A.nnz)]).ravel().astype(dtype)
    line = np.repeat(np.arange(len(A.indptr) - 1), 2 * np.diff(A.indptr))
    order = np.lexsort([np.random.default_rng(0).random(len(line)), line])
    return kind((values[order], A.indices.repeat(2)[order], 2 * A.indptr), shape=A.shape)


ARRAYS = {
    "strided": lambda a: a.repeat(2, axis=-1)[..., ::2],
    "reversed": lambda a: a[::-1].copy()[::-1],
    "read-only": read_only,
    "big-endian": lambda a: a.astype(">f8"),
    "unaligned": unaligned,
    "integer": lambda a: a.astype(np.int16),
    "half": lambda a: a.astype(np.float16),
    "object": lambda a: a.astype(object),
    "list": lambda a: a.tolist(),
    "nothing masked": np.ma.masked_invalid,
}
MATRICES = ARRAYS | {
    "by columns": np.asfortranarray,
    "frame": pd.DataFrame,
    "nullable frame": lambda X: pd.DataFrame(X).astype("Int64"),
    "csr matrix": sp.csr_matrix,
    "csc": sp.csc_array,
    "coo": sp.coo_array,
    "dok": sp.dok_array,
    "untidy csr": lambda X: untidy(X, sp.csr_array),
    "untidy csc": lambda X: untidy(X, sp.csc_array),
    "untidy integers": lambda X: untidy(X, sp.csr_array, int),
    "64-bit csr": lambda X: with_parts(X, sp.csr_array, indices=np.int64, offsets=np.int64),
    "mixed indices": lambda X: with_parts(X, sp.csc_array, offsets=np.int64),
    "read-only csc": lambda X: with_parts(X, sp.csc_array, read_only, read_only, read_only),
    "unaligned csc": lambda X: with_parts(X, sp.csc_array, unaligned, ARRAYS["strided"]),
}
MODELS = [
    Lasso(0.05, tol=1e-12),
    LassoCV(alphas=5, tol=1e-12),
    LogisticRegression(l1_ratio=0.5, standardize=True, tol=1e-12),
]


def whole_numbers():
    X, y = data(logistic=True)
    return np.round(3 * X), y.astype(float)


def contents(X):
    if getattr(X, "format", None) in ("csr", "csc"):
        return np.concatenate([X.data, X.indices, X.indptr])
    return X.toarray() if sp.issparse(X) else np.array(X)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize("storage", MATRICES)
def test_storage_of_the_matrix(model, storage):
    X, y = whole_numbers()
    plain = copy.copy(model).fit(X, y)
    stored = MATRICES[storage](X)
    before = contents(stored)
    model = copy.copy(model).fit(stored, y)
    assert_allclose(model.coef_, plain.coef_, atol=1e-5)
    assert_allclose(model.predict(stored), plain.predict(X), atol=1e-4)
    assert_array_equal(contents(stored), before)


@pytest.mark.parametrize("storage", ARRAYS)
def test_storage_of_the_vectors(storage):
    X, y = whole_numbers()

    def fit(store):
        model = Lasso(0.01, penalty_weights=store(np.arange(9.0)))
        return model.fit(X, store(y), store(np.arange(70.0))).coef_

    assert_array_equal(fit(ARRAYS[storage]), fit(np.array))


def test_a_memory_mapped_file(tmp_path):
    X, y = data()
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_array_equal(Lasso(0.1).fit(mapped, y).coef_, Lasso(0.1).fit(X, y).coef_)


@pytest.mark.parametrize(
    "storage", [np.array, sp.csr_array, pd.DataFrame, lambda X: X.astype(">f4")]
)
def test_single_precision_stays_single(storage):
    X, y = whole_numbers()
    single = storage(X.astype(np.float32))
    model = Lasso(0.05, tol=1e-9).fit(single, y)
    assert model.coef_.dtype == model.predict(single).dtype == np.float32
    assert_allclose(model.coef_, Lasso(0.05, tol=1e-12).fit(X, y).coef_, atol=1e-4)


def test_an_estimator_offers_its_path():
    X, y = data()
    assert_allclose(
        Lasso().path(X, y, alphas=[0.1])[1][:, 0], Lasso(0.1, fit_intercept=False).fit(X, y).coef_
    )


def test_a_frame_of_sparse_columns_is_a_sparse_matrix():
    X, y = data()
    frame = pd.DataFrame(X).astype(pd.SparseDtype(float, 0))
    assert_allclose(Lasso(0.05).fit(frame, y).predict(frame), Lasso(0.05).fit(X, y).predict(X))


def test_single_precision_gives_way_where_it_would_break_the_tolerance():
    X, y = data(200, 5)
    single, far = X.astype(np.float32), y + 1e7
    model = Lasso(0.05).fit(single, far)
    assert model.coef_.dtype == np.float64
    assert_allclose(model.intercept_ - 1e7, Lasso(0.05).fit(single, y).intercept_, atol=1e-4)


@pytest.mark.parametrize("storage", [np.array, np.asfortranarray, np.float32, sp.csr_array])
def test_plain_matrices_are_borrowed(storage):
    X, y = data(2000, 200)
    stored = storage(X)
    tracemalloc.start()  # sees NumPy's allocations
    Lasso(0.1).fit(stored, y).predict(stored)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 20


@pytest.mark.parametrize(
    "name", ["multinomial", "hinge", "groups", "multi-task", "poisson", "quantile", "huber"]
)
def test_a_memory_mapped_matrix_is_borrowed(name, tmp_path):
    case = Case.of(name, rows=1000, columns=400, alpha=0.3)
    np.save(tmp_path / "X.npy", case.X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    model = case.model(tol=0, max_iter=2)
    if name == "groups":
        model.set_params(groups=4)
    tracemalloc.start()
    predictions = model.fit(mapped, case.y).predict(mapped)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < mapped.nbytes / 20
    assert_array_equal(predictions, model.fit(case.X, case.y).predict(case.X))
