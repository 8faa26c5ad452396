"""Each option solves the problem, takes effect, and means what the papers mean by it."""

import numpy as np
import pytest
from scipy.sparse.linalg import LinearOperator

import fenchel as fc
from judge import assert_solved, excess, iterate, minimize, problem, solve

LASSO = problem("lasso")
A, b, WEIGHT = (LASSO.data[name] for name in ("A", "b", "weight"))
L = np.linalg.norm(A, 2) ** 2
MAJORANT = np.abs(A).T @ np.abs(A).sum(axis=1)

# A problem, a method, the options to compare with, and those to add.
OPTIONS = [
    ("lasso", "ista", {}, {"step": 1.9 / L}),
    ("lasso", "ista", {"step": 1 / L}, {"step": 1, "metric": MAJORANT}),
    ("lasso_with_scaled_columns", "fista", {"metric": "none"}, {"metric": "majorant"}),
    ("lasso", "fista", {"step": 1 / L}, {"momentum": "chambolle-dossal"}),
    *(
        ("lasso", "fista", {"step": 1 / L, "restart": "none"}, {"restart": rule})
        for rule in ("function", "gradient", "guaranteed", 20)
    ),
    ("ridge", "nesterov", {"restart": "none"}, {"restart": "gradient"}),
    ("elastic_net", "v-fista", {}, {"strong_convexity": 0.02}),
    ("elastic_net", "v-fista", {}, {"metric": "majorant"}),
    ("hyperbolic_smoothing", "lbfgs", {"memory": 2}, {"memory": 20}),
    ("hyperbolic_smoothing", "3mg", {"memory": 1}, {"memory": 4}),
    ("hyperbolic_smoothing", "half-quadratic", {"form": "multiplicative"}, {"form": "additive"}),
    ("lasso", "douglas-rachford", {"step": 1}, {"relaxation": 1.6}),
    ("lasso", "douglas-rachford", {"step": 1}, {"acceleration": True}),
    ("fused_lasso", "davis-yin", {"step": 0.1}, {"relaxation": 0.7}),
    ("fused_lasso", "ppxa", {"step": 1}, {"weights": [0.5, 0.2, 0.3]}),
    ("fused_lasso", "ppxa", {"step": 1}, {"relaxation": 1.6}),
    ("trend_filtering", "admm", {"rho": 10}, {"rho": 30}),
    ("trend_filtering", "admm", {"rho": 30}, {"relaxation": 1.6}),
    ("image_denoising", "chambolle-pock", {"primal_step": 0.05}, {"dual_step": 1}),
    ("image_denoising", "chambolle-pock", {"primal_step": 0.3}, {"strong_convexity": 0.5}),
    ("image_denoising", "condat-vu", {"primal_step": 0.3}, {"strong_convexity": 0.5}),
    ("deviations_with_scaled_rows", "chambolle-pock", {"metric": False}, {"metric": True}),
    ("boxed_linear_program", "chambolle-pock", {"restart": "none"}, {"restart": "adaptive"}),
    ("several_constraints", "condat-vu", {}, {"block_probability": 0.6}),
    ("inequality_regression", "condat-vu", {"primal_step": 0.1}, {"dual_step": 0.5}),
]


@pytest.mark.parametrize(
    ("name", "method", "base", "change"),
    OPTIONS,
    ids=[f"{method}-{'-'.join(change)}" for _, method, _, change in OPTIONS],
)
def test_option_takes_effect_and_still_solves(name, method, base, change):
    assert_solved(name, solve(name, method, options=base | change))
    F = problem(name).objective()
    before, after = (
        iterate(F, method, 300, **options).trace.fun for options in (base, base | change)
    )
    assert not np.array_equal(before, after)


def shrink(v, step):
    return np.sign(v) * np.maximum(np.abs(v) - step * WEIGHT, 0)


def fit(v, step):
    return np.linalg.solve(np.eye(len(v)) + step * A.T @ A, v + step * A.T @ b)


def slope(x):
    return A.T @ (A @ x - b)


def assert_iterate(x, objective, method, **options):
    np.testing.assert_allclose(iterate(objective, method, 15, **options).x, x, rtol=0, atol=1e-10)


@pytest.mark.parametrize("metric", [MAJORANT, "majorant"], ids=["given", "default"])
def test_variable_metric(metric):
    x = np.zeros(80)
    for _ in range(15):
        x = shrink(x - slope(x) / MAJORANT, 1 / MAJORANT)
    assert_iterate(x, LASSO.objective(), "ista", step=1, metric=metric)


def test_projected_gradient():
    x = np.zeros(80)
    for _ in range(15):
        x = np.clip(x - slope(x) / L, -0.05, 0.05)
    assert_iterate(x, fc.LeastSquares(A, b) + fc.Box(-0.05, 0.05), "gd", step=1 / L)


def test_proximal_point():
    x = np.zeros(80)
    for _ in range(15):
        x = fit(x, 0.3)
    assert_iterate(x, fc.LeastSquares(A, b), "proximal-point", step=0.3)


