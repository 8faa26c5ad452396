"""The wider family of models under the stochastic solvers."""

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose
from sklearn import linear_model as sklearn_models

from families import Case, assert_solved, targets
from fenchel.linear_model import LogisticRegression, Ridge

WEIGHTS = np.random.default_rng(1).uniform(0.2, 3, 60)


@pytest.mark.parametrize("solver", ["sag", "saga", "svrg", "miso"])
@pytest.mark.parametrize("name", ["multinomial", "squared-hinge", "multi-task-net", "poisson"])
def test_variance_reduction_reaches_the_optimum(name, solver):
    case = Case.of(name, weights=WEIGHTS, standardize=True)
    optimum = case.optimum()
    for storage in (np.array, sp.csr_array):
        model = case.fit(storage(case.X), solver=solver)
        assert model.solver_ == solver
        assert_solved(case, model, optimum)


@pytest.mark.parametrize(
    ("kind", "estimator", "parameters"),
    [
        ("two classes", LogisticRegression, {"solver": "saga", "l1_ratio": 1}),
        ("classes", LogisticRegression, {"solver": "saga", "l1_ratio": 0.5}),
        ("classes", LogisticRegression, {"solver": "sag"}),
        ("tasks", Ridge, {"solver": "sag"}),
    ],
)
def test_a_script_that_converges_under_scikit_learn_does_here(kind, estimator, parameters):
    X, y = targets(kind)
    parameters = {**parameters, "max_iter": 1000, "random_state": 0}
    peer = getattr(sklearn_models, estimator.__name__)(**parameters).fit(X, y)
    assert_allclose(estimator(**parameters).fit(X, y).coef_, peer.coef_, atol=0.02)


def test_a_solver_that_does_not_fit_the_model_is_refused():
    with pytest.raises(ValueError, match="solver"):
        Case.of("groups").fit(solver="hogwild")
