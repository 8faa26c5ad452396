"""What a controller accepts and refuses, and its default terminal cost."""

import numpy as np
import pytest
import scipy.linalg as la

from fenchel.control import MPC
from programs import random_program

CART = {"A": [[1, 0.1], [0, 1]], "B": [[0.005], [0.1]], "Q": np.eye(2), "R": [[1]], "horizon": 5}
TURN = np.array([[0.6, -0.8], [0.8, 0.6]])


@pytest.mark.parametrize("seed", range(12))
def test_the_terminal_cost_is_scipys(seed):
    rng = np.random.default_rng(seed)
    program = random_program(rng, [], 1 + 2 * seed, 1 + seed // 3, 1, growth=0.7 + 0.05 * seed)
    np.testing.assert_allclose(program.controller().terminal, program.terminal(), rtol=1e-7)


@pytest.mark.parametrize(
    ("A", "B", "Q"),
    [
        (np.diag([2, 0.5]), np.ones((2, 1)), np.diag([0, 1])),
        (np.diag([2, 0.5]), np.ones((2, 1)), np.zeros((2, 2))),
        (np.eye(3, k=1), np.eye(3)[:, 2:], np.diag([1, 0, 0])),
        (np.array([[1, 1e-5], [0, 1]]), np.array([[0], [1e-5]]), np.eye(2)),
        (np.diag([0.999, 1.2]), np.array([[0], [1]]), np.eye(2)),
    ],
    ids=["unweighted growth", "no weights", "delay", "fast sampling", "slow and out of reach"],
)
def test_awkward_terminal_costs(A, B, Q):
    expected = la.solve_discrete_are(A, B, Q, np.eye(1))
    np.testing.assert_allclose(MPC(A, B, Q, 1, 3).terminal, expected, rtol=1e-6, atol=1e-12)


def test_an_unweighted_integrator_costs_nothing():
    speed_alone = MPC(1, 0.1, 1, 1, 5).terminal[0, 0]
    terminal = MPC(**CART | {"Q": [0, 1]}).terminal
    np.testing.assert_allclose(terminal, np.diag([0, speed_alone]), atol=1e-12)


@pytest.mark.parametrize("turn", [np.eye(2), TURN], ids=["plain", "turned"])
@pytest.mark.parametrize(("mode", "weight"), [(1.5, 1), (1.5, 0), (1.01, 1), (1, 1)])
def test_a_mode_that_cannot_be_steadied_needs_a_terminal_cost(mode, weight, turn):
    A, Q = (turn @ np.diag(diagonal) @ turn.T for diagonal in ([mode, 0.5], [weight, 1]))
    with pytest.raises(ValueError, match=r"^terminal: the Riccati equation has no solution"):
        MPC(A, turn[:, 1], Q, 1, 5)
    assert MPC(A, turn[:, 1], Q, 1, 5, terminal=Q).step([1, 1]).success


def test_arguments_in_any_form_give_the_same_plan():
    expected = MPC(**CART, u_bounds=([-1], [np.inf])).step(np.array([3.0, 1.0])).inputs
    A = np.asfortranarray(CART["A"])
    mpc = MPC(A, [0.005, 0.1], 1, [1], np.int8(5), u_bounds=[-1, None])
    A[:] = 0
    mpc.update(B=np.tile(CART["B"], (5, 1, 1)))
    unaligned = np.frombuffer(b" " + np.array([3.0, 1.0]).tobytes(), offset=1)
    for x in (
        (3, 1),
        np.float32([3, 1]),
        np.array([[3.0], [1.0]]),
        np.array([1.0, 0.0, 3.0])[::-2],
        np.array([3, 1], ">f8"),
        unaligned,
    ):
        np.testing.assert_allclose(mpc.step(x).inputs, expected, rtol=1e-10)


def test_a_plan_outlives_later_steps():
    mpc = MPC(**CART)
    plan = mpc.step([1, 0])
    states = np.asarray(plan)
    mpc.step([5, 5])
    np.testing.assert_array_equal(plan.x, states)
    assert [array.shape for array in (plan.x, *plan.dual)] == [(5, 2), (5, 2), (5, 1), (5, 0)]
    assert plan.message.startswith("converged")
    assert "status='converged'" in repr(plan)


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("A", np.ones((2, 3)), "must have the shape"),
        ("A", np.ones((4, 2, 2)), r"\(5, 2, 2\), not \(4, 2, 2\)"),
        ("A", [[1, np.nan], [0, 1]], "entry 1 is NaN"),
        ("A", np.eye(2) * 1j, "real numbers"),
        ("B", np.ones((3, 1)), "must have the shape"),
        ("B", np.ones((2, 0)), "no entries"),
        ("Q", [[1, 0.5], [0, 1]], "symmetric"),
        ("Q", [[1, 2], [2, 1]], "negative eigenvalue"),
        ("Q", [[0, 1], [1, 0]], "negative eigenvalue"),
        ("Q", [1e6, -1e-6], "negative eigenvalue"),
        ("R", 0, "positive definite"),
        ("R", np.eye(2), "must have the shape"),
        ("terminal", -1, "negative eigenvalue"),
        ("horizon", 0, "must be from 1"),
        ("horizon", 2.5, "integer"),
        ("horizon", 10**9, "the limit is"),
        ("x_bounds", 1, "a pair"),
        ("x_bounds", ([0, 0, 0], 1), "must have the shape"),
        ("x_bounds", ([0, [0]], 1), "inhomogeneous"),
        ("x_bounds", ([0, 2], 1), r"\(2, 1\) at entry 1"),
        ("u_bounds", (np.nan, 1), "hold no number"),
        ("u_bounds", (np.inf, None), "hold no number"),
        ("du_bounds", (0.1, 1), "must allow 0"),
        ("soft_weights", 0, "above 0"),
        ("tol", -1, "at least 0"),
        ("max_iter", -1, "must be from 0"),
        ("time_limit", -1, "at least 0"),
    ],
)
def test_a_bad_design_is_refused(name, value, reason):
    with pytest.raises((ValueError, TypeError), match=f"^{name}: .*{reason}"):
        MPC(**CART | {name: value})


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("x", np.array([1, np.nan]), "entry 1 is NaN"),
        ("x", np.ones(3), "must have 2 entries"),
        ("x", np.ones((2, 2)), "must have the shape"),
        ("x", np.ma.array([1.0, 1.0], mask=[0, 1]), "masked"),
        ("x", None, "real numbers"),
        ("x_ref", np.ones((6, 2)), r"\(5, 2\), not \(6, 2\)"),
        ("u_ref", np.inf, "is inf"),
        ("u_prev", 9, "cannot reach"),
        ("A", [[1, np.inf], [0, 1]], "is inf"),
        ("B", np.ones((2, 2)), "must have the shape"),
        ("terminal", None, "no solution"),
    ],
)
def test_a_refused_call_changes_nothing(name, value, reason):
    mpc, twin = (MPC(**CART, u_bounds=(-1, 1), du_bounds=(-0.5, 0.5)) for _ in range(2))
    calls = {
        "A": lambda: mpc.update(A=value),
        "B": lambda: mpc.update(B=value),
        "terminal": lambda: mpc.update(B=[0, 0]),
    }
    step = {"x": [1, 1], "x_ref": [7, 7], "u_prev": 1, name: value}
    with pytest.raises((ValueError, TypeError), match=f"^{name}: .*{reason}"):
        calls.get(name, lambda: mpc.step(**step))()
    mpc.update()
    np.testing.assert_array_equal(mpc.step([3, 0]).inputs, twin.step([3, 0]).inputs)
