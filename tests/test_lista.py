"""`Lista`. Its gradients are checked in Rust."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import fenchel as fc

TIMES = np.arange(30)
DICTIONARIES = {
    "gaussian": lambda rng: rng.standard_normal((20, 45)),
    "signs": lambda rng: rng.choice([-1.0, 1.0], (16, 24)),
    "positive": lambda rng: rng.exponential(size=(25, 30)),
    "echoes": lambda rng: np.tril(0.8 ** np.abs(TIMES[:, None] - TIMES)),
    "uneven": lambda rng: 1e4 * rng.standard_normal((20, 30)) * rng.lognormal(0, 1, 30),
    "tall": lambda rng: rng.standard_normal((40, 15)) + rng.standard_normal((40, 1)),
}


def draw(name, count=900):
    rng = np.random.default_rng(5)
    A = DICTIONARIES[name](rng)
    codes = rng.standard_normal((count, A.shape[1])) * (rng.random((count, A.shape[1])) < 0.12)
    Y = codes @ A.T + 0.02 * A.std() * rng.standard_normal((count, len(A)))
    return A, 0.08 * np.median(np.abs(Y @ A).max(axis=1)), Y


def objective(A, alpha, Y, Z):
    return (np.sum((Z @ A.T - Y) ** 2) / 2 + alpha * np.abs(Z).sum()) / len(Y)


def ista(A, alpha, Y, iterations):
    step, Z = np.linalg.norm(A, 2) ** -2, np.zeros((len(Y), A.shape[1]))
    for _ in range(iterations):
        Z = Z + step * (Y - Z @ A.T) @ A
        Z -= np.clip(Z, -step * alpha, step * alpha)
    return Z


@pytest.fixture(scope="module")
def trained():
    A, alpha, Y = draw("uneven", 300)
    return fc.Lista(A, alpha, 4, max_iter=60).fit(Y), Y


@pytest.mark.parametrize("layers", [3, 8])
@pytest.mark.parametrize("name", DICTIONARIES)
def test_layers_beat_three_times_as_many_iterations(name, layers):
    A, alpha, Y = draw(name)
    fresh = Y[600:]
    codes = fc.Lista(A, alpha, layers).fit(Y[:600]).transform(fresh)
    plain = ista(A, alpha, fresh, 3 * layers)
    assert objective(A, alpha, fresh, codes) < objective(A, alpha, fresh, plain)


def test_many_layers_stay_stable_on_rare_signals():
    A, alpha, Y = draw("gaussian", 2100)
    fresh = Y[600:]
    codes = fc.Lista(A, alpha, 16).fit(Y[:600]).transform(fresh)
    assert objective(A, alpha, fresh, codes) < objective(A, alpha, fresh, ista(A, alpha, fresh, 48))


def test_transform_follows_the_formula_in_its_file(trained, tmp_path):
    model, Y = trained
    model.save(tmp_path / "net.json")
    saved = json.loads((tmp_path / "net.json").read_text())
    norms = np.linalg.norm(model.dictionary, axis=0)
    A, B = model.dictionary / norms, np.reshape(saved["correction"], model.dictionary.shape)
    Z = moved = np.zeros((len(Y), A.shape[1]))
    for layer in saved["layers"]:
        V, level = Z + layer["momentum"] * moved, layer["step"] * layer["threshold"] * model.alpha
        U = V + layer["inertia"] * moved + layer["step"] * (Y - V @ A.T) @ (A + layer["mix"] * B)
        U -= np.clip(U, -level / norms, level / norms)
        Z, moved = U, U - Z
    assert B.any()
    assert_allclose(model.transform(Y), Z / norms, atol=1e-11)


def test_shapes_and_precision(trained):
    model, Y = trained
    codes = model.transform(Y)
    assert_allclose(model.transform(Y[3].tolist()), codes[3], atol=1e-12)
    assert_array_equal(model.transform(np.asfortranarray(Y)), codes)
    assert model.transform(Y[:0]).shape == (0, 30)
    single = model.transform(Y.astype(np.float32))
    assert single.dtype == np.float32
    assert_allclose(single, codes, atol=1e-4)


def test_units_do_not_matter(trained):
    model, Y = trained
    small = fc.Lista(model.dictionary, model.alpha * 2.0**-200, 4, max_iter=60).fit(Y * 2.0**-200)
    assert_allclose(small.transform(Y * 2.0**-200) * 2.0**200, model.transform(Y), atol=1e-12)


def test_threads_change_no_bit():
    rng = np.random.default_rng(0)
    A, Y = rng.standard_normal((50, 130)), rng.standard_normal((500, 50))
    one, three = (fc.Lista(A, 2, 5, max_iter=20, n_jobs=n).fit(Y).transform(Y) for n in (1, 3))
    assert_array_equal(one, three)


def test_it_saves_loads_and_pickles(trained, tmp_path):
    model, Y = trained
    model.save(path := tmp_path / "net.json")
    for copy in (fc.Lista.load(path), pickle.loads(pickle.dumps(model))):
        assert (copy.alpha, copy.layers) == (model.alpha, 4)
        assert_array_equal(copy.transform(Y), model.transform(Y))
    saved = json.loads(path.read_text())
    for change, message in [
        ({"format_version": 2}, "upgrade"),
        ({"format": "other"}, "not a fenchel-lista file"),
        ({"atoms": 7}, "damaged: dictionary"),
        ({"layers": []}, "damaged: layers"),
    ]:
        path.write_text(json.dumps(saved | change))
        with pytest.raises(ValueError, match=message):
            fc.Lista.load(path)
    with pytest.raises(ValueError, match="upgrade"):
        pickle.loads(pickle.dumps(model).replace(b'"format_version": 1', b'"format_version": 2'))
    with pytest.raises(FileNotFoundError):
        fc.Lista.load(tmp_path / "absent.json")
    with pytest.raises(OSError, match="cannot write"):
        model.save(tmp_path)


def test_degenerate_data_and_limits():
    A, alpha, Y = draw("signs", 50)
    A[:, 2] = 0
    assert not fc.Lista(A, alpha, max_iter=9).fit(Y[0]).transform(Y)[:, 2].any()
    assert not fc.Lista(A, 1e300, max_iter=9).fit(Y).transform(Y).any()
    assert fc.Lista(A, 0, max_iter=10**12, time_limit=0.01).fit(Y).n_iter_ < 10**6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda A, Y: fc.Lista(A).transform(Y), "call fit first"),
        (lambda A, Y: fc.Lista(A.T).fit(Y), "atoms must be columns"),
        (lambda A, Y: fc.Lista(A, -1).fit(Y), "alpha"),
        (lambda A, Y: fc.Lista(A, 1, 10**12).fit(Y), "layers: must be from 1 to 1000"),
        (lambda A, Y: fc.Lista(A * np.inf).fit(Y), "dictionary: row 0, column 0"),
        (lambda A, Y: fc.Lista(A).fit(Y * np.nan), "signals: row 0, column 0 is NaN"),
        (lambda A, Y: fc.Lista(A).fit(0 * Y), "signals: must have an entry"),
        (lambda A, Y: fc.Lista(A).fit(Y[:0]), "signals: has no entries"),
    ],
)
def test_refusals(call, message):
    A, _, Y = draw("signs", 5)
    with pytest.raises(ValueError, match=message):
        call(A, Y)


def test_it_is_a_step_of_a_pipeline():
    A, alpha, Y = draw("signs", 200)
    network = fc.Lista(A, alpha, 3, max_iter=5)
    pipeline = clone(make_pipeline(StandardScaler(), network)).set_params(lista__layers=2)
    codes = pipeline.fit_transform(Y, np.arange(len(Y)))
    assert_array_equal(codes, pipeline.fit(Y).transform(Y))
    scaled = StandardScaler().fit_transform(Y)
    assert_array_equal(codes, fc.Lista(A, alpha, 2, max_iter=5).fit(scaled).transform(scaled))
