"""Model files move between Python and the command line."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import fenchel as fc
from fenchel import _native
from fenchel import linear_model as lm

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(40, 3)), columns=["age", "body mass", "dose"])
Y = pd.Series(X @ [1, 0.5, -2] + rng.normal(size=40), name="y")
COUNTS = pd.Series(rng.poisson(np.exp(X["age"])), name="count")
GRADES = pd.Series(np.array(["low", "mid", "top"])[np.digitize(Y, [-1, 1])], name="grade")
BOTH = pd.DataFrame({"up": Y, "down": 1 - Y})


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=Y, count=COUNTS, grade=GRADES, years=0.5).to_csv("table.csv", index=False)
    return tmp_path


def run(line):
    return _native.command_line(["fenchel", *line.split()], "")


def predicted(arguments):
    assert run(f"predict model.json {arguments} -o out.csv") == 0
    return pd.read_csv("out.csv")


@pytest.mark.parametrize(
    ("model", "y"),
    [
        (lm.Lasso(0.1), Y),
        (lm.Lasso(0.1), BOTH),
        (lm.Ridge([1, 20]), BOTH),
        (lm.ElasticNetCV(alphas=3), Y),
        (lm.GroupLasso([[0, 1], [2]], 0.1), Y),
        (lm.MultiTaskLasso(0.1), BOTH),
        (lm.QuantileRegressor(quantile=0.8, alpha=0.01), Y),
        (lm.PoissonRegressor(0.1), COUNTS),
        (lm.GeneralizedLinearModel(fc.Cauchy(2), fc.L1Ball(1)), Y),
        (lm.LogisticRegression(), GRADES),
        (lm.LogisticRegression(), Y > 0),
        (lm.LogisticRegressionCV(Cs=2, refit=False), np.sign(Y)),
        (lm.LinearSVC(), GRADES),
        (lm.LinearSVC(multi_class="crammer_singer"), GRADES),
        (lm.LinearSVC(multi_class="crammer_singer"), Y > 0),
    ],
    ids=lambda value: repr(value) if hasattr(value, "fit") else "",
)
def test_a_saved_estimator_predicts_alike_everywhere(model, y):
    model = pickle.loads(pickle.dumps(clone(model).fit(X, y)))
    model.save("model.json")
    loaded, expected = pickle.loads(pickle.dumps(lm.load("model.json"))), model.predict(X)
    assert_array_equal(loaded.predict(X), expected)
    assert_array_equal(loaded.coef_, model.coef_)
    assert_array_equal(loaded.intercept_, model.intercept_)
    table = predicted("table.csv")
    if hasattr(model, "classes_"):
        assert_array_equal(table["prediction"], expected)
    else:
        assert_allclose(table.squeeze(), expected)
    if hasattr(model, "predict_proba"):
        assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
        assert_allclose(table.iloc[:, 1:], model.predict_proba(X))
    if y is BOTH:
        assert list(table) == ["prediction_up", "prediction_down"]


@pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])
@pytest.mark.parametrize(
    "options",
    [
        "grade --model logistic --ignore years",
        "count --model poisson --offset years --ignore grade",
    ],
)
def test_a_model_of_the_command_line_finds_its_columns(library, options):
    assert run(f"fit table.csv --alpha 0.05 -o model.json --target {options}") == 0
    model, frame = lm.load("model.json"), library.read_csv("table.csv")
    expected = predicted("table.csv")["prediction"].tolist()
    frame = frame[list(frame.columns)[::-1]]
    frame.columns = [name.upper().replace(" ", "_") for name in frame.columns]
    assert model.predict(frame).tolist() == pytest.approx(expected)
    with pytest.raises(ValueError, match='X: there is no column "body mass"'):
        model.predict(frame[["AGE", "DOSE"]])
    with pytest.raises(ValueError, match="X: the data has 2 features"):
        model.predict(np.ones((1, 2)), offset=0 if "offset" in options else None)


def test_a_file_says_what_the_command_line_would(folder):
    def fields(name):
        return json.loads((folder / name).read_text())

    ignored = "--ignore count --ignore years --tol 1e-12 --alpha 0.25 -o theirs.json"
    for model, y, options in [
        (lm.Ridge(0.25 * len(X)), Y, "--model ridge --target y --ignore grade"),
        (lm.LinearSVC(C=4 / len(X)), GRADES, "--model svc --target grade --ignore y"),
    ]:
        model.set_params(standardize=True, tol=1e-12).fit(X, y).save("ours.json")
        assert run(f"fit table.csv {options} {ignored}") == 0
        ours, theirs = fields("ours.json"), fields("theirs.json")
        for name in ("alpha", "objective"):
            assert ours[name] == pytest.approx(theirs[name])
        for name in ("loss", "parameters", "targets", "classes", "features", "standardize"):
            assert ours[name] == theirs[name]


def test_arrays_go_by_position_unless_they_are_given_names():
    model, x = lm.Lasso(0.1).fit(X.to_numpy(), Y), X.to_numpy()
    model.save("model.json")
    np.save("x.npy", x)
    assert_allclose(predicted("x.npy")["prediction"], model.predict(x))
    assert_allclose(lm.load("model.json").predict(X), model.predict(x))
    model.save("model.json", feature_names=X.columns)
    assert_allclose(predicted("table.csv")["prediction"], model.predict(x))
    for names in (["a", "b"], ["a", "b", "a"], "abc"):
        with pytest.raises(ValueError, match="feature_names: must be 3 different names"):
            model.save("model.json", feature_names=names)


def test_sparse_data_go_by_index():
    x = sp.csr_array(X.to_numpy())
    model = lm.Lasso(0.1).fit(x, Y)
    model.save("model.json")
    dump_svmlight_file(x, Y, "x.svm", zero_based=False)
    assert_allclose(predicted("x.svm")["prediction"], model.predict(x))
    loaded = lm.load("model.json")
    assert_allclose(loaded.predict(x), model.predict(x))
    for other in (sp.hstack([x, x]), x[:, :2], np.ones((1, 4)), X.assign(y=Y)):
        with pytest.raises(ValueError, match="but the model has 3"):
            loaded.predict(other)


def test_offsets_are_never_dropped_in_silence():
    years = pd.Series(np.full(len(X), 0.5), name="years")
    model = lm.PoissonRegressor().fit(X, COUNTS, offset=years)
    model.save("model.json")
    loaded = lm.load("model.json")
    assert_allclose(predicted("table.csv")["prediction"], model.predict(X, years))
    assert_allclose(loaded.predict(X, offset=0), model.predict(X))
    with pytest.raises(ValueError, match=r"offset: .* 'years'"):
        loaded.predict(X)


def test_labels_that_only_look_like_numbers_stay_text():
    lm.LogisticRegression().fit(X, np.where(Y > 0, "007", "8")).save("model.json")
    assert lm.load("model.json").classes_.tolist() == ["007", "8"]


def test_refusals(folder):
    with pytest.raises(NotFittedError):
        lm.Lasso().save("model.json")
    with pytest.raises(FileNotFoundError):
        lm.load("model.json")
    with pytest.raises(ValueError, match="not a fenchel-linear-model file"):
        lm.load(folder / "table.csv")
    model = lm.Lasso(0.01, max_iter=0, tol=0).fit(X, Y)
    with pytest.raises(OSError, match="cannot write"):
        model.save("nowhere/model.json")
    model.save("model.json")
    model.coef_[0] = np.nan
    with pytest.raises(ValueError, match="not finite"):
        model.save("model.json")
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        lm.load("model.json")


@pytest.mark.parametrize("library", [pd, pl])
def test_a_frame_may_hold_the_text_and_the_gaps_that_the_command_line_fitted(library):
    table = X.assign(grade=GRADES, count=COUNTS % 3, y=Y)[["grade", "age", "count", "dose", "y"]]
    table.mask(np.eye(*table.shape, dtype=bool)).to_csv("gaps.csv", index=False)
    options = "--target y --model ridge --alpha 0.1 --category count -o model.json"
    assert run(f"fit gaps.csv {options} --missing mean") == 0
    table.replace({"grade": {"top": "new"}}).mask(np.eye(40, 5, dtype=bool)).to_csv("new.csv")
    new = library.read_csv("new.csv")[["dose", "count", "age", "grade"]]
    with pytest.warns(UserWarning, match='in "grade" the model never saw "new"'):
        assert_allclose(lm.load("model.json").predict(new), predicted("new.csv")["prediction"])

    assert run(f"fit gaps.csv {options} --missing drop") == 0
    with pytest.raises(ValueError, match="'grade' lacks a value at row 0"):
        lm.load("model.json").predict(new)


def test_a_model_of_sparse_data_refuses_a_table_of_categories(capfd):
    lm.Lasso(0.1).fit(sp.csr_array(X.to_numpy()), Y).save("model.json")
    towns = pd.DataFrame(
        {"age": range(200), "town": [f"{'abcdefgh'[k % 8]}{'vwxyz'[k % 5]}" for k in range(200)]}
    )
    towns.to_csv("towns.csv", index=False)
    assert run("predict model.json towns.csv") == 1
    assert "but this is a table" in capfd.readouterr().err


def test_positions_are_not_matched_to_names_that_count_from_zero():
    model = lm.Lasso(0.1).fit(X.to_numpy(), Y.to_numpy())
    model.save("model.json")
    frame = X.assign(y=Y).set_axis(list("0123"), axis=1)
    with pytest.raises(ValueError, match="count from 0"):
        lm.load("model.json").predict(frame)
    assert_allclose(lm.load("model.json").predict(frame.iloc[:, :3]), model.predict(X.to_numpy()))
    model = lm.Lasso(0.1).fit(frame.iloc[:, 1:], frame["0"])
    model.save("model.json")
    assert_allclose(lm.load("model.json").predict(frame), model.predict(frame.iloc[:, 1:]))


@pytest.mark.parametrize("library", [pd, pl])
def test_gaps_are_spelled_in_a_frame_as_in_a_file(library, folder):
    (folder / "t.csv").write_text("c,x,y\nNone,1,2\na,2,3\n,3,7\na,5,1\nNone,4,4\n")
    options = "t.csv --target y --model ridge --alpha 0.1 -o model.json --missing"
    columns = {"c": ["NA", "None", "", "a"], "x": ["1", " ?", "n/a", ""]}
    pd.DataFrame(columns).to_csv("new.csv", index=False)
    frame = library.DataFrame(columns)
    assert run(f"fit {options} mean") == 0
    assert_allclose(lm.load("model.json").predict(frame), predicted("new.csv")["prediction"])
    with pytest.raises(ValueError, match="X: the frame has no rows"):
        lm.load("model.json").predict(frame[:0])
    assert run(f"fit {options} drop") == 0
    with pytest.raises(ValueError, match="'c' lacks a value at row 0"):
        lm.load("model.json").predict(frame)


def test_categories_go_by_position_in_a_frame_with_no_names():
    X.assign(grade=GRADES, y=Y).to_csv("bare.csv", header=False, index=False)
    assert run("fit bare.csv --target 5 --alpha 0.01 -o model.json") == 0
    frame, model = pd.read_csv("bare.csv", header=None), lm.load("model.json")
    assert_allclose(model.predict(frame.iloc[:, :4]), predicted("bare.csv")["prediction"])
    with pytest.raises(ValueError, match="X: the frame has 5 columns, but the model has 4"):
        model.predict(frame)


def test_a_marker_that_is_a_level_is_kept_in_any_case_and_column(folder):
    (folder / "t.csv").write_text("c,d,y\nNA,u,2\na,u,3\nNA,v,7\na,v,1\n")
    (folder / "new.csv").write_text("c,d\nna,u\na,NA\n")
    assert run("fit t.csv --target y --alpha 0.1 --not-missing NA -o model.json") == 0
    frame = pd.read_csv("new.csv", keep_default_na=False)
    with pytest.warns(UserWarning, match="the model never saw"):
        found = lm.load("model.json").predict(frame)
    assert_allclose(found, predicted("new.csv")["prediction"])


def test_a_level_called_na_is_no_gap_in_a_frame(folder):
    (folder / "t.csv").write_text("c,x,y\nNA,1,2\na,2,3\nNA,3,7\na,5,1\n")
    assert run("fit t.csv --target y --alpha 0.1 --not-missing NA -o model.json") == 0
    frame = pd.read_csv("t.csv", keep_default_na=False)
    assert_allclose(lm.load("model.json").predict(frame), predicted("t.csv")["prediction"])
