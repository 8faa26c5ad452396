"""What `complete` takes, what its result offers, and what both refuse."""

import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from completions import noisy, stored, triplets
from fenchel import ConvergenceWarning
from fenchel.lowrank import complete, load

HOLES = noisy((30, 24), 2, 0.5)[1].astype(np.float32).astype(float)


def labelled():
    rows, columns, values = triplets(HOLES)
    return pd.DataFrame({"who": [f"u{i}" for i in rows], "what": 10**15 + columns, "y": values})


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        np.float32,
        np.ma.masked_invalid,
        lambda holes: holes.astype(">f8"),
        lambda holes: np.where(np.isnan(holes), None, holes).tolist(),
        stored,
        lambda holes: stored(holes).tocsr(),
        lambda holes: sparse.csc_matrix(stored(holes)),
        lambda holes: stored(holes).todok(),
    ],
)
def test_every_form_of_a_matrix_gives_the_same(form):
    np.testing.assert_allclose(complete(form(HOLES), 2, 1).x, complete(HOLES, 2, 1).x, atol=1e-9)


def test_labels_serve_as_ids():
    frame = labelled()
    result, plain = complete(frame, 2, 1, tol=1e-8), complete(HOLES, 2, 1, tol=1e-8)
    users = np.array([f"u{i}" for i in range(30)])[:, None]
    np.testing.assert_allclose(result.predict(users, 10**15 + np.arange(24)), plain.x, atol=1e-5)
    assert result.predict("u3", str(10**15)) == result.predict("u3", 1e15)
    assert result.labels[0][0] == "u0"
    assert set(result.labels[1]) == set(frame.what)

    pairs = complete(([("a", 1), ("a", 2)], [0.5, "x"], [1, 2]), 0, 1)
    assert pairs.labels == ([("a", 1), ("a", 2)], [0.5, "x"])
    assert [item for item, _ in pairs.recommend(("a", 1))] == ["x"]


def test_a_frame_goes_by_its_names():
    frame = labelled().set_axis(["userId", "movieId", "rating"], axis=1).assign(timestamp=0)
    expected = complete(labelled(), 2, 1).x
    shop = frame.set_axis(["customer", "sku", "stars", "note"], axis=1).iloc[:, ::-1]
    names = ["i j value", "store date sales", "sensor time value"]
    tables = [labelled().set_axis(own.split(), axis=1) for own in names]
    for own in ("user_idx item_idx rating", "u i r"):
        tables.append(labelled().set_axis(own.split(), axis=1).iloc[:, [1, 0, 2]])
    tables += [frame, frame[["rating", "movieId", "userId"]], frame.to_dict("list"), shop]
    for table in tables:
        np.testing.assert_array_equal(complete(table, 2, 1).x, expected)
    for columns in (range(4), ["store", "date", "sales", "price"]):
        with pytest.raises(ValueError, match="three columns"):
            complete(pd.DataFrame(np.eye(4, dtype=int), columns=columns))


@pytest.mark.parametrize(
    "series",
    [
        pd.Series,
        lambda ids: pd.Series(ids, range(len(ids), 0, -1), "category"),
        pl.Series,
        lambda ids: pl.Series(ids, dtype=pl.Categorical),
    ],
)
def test_a_series_of_ids_is_read_as_its_list(series):
    users, items, values = (labelled()[::-1][name].tolist() for name in labelled())
    expected, result = (complete((u, items, values), 2, 1) for u in (users, series(users)))
    assert result.labels == expected.labels
    np.testing.assert_array_equal(result.predict(series(users), 0), expected.predict(users, 0))
    with pytest.raises(ValueError, match="an id is missing"):
        complete((series(["a", None]), [1, 2], [1, 2]))


def test_the_bar_ends_with_the_status(capsys):
    complete(HOLES, 2, 1, progress=True)
    assert capsys.readouterr().err.endswith(": converged\n")


@pytest.mark.parametrize(
    ("given", "sought"),
    [
        ([2**63 + 1, 2**63 + 2, 5], 2**63 + 2),
        (["6.0", "7.0", "8.0"], 7),
        (np.float32([0.5, 0.1, 0.2]), np.float32(0.1)),
        (pd.date_range("2020-01-01", periods=3, unit="ns"), pd.Timestamp("2020-01-02")),
    ],
)
def test_an_id_finds_its_own_row(given, sought):
    result = complete((given, [0, 0, 0], [1, 5, 2]), 0, 0)
    assert result.predict([sought], 0) == pytest.approx(5)


def test_a_search_that_the_clock_ended_is_not_called_converged():
    with pytest.warns(ConvergenceWarning, match="time limit"):
        complete(HOLES, time_limit=0, tol=1e3)


def test_an_unseen_user_or_item_has_no_bias_and_no_factors():
    result = complete(labelled(), 2, 1)
    (users, items), (by_user, by_item) = result.labels, result.biases
    found = result.predict(["new", users[1], "new"], [items[2], "new", "new"])
    np.testing.assert_allclose(found, result.mean + np.array([by_item[2], by_user[1], 0]))
    assert result.recommend("new", 1)[0][0] == items[by_item.argmax()]


def test_a_known_zero_is_not_a_hole():
    zeroed = np.where(np.arange(30)[:, None] == 0, 0 * HOLES, HOLES)
    assert abs(complete(stored(zeroed).tocsr(), 2, 1).x[0].mean()) < 0.6
    assert complete(stored(np.where(zeroed == 0, np.nan, zeroed)), 2, 1).x[0].mean() > 2


