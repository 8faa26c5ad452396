"""The reported gap bounds the true suboptimality, whether or not the fit has converged."""

import warnings

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.exceptions import ConvergenceWarning

from fenchel.linear_model import Lasso, LassoCV, LogisticRegressionCV, Ridge, lasso_path
from reference import MODELS, Problem, data

ROUNDING = 2e-15


def random_problem(model, seed):
    rng = np.random.default_rng(seed)
    rows, columns = [(90, 12), (30, 70), (45, 40)][seed % 3]
    problem = Problem.of(model, rows, columns, seed, alpha=10 ** rng.uniform(-2.5, -0.7))
    problem.fit_intercept = rng.random() < 0.7
    problem.positive = rng.random() < 0.25
    if rng.random() < 0.5:
        problem.weights = rng.exponential(size=rows) * (rng.random(rows) < 0.9)
    if rng.random() < 0.4:
        problem.penalty_weights = np.r_[0, rng.uniform(0.3, 3, columns - 1)]
    return problem, [np.ascontiguousarray, sp.csc_array, np.asfortranarray, sp.csr_array][seed % 4]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("model", MODELS)
def test_gap_bounds_suboptimality(model, seed):
    problem, storage = random_problem(model, seed)
    X, optimum = storage(problem.X), problem.optimum()
    for tol in (1e-2, 1e-6, 1e-10):
        fit = problem.fit(X, tol=tol)
        value = problem.objective_of(fit)
        assert fit.status_ == "converged"
        assert value - optimum <= fit.dual_gap_ + ROUNDING * optimum
        assert 0 <= fit.dual_gap_ <= tol * value * (1 + 1e-9)
        assert value >= optimum * (1 - 1e-11), "the reference is too loose to test the gap"
    for max_iter in (0, 1, 2, 5):
        fit = problem.fit(X, tol=0, max_iter=max_iter)
        assert problem.objective_of(fit) - optimum <= fit.dual_gap_ + ROUNDING * optimum


@pytest.mark.parametrize("model", MODELS)
def test_gap_covers_rounding_to_single_precision(model):
    problem = Problem.of(model)
    single = (problem.X + 20).astype(np.float32)
    problem.X = single.astype(float)
    fit, optimum = problem.fit(single), problem.optimum()
    assert fit.coef_.dtype == np.float32
    assert problem.objective_of(fit) - optimum <= fit.dual_gap_ + ROUNDING * optimum


@pytest.mark.parametrize("solver", ["cd", "newton"])
@pytest.mark.parametrize("model", MODELS)
def test_every_solver_is_certified(model, solver):
    problem = Problem.of(model)
    fit, optimum = problem.fit(solver=solver, tol=1e-9), problem.optimum()
    assert problem.objective_of(fit) - optimum <= fit.dual_gap_ + ROUNDING * optimum
    assert fit.dual_gap_ <= 1.01e-9 * optimum


def test_ridge_reports_the_gap_of_the_summed_objective():
    problem = Problem.of("ridge", alpha=2 / 70)
    fit = Ridge(alpha=2, tol=0, max_iter=0).fit(problem.X, problem.y)
    assert fit.dual_gap_ >= 2 * 70 * (problem.objective_of(fit) - problem.optimum()) > 0


@pytest.mark.parametrize(
    ("limit", "status"), [({"max_iter": 1}, "max_iter"), ({"time_limit": 0}, "time_limit")]
)
def test_a_fit_cut_short_warns_at_the_callers_line(limit, status):
    with pytest.warns(ConvergenceWarning, match="did not converge") as caught:
        fit = Lasso(alpha=1e-3, tol=1e-12, **limit).fit(*data(60, 200))
    assert fit.status_ == status
    assert caught[0].filename == __file__


def test_zero_tolerance_runs_exactly_max_iter_in_silence():
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert Lasso(alpha=1e-3, tol=0, max_iter=3).fit(*data(60, 200)).n_iter_ == 3


def test_paths_and_folds_warn_too():
    X, y = data(60, 200)
    with pytest.warns(ConvergenceWarning, match="of 3 fits") as caught:
        lasso_path(X, y, alphas=3, tol=1e-12, max_iter=1)
    assert caught[0].filename == __file__
    # The final fit is the null model, which needs no iteration: only the folds fall short.
    noise = np.random.default_rng(0).normal(size=60)
    with pytest.warns(ConvergenceWarning, match="5 of 11 fits"):
        fit = LassoCV(alphas=[100, 1e-3], rule="one-standard-error", max_iter=1).fit(X, noise)
    assert (fit.alpha_, fit.status_) == (100, "max_iter")
    with pytest.warns(ConvergenceWarning):
        LogisticRegressionCV(l1_ratios=[1], max_iter=1).fit(X, y > 0)
