"""Convergence curves."""

import sys

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal

import fenchel as fc

F = fc.LeastSquares(np.random.default_rng(0).normal(size=(20, 30)), np.ones(20)) + fc.L1()


@pytest.fixture
def results():
    return [
        fc.minimize(F, method=name, tol=0, max_iter=20, trace=True) for name in ("ista", "fista")
    ]


@pytest.fixture
def ax():
    return Figure().subplots()


def legend(ax):
    return [label.get_text() for label in ax.get_legend().get_texts()]


def test_gaps_are_the_default(results, ax):
    assert fc.plot(*results, ax=ax) is ax
    assert (legend(ax), ax.get_ylabel(), ax.get_yscale()) == (
        ["ista", "fista"],
        "duality gap",
        "log",
    )
    assert_array_equal(ax.lines[1].get_ydata(), results[1].trace.gap)


def test_suboptimality_against_slopes(results, ax):
    best = fc.minimize(F, tol=1e-12)
    fc.plot(*results, optimum=best, slopes=(-1, -2), ax=ax)
    assert_array_equal(ax.lines[0].get_ydata(), results[0].trace.fun[1:] - best.fun)
    across, up = np.log(ax.lines[3].get_data())
    assert_allclose(np.diff(up) / np.diff(across), -2)
    assert ax.get_xscale() == "log"


def test_labels_stay_text(results, ax):
    labels = [r"$\nonsense{$", "_mine"]
    fc.plot(*results, labels=labels, x="time", ax=ax).figure.draw_without_rendering()
    assert legend(ax) == labels


def test_refusals(results, monkeypatch):
    with pytest.raises(ValueError, match="entry 1 has no trace"):
        fc.plot(results[0], fc.minimize(F))
    with pytest.raises(ValueError, match="labels: has 1 entries for 2"):
        fc.plot(*results, labels=["one"])
    with pytest.raises(ValueError, match="metric: must be one of"):
        fc.plot(*results, metric="error")
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    with pytest.raises(ModuleNotFoundError, match=r"fenchel\[plot\]"):
        fc.plot(*results)


def test_a_blank_label_stays_blank(results, ax):
    assert legend(fc.plot(*results, labels=["", "b"], ax=ax)) == ["", "b"]
