"""`admm` as a Python function."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fenchel as fc

rng = np.random.default_rng(0)
A, c, image = rng.normal(size=(5, 3)), rng.normal(size=5), rng.normal(size=(3, 4))


def test_by_default_the_blocks_agree():
    r = fc.admm(fc.SquaredL2(image), fc.L1(), tol=1e-10)
    for block in (r.x, r.z):
        assert_allclose(block, fc.L1().prox(image), atol=1e-4, strict=True)
    assert_allclose(r.dual[-1], image.clip(-1, 1), atol=1e-4, strict=True)


def test_general_equations():
    r = fc.admm(fc.SquaredL2(), fc.SquaredL2(), A, 2 * np.eye(5), c, tol=1e-10)
    least_norm = np.linalg.pinv(np.hstack([A, 2 * np.eye(5)])) @ c
    assert_allclose(np.concatenate([r.x, r.z]), least_norm, atol=1e-4)


def test_shapes_and_precision_pass_through_operators():
    seen, single = [], image.astype(np.float32)
    f, g = fc.SquaredL2(single), 0.1 * fc.GroupL2(axis=0)
    r = fc.admm(f, g, fc.Gradient((3, 4)), tol=1e-4, callback=seen.append)
    assert (r.z.shape, seen[0].z.shape, r.z.dtype) == ((2, 3, 4), (2, 3, 4), np.float32)
    assert_allclose(r.x, (0.1 * fc.TotalVariation()).prox(image), atol=2e-2)


def test_the_start():
    r = fc.admm(fc.L1(), fc.L2(), x0=image, z0=image, tol=0, max_iter=0, trace=True)
    assert_array_equal(r.z, image)
    assert r.trace.fun[0] == pytest.approx((fc.L1() + fc.L2())(image))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((fc.L1(), fc.L1()), "x0: is needed"),
        ((fc.SquaredL2(c), fc.L1(), A), "A: takes the shape"),
        ((fc.L1(), fc.L1(), A, A.T), "B: gives the shape"),
        ((fc.L1(), fc.L1(), A, A, np.ones(4)), "c: has the shape"),
        ((fc.L1(), fc.L1(), A, None, np.nan), "c: must be finite"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        fc.admm(*arguments)