def test_ppxa_with_weights_and_relaxation():
    weights, x, y = np.array([0.7, 0.3]), np.zeros(80), np.zeros((2, 80))
    for _ in range(15):
        p = np.array([fit(y[0], 2 / 0.7), shrink(y[1], 2 / 0.3)])
        y += 1.5 * (2 * weights @ p - x - p)
        x += 1.5 * (weights @ p - x)
    assert_iterate(x, LASSO.objective(), "ppxa", step=2, weights=weights, relaxation=1.5)


def test_condat_vu():
    """Dual step first, as in Chambolle and Pock's method."""
    case = problem("inequality_regression")
    A, b, C, d = (case.data[name] for name in "AbCd")
    x, ahead, y = np.zeros((3, 30))
    for _ in range(15):
        y = np.maximum(y + 0.5 * (C @ ahead - d), 0)
        move = -0.1 * (A.T @ (A @ x - b) + C.T @ y)
        x, ahead = x + move, x + 2 * move
    assert_iterate(x, case.objective(), "condat-vu", primal_step=0.1, dual_step=0.5)


@pytest.mark.parametrize("method", ["ista", "fista", "davis-yin", "condat-vu"])
@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_an_unknown_lipschitz_constant_is_found(method, scale):
    f = fc.Function(
        value=lambda x: scale * np.sum((A @ x - b) ** 2) / 2,
        gradient=lambda x: scale * slope(x),
        convex=True,
    )
    result = minimize(f + scale * WEIGHT * fc.L1(), np.zeros(80), method=method)
    assert result.status == "converged"
    assert excess("lasso", result.x) <= 1e-6


@pytest.mark.parametrize(
    ("name", "method", "options"),
    [
        ("lasso", "ista", {"step": 2.5 / L}),
        ("lasso", "fista", {"step": 2.5 / L}),
        ("image_denoising", "chambolle-pock", {"primal_step": 1, "dual_step": 1}),
        ("inequality_regression", "condat-vu", {"primal_step": 1, "dual_step": 1}),
    ],
)
def test_a_step_known_to_diverge_is_refused(name, method, options):
    with pytest.raises(ValueError, match="step"):
        solve(name, method, options=options)


@pytest.mark.parametrize("method", ["gd", "davis-yin", "condat-vu"])
def test_a_step_is_judged_sharply_near_its_limit_and_cheaply_far_from_it(method):
    curvatures, products = np.linspace(0, 1, 5000), []

    def multiply(x):
        products.append(None)
        return np.sqrt(curvatures) * x

    operator = LinearOperator((5000, 5000), multiply, multiply, dtype=float)
    F, option = fc.SquaredL2(1) @ operator, "primal_step" if method == "condat-vu" else "step"
    steps = {"dual_step": 1} if method == "condat-vu" else {}
    iterate(F, method, 1, **steps | {option: 1})
    assert len(products) < 100
    iterate(F, method, 1, **steps | {option: 1.99})
    with pytest.raises(ValueError, match="diverges"):
        iterate(F, method, 1, **steps | {option: 2.01})


def test_random_blocks_follow_the_seed():
    settings = {"options": {"block_probability": 0.5}, "tol": 0, "max_iter": 30}
    first, again, other = (
        solve("several_constraints", "condat-vu", seed=seed, **settings).x for seed in (1, 1, 2)
    )
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("method", ["davis-yin", "condat-vu"])
def test_a_tuned_step_leaves_room_for_the_callers_relaxation(method):
    objective = fc.LeastSquares(A, b) + WEIGHT * fc.L1() + fc.L2Ball(1e3)
    result = fc.minimize(
        objective, method=method, options={"relaxation": 1.9, "acceleration": False}
    )
    assert result.success
    assert result.fun == pytest.approx(fc.minimize(objective).fun, rel=2e-6)


def test_options_that_cannot_take_effect_are_refused():
    fit = fc.LeastSquares(A, b)
    with pytest.raises(ValueError, match="acceleration, which is off"):
        fc.minimize(fit + fc.L1(), method="admm", options={"acceleration": False, "memory": 3})
    with pytest.raises(ValueError, match="needs values"):
        fc.minimize(
            fit + fc.Function(prox=lambda v, step: v),
            method="fista",
            options={"restart": "function"},
        )
    with pytest.raises(ValueError, match="true or false"):
        fc.admm(fit, fc.L1(), options={"metric": np.ones(A.shape[1])})


def test_em_gives_spare_mass_to_an_entry_that_no_count_needs():
    # x₁ − ln x₁ + 9x₁ on the simplex is least at x₁ = 0.1, and x₂ is seen by no count.
    objective = fc.Poisson([1.0]) @ np.array([[1.0, 0.0]]) + fc.Linear([9.0, 0.0]) + fc.Simplex()
    assert fc.minimize(objective, method="em").x == pytest.approx([0.1, 0.9])
