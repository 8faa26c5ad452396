"""NMF behaves as scikit-learn's tools expect, and refuses what it cannot use."""

import inspect
import pickle
import signal

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import estimator_checks

from fenchel.lowrank import NMF, non_negative_factorization
from nmf_reference import objective, parts, start


@pytest.mark.parametrize("model", [NMF(), NMF(beta_loss=1, solver="mu")], ids=repr)
def test_scikit_learns_checks(model):
    model.set_params(tol=1e-10)  # they compare to seven digits
    estimator_checks.check_estimator(model, on_skip=None)
    estimator_checks.check_dataframe_column_names_consistency("NMF", model)
    estimator_checks.check_transformer_get_feature_names_out("NMF", model)
    estimator_checks.check_set_output_transform("NMF", model)


def test_scikit_learns_parameters_and_attributes():
    theirs = decomposition.NMF(4, max_iter=1000).fit(parts())
    mine = NMF(**theirs.get_params()).fit(parts())
    assert {name for name in vars(theirs) if name[0] != "_"} <= set(vars(mine))
    assert not any("gap" in name for name in vars(mine))
    signature = inspect.signature(decomposition.non_negative_factorization).parameters
    defaults = {name: it.default for name, it in signature.items() if name != "X"}
    W, H, iterations = non_negative_factorization(parts(), **defaults | {"n_components": 4})
    assert_array_equal(H, mine.components_)
    assert (W.shape, iterations) == ((40, 4), mine.n_iter_)


def test_the_function_holds_h_fixed():
    model = NMF(4).fit(parts())
    W, H, _ = non_negative_factorization(parts(seed=1), H=model.components_, update_H=False)
    assert_array_equal(W, model.transform(parts(seed=1)))
    assert_array_equal(H, model.components_)


def test_weights_of_the_wrong_width_are_refused():
    with pytest.raises(ValueError, match=r"X: must have 4 columns.*\(2, 5\)"):
        NMF(4).fit(parts()).inverse_transform(np.ones((2, 5)))


def test_frames_and_pickles():
    frame = pd.DataFrame(parts(columns=3, holes=0.05), columns=[*"abc"]).astype("Float64")
    model = NMF(2, alpha_W=0.01).set_output(transform="pandas")
    assert list(model.fit_transform(frame).columns) == ["nmf0", "nmf1"]
    assert_array_equal(pickle.loads(pickle.dumps(model)).transform(frame), model.transform(frame))
    with pytest.raises(ValueError, match="same order"):
        model.transform(frame[[*"bac"]])


@pytest.mark.parametrize("kind", [np.asarray, sp.csr_array])
def test_single_precision_is_kept(kind):
    X = parts().astype(np.float32)
    model = NMF(4)
    W = model.fit_transform(kind(X))
    assert W.dtype == model.components_.dtype == model.transform(kind(X)).dtype == np.float32
    assert model.objective_ == pytest.approx(objective(X, W, model.components_, 2), rel=1e-4)


@pytest.mark.parametrize("init", ["random", "nndsvd", "nndsvda", "nndsvdar"])
def test_each_start_leads_to_the_same_fit(init):
    X = parts()
    assert NMF(4, init=init).fit(X).objective_ == pytest.approx(NMF(4).fit(X).objective_, rel=1e-3)
    first = [NMF(4, init=init, tol=0, max_iter=0, random_state=seed).fit(X) for seed in (0, 0, 1)]
    assert (first[0].components_ == 0).any() == (init == "nndsvd")
    assert first[0].objective_ == first[1].objective_ != first[2].objective_


def test_the_number_of_components():
    X = parts(8, 5)
    W, H = start(X, 2)
    assert NMF().fit(X).n_components_ == NMF(None).fit(X).n_components_ == 5
    assert NMF(7).fit(X).components_.shape == (7, 5)
    assert NMF(init="custom").fit(X, W=W, H=H).n_components_ == 2
    assert_array_equal(W, start(X, 2)[0])
    with pytest.warns(RuntimeWarning, match="ignored"):
        NMF(2).fit(X, W=W, H=H)


@pytest.mark.parametrize("beta", [2, 1])
@pytest.mark.parametrize("limit", [{"max_iter": 2}, {"time_limit": 0}])
def test_a_limit_warns_and_keeps_the_best_point(beta, limit):
    X, model = parts(), NMF(4, beta_loss=beta, **limit)
    with pytest.warns(ConvergenceWarning, match="limit, at a residual of") as caught:
        W = model.fit_transform(X)
    assert caught[0].filename == __file__
    assert (model.status_, model.n_iter_) == next(iter(limit.items()))
    assert model.residual_ > model.tol
    assert model.objective_ == pytest.approx(objective(X, W, model.components_, beta))


