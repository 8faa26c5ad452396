"""The frames and series of pandas and polars serve wherever a table or a column goes."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fenchel as fc
from fenchel.linear_model import (
    Lasso,
    LassoCV,
    LogisticRegression,
    MultiTaskLasso,
    PoissonRegressor,
    lasso_path,
)

rng = np.random.default_rng(0)
COLUMNS = {
    "age": rng.integers(20, 80, 30),
    "dose": rng.normal(size=30),
    "smokes": rng.random(30) < 0.5,
}
X = np.column_stack(list(COLUMNS.values()))
Y = X @ [0.1, 2, -1] + rng.normal(size=30)


@pytest.fixture(params=[pd, pl], ids=["pandas", "polars"])
def library(request):
    return request.param


@pytest.mark.parametrize("model", [Lasso(0.1, tol=1e-12), LassoCV(alphas=5, tol=1e-12)], ids=repr)
def test_a_frame_fits_as_its_array_does(library, model):
    frame, weights = library.DataFrame(COLUMNS), np.arange(30) % 3
    expected = model.fit(X, Y, weights).predict(X)
    model.fit(frame, library.Series(Y), library.Series(weights))
    assert list(model.feature_names_in_) == list(COLUMNS)
    assert_allclose(model.predict(frame), expected)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[["dose", "age", "smokes"]])


def test_targets_labels_and_offsets(library):
    frame, labels = library.DataFrame(COLUMNS), np.where(Y.mean() < Y, "high", "low")
    cases = [
        (LogisticRegression(), labels, library.Series(labels.tolist())),
        (MultiTaskLasso(0.1), np.c_[Y, -Y], library.DataFrame({"up": Y, "down": -Y})),
    ]
    for model, plain, labelled in cases:
        assert_allclose(model.fit(frame, labelled).coef_, model.fit(X, plain).coef_, atol=1e-4)
    counts, model = np.arange(30) % 4, PoissonRegressor(tol=1e-12)
    given = model.fit(frame, library.Series(counts), offset=frame["dose"]).coef_
    assert_allclose(given, model.fit(X, counts, offset=X[:, 1]).coef_, atol=1e-6)
    assert_allclose(
        lasso_path(frame, library.Series(Y), alphas=3)[0], lasso_path(X, Y, alphas=3)[0]
    )


def test_terms_and_programs(library):
    frame, y = library.DataFrame(COLUMNS), library.Series(Y)
    for term in (fc.LeastSquares(frame, y), fc.SquaredL2(y) @ frame):
        assert_allclose(fc.minimize(term, tol=1e-10).x, np.linalg.lstsq(X, Y, None)[0], rtol=1e-6)
    square = library.DataFrame({"a": [2, 0], "b": [0.0, 4.0]})
    result = fc.qp.solve(square, library.Series([-2, -4]), square, None, library.Series([1, 9]))
    assert_allclose(result.x, [0.5, 1], atol=1e-5)


@pytest.mark.parametrize(
    "frame",
    [
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).astype(object),
        pd.DataFrame(COLUMNS).astype({"age": "category"}),
        pd.DataFrame(COLUMNS).astype({"age": str}),
        pd.DataFrame(X).astype(pd.SparseDtype(float, 0)),
        pl.DataFrame(COLUMNS | {"age": [Decimal(int(age)) for age in COLUMNS["age"]]}),
        pl.DataFrame(COLUMNS).cast({"age": pl.UInt8}),
    ],
    ids=["nullable", "objects", "category", "digits", "sparse", "decimal", "bytes"],
)
def test_every_type_of_number(frame):
    model = Lasso(0.1, tol=1e-12)
    assert_allclose(model.fit(frame, Y).coef_, model.fit(X, Y).coef_, atol=1e-6)


def test_single_precision_is_kept(library):
    frame = library.DataFrame({name: COLUMNS[name].astype(np.float32) for name in COLUMNS})
    assert Lasso(0.1, tol=1e-4).fit(frame, Y).coef_.dtype == np.float32


DAY = datetime.datetime(2024, 5, 1)


@pytest.mark.parametrize(
    ("column", "fault"),
    [
        (["1", "2", "n/a"], "holds 'n/a' at row 2"),
        ([DAY] * 3, "has the type [Dd]atetime"),
        ([DAY - DAY] * 3, "has the type (timedelta|Duration)"),
        ([DAY.time()] * 3, "holds datetime.time"),
        ([1, None, 3], "contains a missing value .* at row 1"),
        ([True, False, None], "contains a missing value .* at row 2"),
        ([np.inf, 0.0, 1.0], "contains infinity at row 0"),
    ],
    ids=["text", "dates", "durations", "times", "null", "null-flag", "infinity"],
)
def test_a_fault_names_its_column(library, column, fault):
    frame = library.DataFrame({"age": [1, 2, 4], "odd": column})
    for given in [frame, frame.convert_dtypes()] if library is pd else [frame]:
        with pytest.raises(ValueError, match=f"^X: the column 'odd' {fault}"):
            Lasso().fit(given, [1, 2, 3])
        with pytest.raises(ValueError, match=f"^A: the column 'odd' {fault}"):
            fc.LeastSquares(given, [1, 2, 3])


def test_a_fault_in_a_series(library):
    frame = library.DataFrame({"age": [1, 2, 4], "vote": ["no", None, "yes"], "day": [DAY] * 3})
    with pytest.raises(ValueError, match=r"^y: has a missing value .* at row 1"):
        LogisticRegression().fit(frame[["age"]], frame["vote"])
    for model in (Lasso(), PoissonRegressor()):
        with pytest.raises(ValueError, match=r"^y: the column 'day' has the type"):
            model.fit(frame[["age"]], frame["day"])


def test_a_lazy_frame_is_refused():
    with pytest.raises(TypeError, match=r"^X: .*collect"):
        Lasso().fit(pl.LazyFrame(COLUMNS), Y)


def test_a_block_of_floats_is_borrowed():
    frame = pd.DataFrame(X)
    entries = fc.as_operator(frame).entries
    assert np.shares_memory(entries, frame.to_numpy())
    assert_array_equal(entries, X)
