"""Plans agree with cvxpy, and their statuses and gaps are true."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest

import fenchel as fc
from fenchel.control import MPC
from programs import FEATURES, Program, assert_usable, random_program, random_references

INF = np.inf


def cart(horizon, **settings):
    """Position and speed, with limits on the speed and the force."""
    A, B = np.array([[1, 0.1], [0, 1]]), np.array([[0.005], [0.1]])
    speed, force = np.array([INF, 1]), np.ones(1)
    settings = {"x_bounds": (-speed, speed), "u_bounds": (-force, force)} | settings
    return Program(A, B, np.eye(2), 0.1 * np.eye(1), horizon, settings)


def assert_optimal(program, mpc, plan, x, u_prev=0.0, **references):
    assert_usable(program, plan, u_prev)
    exact = program.solve(x, u_prev, **references)
    assert plan.softened == (exact is None)
    assert plan.status == ("infeasible" if plan.softened else "converged")
    assert plan.success != plan.softened
    assert (plan.infeasibility > 1e-5) == plan.softened
    terms = references | ({"soft_weights": mpc.soft_weights} if plan.softened else {})
    fun, inputs = exact or program.solve(x, u_prev, **terms)
    assert plan.fun == pytest.approx(program.cost(plan, **terms), rel=1e-9)
    # Under heavy penalties Clarabel stops a little above the optimum.
    assert fun * (1 - (1e-5 if plan.softened else 1e-7)) <= plan.fun <= fun * (1 + 1e-7)
    np.testing.assert_allclose(plan.u, inputs[0], atol=1e-4)
    A, B = program.stages()
    moved = A @ np.vstack([x, plan.x[:-1]])[..., None] + B @ plan.inputs[..., None]
    np.testing.assert_allclose(plan.x, moved[..., 0], atol=1e-7)


@pytest.mark.parametrize("chosen", list(product([0, 1], repeat=len(FEATURES))), ids=str)
def test_every_combination_of_features_agrees_with_cvxpy(chosen):
    rng = np.random.default_rng(chosen)
    features = [name for name, is_on in zip(FEATURES, chosen, strict=True) if is_on]
    n, m, horizon = rng.integers(1, [9, 4, 16])
    program = random_program(rng, features, n, m, horizon)
    mpc, x, u, references = program.controller(), 1.5 * rng.standard_normal(n), 0.0, {}
    for k in range(4):
        if "references" in features and k != 3:  # the last step keeps the one before
            references = random_references(rng, program)
        plan = mpc.step(x, **(references if k != 3 else {}))
        if k in (0, 3):
            assert_optimal(program, mpc, plan, x, u, **references)
        x, u = plan.x[0] + 0.2 * rng.standard_normal(n), plan.u


@pytest.mark.parametrize("seed", range(30))
def test_units_change_nothing(seed):
    rng = np.random.default_rng(seed)
    program = random_program(rng, FEATURES[: 2 + seed % 5], 6, 2, 20, growth=1.1)
    x_unit, u_unit, cost_unit = (10 ** rng.uniform(-8, 8, size) for size in (6, 2, 1))
    plain, scaled = program.controller(), program.in_units(x_unit, u_unit, cost_unit).controller()
    x = rng.standard_normal(6)
    for _ in range(5):
        plan, other = plain.step(x), scaled.step(x_unit * x)
        assert other.status == plan.status
        assert other.fun / cost_unit == pytest.approx(plan.fun, rel=1e-6)
        assert other.infeasibility == pytest.approx(plan.infeasibility, rel=1e-3, abs=1e-6)
        np.testing.assert_allclose(other.u / u_unit, plan.u, atol=1e-5)
        x = plan.x[0] + 0.3 * rng.standard_normal(6)


@pytest.mark.parametrize("seed", range(6))
def test_the_multipliers_meet_the_optimality_conditions(seed):
    rng = np.random.default_rng(seed)
    program = random_program(rng, FEATURES[:3], 4, 2, 12, growth=0.9)
    plan = program.controller().step(1.5 * rng.standard_normal(4))
    on_states, on_inputs, on_changes = plan.dual
    assert on_changes.any()
    slopes = plan.inputs @ program.R + on_inputs - np.diff(on_changes, axis=0, append=0)
    costate = np.zeros(4)
    for k in reversed(range(12)):
        cost = program.terminal() if k == 11 else program.Q
        costate = program.A.T @ costate + cost @ plan.x[k] + on_states[k]
        np.testing.assert_allclose(slopes[k], -costate @ program.B, atol=1e-8 * (1 + plan.fun))


@pytest.mark.parametrize("speed", [0.0, 1.5])
def test_the_interior_point_method_takes_over_where_many_bounds_hold(speed):
    program = cart(450, du_bounds=(np.array([-0.5]), np.array([0.5])), terminal=np.eye(2))
    mpc, x, x_ref = program.controller(), np.array([0, speed]), np.array([50, 0])
    plan = mpc.step(x, x_ref=x_ref)
    assert plan.method == "interior-point"
    assert_optimal(program, mpc, plan, x, x_ref=x_ref)


def test_a_long_horizon_on_an_unstable_plant():
    """The open loop grows by 10⁷⁰ over the horizon."""
    program = random_program(np.random.default_rng(3), FEATURES[:2], 4, 2, 400, growth=1.5)
    mpc, x = program.controller(tol=1e-9), np.array([0.5, -0.5, 0.5, 0.5])
    plan = mpc.step(x)
    assert plan.success
    assert plan.dual[1].any()
    assert_optimal(program, mpc, plan, x)


def test_the_loop_leaves_an_infeasible_start_and_is_hard_again():
    program = cart(20)
    mpc, x, statuses = program.controller(), np.array([-50, 1.55]), []
    for _ in range(30):
        plan = mpc.step(x)
        statuses.append(plan.status)
        x = program.A @ x + program.B @ plan.u
    assert statuses == ["infeasible"] * 5 + ["converged"] * 25
    assert x[1] == pytest.approx(1)


def test_soft_weights_apply_only_to_infeasible_steps():
    program = cart(20, soft_weights=0.5)
    mpc = program.controller()
    for x in ([-50, 1.05], [-50, 1.5]):
        mpc.reset()
        assert_optimal(program, mpc, plan := mpc.step(x), np.array(x))
    assert plan.u[0] == pytest.approx(1)  # so cheap a violation is worth more speed


@pytest.mark.parametrize(
    ("beyond", "status"), [(0, "converged"), (1e-5, "converged"), (1e-3, "infeasible")]
)
@pytest.mark.parametrize("u_bounds", [None, (-1, 1)])
def test_a_bound_that_no_input_can_mend_is_judged_by_the_tolerance(beyond, status, u_bounds):
    A, B = np.diag([1, 0.9]), [0, 1]
    mpc = MPC(A, B, 1, 1, 600, terminal=1, x_bounds=(-1, 1), u_bounds=u_bounds)
    plan = mpc.step([1 + beyond, 0.5])
    assert plan.status == status
    assert plan.infeasibility == pytest.approx(beyond, abs=1e-12)
    assert plan.u == pytest.approx(MPC(0.9, 1, 1, 1, 1).step(0.5).u)


@pytest.mark.parametrize(
    "settings",
    [
        {"u_bounds": (np.array([0.3]), np.array([0.3]))},
        {"u_bounds": (np.zeros(1), np.array([INF]))},
        {"du_bounds": (np.zeros(1), np.zeros(1))},
        {"x_bounds": (np.array([-INF, 0.05]), np.array([INF, 0.05]))},
        {"x_bounds": (np.array([1.99, -INF]), np.full(2, INF))},
    ],
    ids=["fixed input", "pinned at zero", "frozen input", "fixed speed", "wall"],
)
def test_degenerate_bounds(settings):
    program = cart(15, **settings)
    mpc, x = program.controller(), np.array([2.0, 0])
    assert_optimal(program, mpc, mpc.step(x), x)


def test_an_unbounded_input_cannot_meet_contradicting_bounds():
    program = replace(cart(10), settings={"x_bounds": (np.array([1, -INF]), np.array([INF, 1]))})
    mpc, x = program.controller(), np.zeros(2)
    assert_optimal(program, mpc, plan := mpc.step(x), x)
    assert plan.softened


@pytest.mark.parametrize("size", [0, 1e-320, 1e-300, 1e-160, 1e-20, 1e20, 1e140])
def test_states_of_any_size(size):
    mpc = replace(cart(100), settings={"u_bounds": (-1e200, 1e200)}).controller()
    expected = size * mpc.step([1, 1]).u
    plan = mpc.step([size, size])
    assert plan.success
    np.testing.assert_allclose(plan.u, expected, rtol=1e-12, atol=1e-305)


def test_a_plant_at_its_reference_stays_there():
    plan = cart(30).controller(tol=1e-9).step([1e3, 0], x_ref=[1e3, 0])
    assert plan.success
    assert abs(plan.u[0]) < 1e-9


@pytest.mark.parametrize("x", [[1e300, -1e300], [1e308, 1e308]])
def test_an_overflowing_step_still_gives_an_input(x):
    program = cart(10)
    mpc = program.controller()
    with pytest.warns(fc.ConvergenceWarning, match="diverged"):
        assert_usable(program, mpc.step(x), 0.0)
    assert mpc.step([3, 0]).success


@pytest.mark.parametrize(
    "limit", [{"max_iter": k} for k in range(4)] + [{"time_limit": 0}], ids=str
)
def test_a_step_cut_short_has_a_usable_input_and_a_true_gap(limit):
    rng = np.random.default_rng(0)
    program = random_program(rng, ["u_bounds", "du_bounds"], 6, 3, 30, growth=0.95)
    x = 10 * rng.standard_normal(6)
    with pytest.warns(fc.ConvergenceWarning) as caught:
        plan = program.controller(**limit).step(x)
    assert caught[0].filename == __file__
    assert [plan.status, plan.nit] == [*limit, limit.get("max_iter", 0)]
    assert_usable(program, plan, 0.0)
    assert plan.infeasibility < 1e-12
    assert 0 < plan.fun - program.controller().step(x).fun <= plan.gap


def test_no_tolerance_runs_the_iterations_given():
    plan = cart(20).controller(tol=0, max_iter=40).step([-50, 0.5])
    assert (plan.status, plan.nit) == ("max_iter", 40)
    assert plan.u[0] == pytest.approx(1)


def test_a_tolerance_beyond_rounding_stalls_on_the_best_plan():
    with pytest.warns(fc.ConvergenceWarning, match="stalled"):
        plan = cart(20).controller(tol=1e-30).step([-50, 0.5])
    assert not plan.softened
    assert plan.gap < 1e-10 * plan.fun


def test_the_shifted_warm_start_needs_no_iteration_on_the_predicted_path():
    mpc = cart(100).controller()
    plan = mpc.step([-4, 0])
    assert plan.nit > 3
    for _ in range(10):
        plan = mpc.step(plan.x[0])
        assert (plan.nit, plan.success) == (0, True)


def test_update_gives_the_controller_of_the_new_model():
    rng = np.random.default_rng(0)
    program = random_program(rng, FEATURES[:3], 4, 2, 10)
    mpc, x, references = program.controller(), np.ones(4), random_references(rng, program)
    u = mpc.step(x, **references).u
    other = random_program(rng, ["varying"], 4, 2, 10)
    for changes in ({"A": other.A}, {"B": other.B}, {"A": program.A, "B": program.B}):
        mpc.update(**changes)
        program = replace(program, **changes)
        assert_optimal(program, mpc, plan := mpc.step(x), x, u, **references)
        np.testing.assert_array_equal(mpc.soft_weights, program.controller().soft_weights)
        u = plan.u


def test_the_last_input_can_be_given_and_forgotten():
    mpc = MPC(1, 1, 1, 1, 5, u_bounds=(-3, -1), du_bounds=(-0.25, 0.25))
    assert [mpc.step(100).u[0] for _ in range(2)] == pytest.approx([-1.25, -1.5])
    assert mpc.step(100, u_prev=-2).u == pytest.approx(-2.25)
    mpc.reset()
    assert mpc.step(100).u == pytest.approx(-1.25)


@pytest.mark.parametrize("seed", range(8))
def test_a_loop_along_the_edge_of_feasibility_stays_hard(seed):
    rng = np.random.default_rng(seed)
    program = random_program(rng, FEATURES[:3], 5, 2, 40, growth=0.95)
    mpc, direction, (inside, outside) = program.controller(), rng.standard_normal(5), (0, 100)
    for _ in range(50):
        size = (inside + outside) / 2
        plan = mpc.step(size * direction, u_prev=[0, 0])
        assert plan.success or plan.status == "infeasible"
        inside, outside = (size, outside) if plan.infeasibility < 1e-9 else (inside, size)
    assert program.solve(0.999 * inside * direction) is not None
    assert program.solve(1.001 * outside * direction) is None
    plan = mpc.step(inside * direction, u_prev=[0, 0])
    for _ in range(20):
        plan = mpc.step(plan.x[0])
        assert plan.success


@pytest.mark.parametrize("distance", [1e3, 1e5, 1e7, 1e10])
def test_a_distant_target_loosens_no_bound(distance):
    A, B = [[1, 0.1], [0, 1]], [[0.005], [0.1]]
    mpc = MPC(A, B, 1, 0.1, 20, x_bounds=([-INF, -1], [INF, 1]), u_bounds=(-1, 1))
    plan = mpc.step([-distance, 1.5])
    assert plan.status == "infeasible"
    assert plan.u == pytest.approx(-1, abs=1e-3)
    assert plan.x[5:, 1].max() < 1.01
    plan = mpc.step([-distance, 0.95])
    assert plan.success
    assert plan.x[:, 1].max() <= 1 + 1e-4

    mpc = MPC(A, B, 1, 0.1, 20, x_bounds=([0, -INF], None), u_bounds=(-1, 1))
    assert mpc.step([-0.05, 0], x_ref=[distance, 0]).status == "infeasible"
    assert mpc.step([0, 0]).success