def test_a_tolerance_below_rounding_stalls():
    with pytest.warns(ConvergenceWarning, match="stalled"):
        assert NMF(4, tol=1e-30).fit(parts()).residual_ < 1e-12


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")
@pytest.mark.parametrize("settings", [{"n_jobs": 1}, {"beta_loss": 1}])
def test_an_interrupt_ends_the_fit(settings):
    model = NMF(10, tol=0, max_iter=10**9, time_limit=20, **settings)
    X, handler = parts(400, 300), signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.1)
    try:
        with pytest.raises(KeyboardInterrupt):
            model.fit(X)
    finally:
        signal.signal(signal.SIGALRM, handler)
    with pytest.raises(NotFittedError):
        model.transform(X)


def test_verbose_draws_progress(capsys):
    model = NMF(4, verbose=1).fit(parts(600, 300))
    assert f"iteration {model.n_iter_}, objective" in capsys.readouterr().err


@pytest.mark.parametrize("kind", [np.asarray, np.asfortranarray, sp.csr_array, sp.csc_array])
@pytest.mark.parametrize(
    ("value", "complaint"), [(-0.5, "Negative.*-0.5"), (np.inf, "finite.*inf"), (-np.inf, "-inf")]
)
def test_a_bad_entry_is_named(kind, value, complaint):
    X, model = parts(zeros=0.3), NMF(2).fit(parts())
    before, X[17, 5] = model.components_, value
    for use in (model.fit, model.transform):
        with pytest.raises(ValueError, match=f"X: .*{complaint} at row 17, column 5"):
            use(kind(X))
    assert_allclose(model.components_, before)


@pytest.mark.parametrize(
    ("X", "settings", "complaint"),
    [
        (np.zeros((0, 3)), {}, "X: .*0 sample"),
        (sp.csr_array((3, 0)), {}, "X: has no entries"),
        (np.full((2, 2), np.nan), {}, "X: has no observed entry"),
        (sp.csr_array([[1, np.nan]]), {}, "NaN at row 0, column 1.*dense"),
        (sp.csr_array([[1, 0], [1, 1]]), {"beta_loss": 0}, "0.0 at row 0, column 1.*beta_loss"),
        (np.full((2, 2), 1e308), {}, "X: .*rescale"),
        (sp.eye_array(10**5), {}, "n_components: must be from 1 to"),
        (np.eye(3), {"n_components": 0}, "n_components: "),
        (np.eye(3), {"n_components": 4, "init": "nndsvd"}, "init: .*at most 3"),
        (np.eye(3), {"init": "svd"}, "init: must be one of"),
        (np.eye(3), {"init": "custom"}, "H: must be given"),
        (np.eye(3), {"solver": "als"}, "solver: must be one of"),
        (np.eye(3), {"beta_loss": "kl"}, "beta_loss: must be one of"),
        (np.eye(3), {"ridge": -1}, "ridge: must be finite and at least 0"),
        (np.eye(3), {"beta_loss": np.nan}, "beta_loss: must be from"),
        (np.eye(3), {"alpha_W": -1}, "alpha_W: "),
        (np.eye(3), {"alpha_H": np.inf}, "alpha_H: "),
        (np.eye(3), {"l1_ratio": 2}, "l1_ratio: "),
        (np.eye(3), {"tol": -1}, "tol: "),
    ],
)
def test_refusals(X, settings, complaint):
    with pytest.raises(ValueError, match=complaint):
        NMF(**settings).fit(X)


@pytest.mark.parametrize(
    ("W", "H", "complaint"),
    [
        (np.ones((3, 3)), np.ones((2, 3)), r"W: must have the shape \(3, 2\)"),
        (np.ones((3, 2)), np.zeros((2, 3)), "H: is full of zeros"),
        (np.ones((3, 2)), [[1, 1, 1], [1, 1, -1]], "H: .*-1.0 at row 1, column 2"),
        (np.full((3, 2), np.nan), np.ones((2, 3)), "W: .*NaN at row 0, column 0"),
    ],
)
def test_a_bad_start_is_named(W, H, complaint):
    with pytest.raises(ValueError, match=complaint):
        NMF(2, init="custom").fit(np.eye(3), W=W, H=H)
