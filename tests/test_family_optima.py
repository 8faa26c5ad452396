"""Every family reaches CVXPY's optimum, with a gap that bounds what is left."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose

from families import COLUMNS, FAMILIES, Case, assert_solved

every_family = pytest.mark.parametrize("name", FAMILIES)
# Total variation is no norm, so it has no gap.
CERTIFIED = [name for name in FAMILIES if name != "fused"]
SEPARABLE = [name for name, family in FAMILIES.items() if family.parts is None]


def some_weights(rows=60):
    rng = np.random.default_rng(2)
    return rng.exponential(size=rows) * (rng.random(rows) < 0.9)


@every_family
def test_any_storage(name):
    case = Case.of(name)
    case.X = case.X.astype(np.float32).astype(float)
    optimum = case.optimum()
    for storage in (np.array, np.asfortranarray, sp.csr_array, sp.csc_array, np.float32):
        assert_solved(case, case.fit(storage(case.X)), optimum)


@pytest.mark.parametrize("name", CERTIFIED)
def test_the_gap_bounds_the_excess_at_any_stage(name):
    case = Case.of(name, weights=some_weights(), seed=1)
    optimum = case.optimum()
    for max_iter in (0, 1, 3):
        model = case.fit(tol=0, max_iter=max_iter)
        assert case.objective_of(model) - optimum <= case.gap_of(model) + 1e-13 * optimum
    for tol in (1e-2, 1e-10):
        model = case.fit(tol=tol)
        value = case.objective_of(model)
        assert value - optimum <= case.gap_of(model) + 1e-13 * optimum
        assert 0 <= case.gap_of(model) <= tol * value * (1 + 1e-9)
    assert value >= optimum * (1 - 1e-8), "the reference is too loose to test the gap"


@every_family
def test_standardized_with_weights(name):
    case = Case.of(name, weights=some_weights(), standardize=True)
    case.X = case.X * np.logspace(-1, 1, COLUMNS) + 3
    assert_solved(case, case.fit(sp.csr_array(case.X)))


@every_family
def test_no_intercept(name):
    case = Case.of(name, fit_intercept=False)
    model = case.fit()
    assert not np.any(model.intercept_)
    assert_solved(case, model)


@pytest.mark.parametrize("name", [name for name in FAMILIES if FAMILIES[name].parts != 0])
def test_penalty_weights_free_and_exclude(name):
    parts = FAMILIES[name].parts or COLUMNS
    case = Case.of(name, penalty_weights=np.r_[np.inf, 0, np.linspace(0.5, 2, parts - 2)])
    model = case.fit()
    assert not model.coef_[..., 0].any()
    assert_solved(case, model)


@pytest.mark.parametrize(
    "name",
    ["l1-multinomial", "hinge", "sparse-groups", "poisson", "quantile", "sorted-l1", "fused"],
)
def test_positive_coefficients(name):
    case = Case.of(name, positive=True)
    model = case.fit()
    assert model.coef_.min() >= 0 > Case.of(name).fit().coef_.min()
    assert_solved(case, model)


@pytest.mark.parametrize("name", ["multinomial", "groups", "multi-task", "poisson", "quantile"])
def test_no_penalty(name):
    case = Case.of(name, rows=120, alpha=0.0)
    assert_solved(case, case.fit())


@pytest.mark.parametrize("name", SEPARABLE)
def test_more_columns_than_rows(name):
    case = Case.of(name, rows=18, columns=40, alpha=0.01)
    assert_solved(case, case.fit())


@every_family
def test_ties(name):
    """Rows, columns and values all repeat, so that the minimizer is degenerate or not unique."""
    case = Case.of(name, rows=30)
    case.X, case.y = np.round(np.r_[case.X, case.X]), np.round(np.r_[case.y, case.y])
    case.X[:, 4], case.X[:, 5], case.X[:, 6] = case.X[:, 0], case.X[:, 1], 0
    assert_solved(case, case.fit())


@pytest.mark.parametrize("name", ["poisson", "l1-poisson", "huber", "logistic-groups"])
def test_offsets(name):
    case = Case.of(name, weights=some_weights(), offset=np.linspace(-1, 2, 60))
    assert_solved(case, case.fit())


@every_family
def test_weights_are_counts(name):
    counted = Case.of(name, weights=np.arange(60.0) % 4)
    rows = np.repeat(np.arange(60), np.arange(60) % 4)
    repeated = replace(counted, X=counted.X[rows], y=counted.y[rows], weights=None)
    values = [repeated.objective_of(case.fit(tol=1e-10)) for case in (counted, repeated)]
    assert_allclose(*values, rtol=1e-9)


@every_family
@pytest.mark.parametrize("storage", [np.array, sp.csc_array])
def test_the_intercept_absorbs_a_column_of_timestamps(name, storage):
    case = Case.of(name)
    shift = np.r_[0, 1.6e9, np.zeros(COLUMNS - 2)]
    far = case.X + shift
    case.X = far - shift  # exactly the shifted data, after their rounding
    model = case.fit(storage(far))
    model.intercept_ = model.intercept_ + model.coef_ @ shift.astype(np.longdouble)
    assert_allclose(case.objective_of(model), case.objective_of(case.fit()), rtol=2e-6)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
@pytest.mark.parametrize(
    ("name", "power"),
    [
        *[(name, 2) for name in ("multinomial", "hinge", "crammer-singer", "poisson")],
        *[(name, 1) for name in ("l1-hinge", "groups", "multi-task", "quantile", "sorted-l1")],
    ],
)
def test_the_unit_of_the_features_only_scales_alpha(name, power, unit):
    case = Case.of(name)
    scaled = replace(case, X=case.X * unit, alpha=case.alpha * unit**power)
    assert_allclose(scaled.objective_of(scaled.fit()), case.objective_of(case.fit()), rtol=1e-6)


@pytest.mark.parametrize("name", ["multinomial", "hinge", "multi-task", "poisson", "quantile"])
def test_a_million_empty_columns(name):
    case = Case.of(name)
    model = case.fit(sp.hstack([sp.coo_array(case.X), sp.coo_array((60, 10**6))], format="csr"))
    assert not model.coef_[..., COLUMNS:].any()
    model.coef_ = model.coef_[..., :COLUMNS]
    assert_allclose(case.objective_of(model), case.objective_of(case.fit()), rtol=1e-6)
