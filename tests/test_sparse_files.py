"""The command line reads sparse matrices as SciPy writes them."""

import numpy as np
import pytest
import scipy.io
import scipy.sparse as sp
from numpy.testing import assert_allclose

from fenchel import _native, lowrank
from fenchel.linear_model import Ridge

rng = np.random.default_rng(0)
COUNTS = rng.poisson(0.6, (12, 12))
Y = rng.normal(size=12)


@pytest.mark.parametrize(
    ("name", "X", "options"),
    [
        ("x.npz", sp.csr_array(COUNTS / 3), {}),
        ("x.npz", sp.csc_matrix(COUNTS, dtype=np.float32), {"compressed": False}),
        ("x.npz", sp.coo_array(COUNTS), {}),
        ("x.npz", sp.csr_array(COUNTS > 0), {}),
        ("x.mtx", sp.csc_array(COUNTS / 3), {"comment": "two\nlines"}),
        ("x.mtx", sp.coo_array(COUNTS + COUNTS.T), {"symmetry": "symmetric"}),
        ("x.mtx", sp.coo_array(COUNTS > 0, dtype=int), {"field": "pattern"}),
        ("x.mtx", COUNTS[:, :5] / 3, {}),
        ("x.mtx", COUNTS - COUNTS.T, {"symmetry": "skew-symmetric"}),
    ],
)
def test_a_file_fits_and_predicts_as_its_matrix_does(name, X, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (sp.save_npz if name == "x.npz" else scipy.io.mmwrite)(name, X, **options)
    np.save("y.npy", Y)
    fit = f"fit {name} --target y.npy --model ridge --alpha 0.5 --no-standardize --tol 1e-13"
    for line in [f"{fit} -o model.json", f"predict model.json {name} -o out.csv"]:
        assert _native.command_line(["fenchel", *line.split()], "") == 0
    dense = sp.csr_array(X).toarray().astype(float)
    expected = Ridge(6, tol=1e-13).fit(dense, Y).predict(dense)
    assert_allclose(np.loadtxt("out.csv", skiprows=1), expected, atol=1e-6)


def test_ratings_may_be_an_array_with_holes(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    holes = np.where(COUNTS > 0, np.nan, np.add.outer(Y, Y) ** 2)
    np.save("holes.npy", np.asfortranarray(holes))
    np.save("whole.npy", COUNTS)
    line = "fenchel complete {}.npy --method nuclear --alpha 1 -o model.json"
    assert _native.command_line(line.format("holes").split(), "") == 0
    positions = np.arange(12)
    found = lowrank.load("model.json").predict(positions[:, None], positions)
    expected = lowrank.complete(holes, alpha=1, method="nuclear").x
    assert_allclose(found, expected, atol=1e-2)
    assert _native.command_line(line.format("whole").split(), "") == 1
    assert "no hole" in capfd.readouterr().err