def test_a_repeated_pair_counts_once_with_its_mean():
    rows, columns, values = triplets(HOLES)
    places = (np.r_[rows, rows[:7]], np.r_[columns, columns[:7]])
    twice = sparse.coo_array((np.r_[values[:7] + 1, values[7:], values[:7] - 1], places))
    result = complete(twice, 2, 1)
    assert (result.repeats, twice.nnz) == (7, len(values) + 7)
    np.testing.assert_allclose(result.x, complete(HOLES, 2, 1).x, atol=1e-6)


@pytest.mark.parametrize("count", [0, 1, 5, 100])
def test_recommendations_are_the_best_holes(count):
    holes = noisy((20, 70), 2, 0.4)[1]
    holes[:, 3] = np.nan
    result = complete(holes, 2, 1)
    for row, found in result.recommend_all(count).items():
        open_columns = [j for j in np.argsort(-result.x[row]) if np.isnan(holes[row, j]) and j != 3]
        assert [j for j, _ in found] == open_columns[:count]
        np.testing.assert_allclose([y for _, y in found], result.x[row, open_columns[:count]])


def test_predictions_stay_on_a_scale_of_stars():
    result = complete(noisy()[1].round().clip(1, 5), 3, 0.5)
    assert result.bounds == (result.x.min(), result.x.max()) == (1, 5)
    assert complete(noisy()[1], 3, 0.5).bounds == (None, None)


@pytest.mark.parametrize("observed", [HOLES, labelled()], ids=["matrix", "table"])
def test_a_model_comes_back_whole(observed, tmp_path):
    result = complete(observed, 2)
    result.save(tmp_path / "model.json")
    for copy in (load(tmp_path / "model.json"), pickle.loads(pickle.dumps(result))):
        np.testing.assert_array_equal(copy.x, result.x)
        assert (repr(copy), copy.recommend_all()) == (repr(result), result.recommend_all())


def test_a_file_of_version_one_opens():
    result = load(Path(__file__).with_name("completion-1.json"))
    assert result.labels == (["ann", "bob"], [7, 8])
    np.testing.assert_allclose(result.x, [[1, 2], [3, 6]])
    assert result.recommend("bob") == [(8, pytest.approx(6))]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"rank": 3}, "rows do not have its shape"),
        ({"known_columns": "AAAA"}, "ends inside a number"),
        ({"known_counts": ""}, "known entries"),
        ({"format_version": 2}, "upgrade Fenchel"),
        ({"format": "other"}, "not a fenchel-completion file"),
    ],
)
def test_a_damaged_file_is_refused(change, cause, tmp_path):
    path = tmp_path / "model.json"
    complete(HOLES, 2, 1).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(ValueError, match=cause):
        load(path)


@pytest.mark.parametrize("method", ["als", "nuclear"])
@pytest.mark.parametrize("matrix", [[[2.0]], np.zeros((4, 3)), np.full((6, 5), 7.0), [[1, 2, 3.0]]])
def test_a_trivial_matrix_converges(matrix, method):
    result = complete(matrix, method=method)
    assert result.success
    assert np.isfinite(result.x).all()


@pytest.mark.parametrize("method", ["als", "nuclear"])
def test_a_limit_gives_a_warning_and_a_usable_model(method):
    with pytest.warns(ConvergenceWarning, match="time limit"):
        result = complete(HOLES, method=method, time_limit=0)
    assert np.isfinite(result.x).all()


@pytest.mark.parametrize(
    ("observed", "settings", "cause"),
    [
        ([[1, np.inf]], {}, r"observed: the entry at \(0, 1\) is inf"),
        ((["a"], ["b"], [-np.inf]), {}, r'the entry at \("a", "b"\) is -inf'),
        (np.full((2, 2), np.nan), {}, "observed: has no known entry"),
        (sparse.csr_array((3, 3)), {}, "observed: has no known entry"),
        (([], [], []), {}, "observed: has no known entry"),
        (([1, 2], [1], [1, 2]), {}, "must be as many"),
        ((["a", None], [1, 2], [1, 2]), {}, "an id is missing"),
        (pd.DataFrame(HOLES), {}, "three columns"),
        (list(zip(*triplets(HOLES), strict=True)), {}, "a tuple of three sequences"),
        (np.ones(3), {}, "must be a matrix"),
        (sparse.coo_array(([1], ([2**40], [0]))), {}, "give large ids as labels"),
        (HOLES, {"rank": 25}, "rank: a 30×24 matrix"),
        (HOLES, {"alpha": -1}, "alpha: must be"),
        (HOLES, {"alpha": np.nan}, "alpha: must be"),
        (HOLES, {"method": "svd"}, "method: .*als.*nuclear"),
        (HOLES, {"method": "nuclear", "alpha": 0, "biases": True}, "biases"),
    ],
)
def test_bad_input_is_named(observed, settings, cause):
    with pytest.raises(ValueError, match=cause):
        complete(observed, **settings)


def test_positions_are_checked():
    result = complete(HOLES, 1, 1)
    with pytest.raises(ValueError, match="columns: must be from 0 to 23, not 24"):
        result.predict([0], [24])
    with pytest.raises(TypeError, match="rows: must be integers"):
        result.predict([0.5], [0])
