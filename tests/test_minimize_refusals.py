"""Bad functions, operators and settings are refused with the argument or the term named."""

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.sparse.linalg import aslinearoperator

import fenchel as fc

A, b = np.arange(6.0).reshape(2, 3), np.ones(2)
holed = np.where(A == 5, np.nan, A)
F = fc.LeastSquares(A, b) + fc.L1()

VALUE_ERRORS = [
    (lambda: fc.L1(-1), "L1: weights"),
    (lambda: fc.L1([]), "weights: has no entries"),
    (lambda: fc.L1([[1], [1, 2]]), "weights: "),
    (lambda: fc.SquaredL2([0, np.nan]), "SquaredL2: c: .*NaN"),
    (lambda: fc.SquaredL2(np.ma.masked_equal(A, 1)), r"c: the entry at \[0, 1\] is masked"),
    (lambda: fc.Box(1, 0), "Box: "),
    (lambda: fc.Box([0, 0], [1, 1, 1]), "lower and upper: .*do not broadcast"),
    (lambda: fc.Simplex(-1), "radius"),
    (lambda: fc.Logistic([0, 1]), "labels"),
    (lambda: fc.Multinomial([0, 1.5]), "labels: entry 1"),
    (lambda: fc.GroupL2([[0, -1]]), r"groups\[0\]"),
    (lambda: fc.GroupL2([[0, 9]])(b), r"term 0 \(GroupL2\): groups"),
    (lambda: fc.GroupL2(2)(np.ones(3)), "no whole number of groups"),
    (lambda: fc.GroupL2(axis=1)(b), "no axis 1"),
    (lambda: fc.Nuclear()(b), r"takes the shape \(m, n\) but is given the shape \(2,\)"),
    (lambda: fc.PsdCone()(A), r"\(n, n\)"),
    (lambda: fc.LeastSquares(A, np.ones(3)), r"b: has the shape \(3,\), but A gives .*\(2,\)"),
    (lambda: fc.LeastSquares(b, b), "A: must be a matrix"),
    (lambda: fc.Quadratic(A), "P: must be square"),
    (lambda: fc.SeparableSum([(fc.L1(), slice(0, 9))])(b), r"takes|parts\[0\]"),
    (lambda: fc.SeparableSum([(fc.L1(), 0), (fc.L2(), slice(2))])(b), "overlap"),
    (lambda: fc.L0().conjugate()(b), "convex"),
    (lambda: fc.L1().moreau_envelope(0), "gamma"),
    (lambda: fc.L1().precompose(0), "a: must not be zero"),
    (lambda: -fc.L1(), "factor: must be at least 0"),
    (lambda: np.nan * fc.L1(), "factor: must be finite"),
    (lambda: fc.L1().gradient(b), "gradient: .*L1"),
    (lambda: fc.L1().prox(b, 0), "step"),
    (lambda: fc.Simplex().prox([0, np.inf]), "v: .*entry 1 is inf"),
    (lambda: fc.Function(prox=lambda v, _: v)(b), "value: "),
    (lambda: fc.Gradient((3, 0)), "shape"),
    (lambda: fc.Identity((10**9, 10**9)), "shape"),
    (lambda: fc.Gradient(3, "mirror"), "boundary: .*periodic"),
    (lambda: fc.Convolution(A, 5), "psf"),
    (lambda: fc.Wavelet(8, "ripple"), "wavelet"),
    (lambda: fc.Mask([0, 2]), "mask"),
    (lambda: fc.Dct((2, 3)) @ A.T, r"x: has the shape \(3, 2\), but .* \(2, 3\)"),
    (lambda: fc.Dct(3) @ fc.Dct(4), r"takes the shape \(3,\), but .* gives the shape \(4,\)"),
    (lambda: fc.Dct(3) + fc.Dct(4), "must take the same shape"),
    (lambda: fc.minimize(fc.L1()), "x0: is needed"),
    (lambda: fc.minimize(F + fc.L1(np.ones(4))), r"term 2 \(L1\): .*\(4,\) .*\(3,\)"),
    (lambda: fc.minimize(F, np.ones(4)), r"term 0 \(LeastSquares\): .*\(3,\) .*\(4,\)"),
    (lambda: fc.minimize(fc.SquaredL2(A) + fc.L1() @ fc.Dct((3, 2))), r"term 1 .*\(3, 2\)"),
    (lambda: fc.minimize(F + fc.LeastSquares(A, [1, np.nan])), r"term 2 .*b: .*NaN"),
    (lambda: fc.minimize(fc.L1() + fc.LeastSquares(holed, b)), "term 1 .*NaN at row 1, column 2"),
    (lambda: fc.minimize(F + fc.L2() @ sp.csr_array(holed)), "term 2 .*NaN at row 1, column 2"),
    (lambda: fc.minimize(F + fc.Affine(np.ones((2, 3)), [0, 1])), r"term 2 \(Affine\)"),
    (lambda: fc.minimize(F, [0, 0, np.nan]), "x0"),
    (lambda: fc.minimize(F, method="simplex"), "method: .*fista"),
    (lambda: fc.minimize(F, method="lbfgs"), "term 1"),
    (lambda: fc.minimize(F, method="fista", options={"stpe": 1}), "options: stpe"),
    (lambda: fc.minimize(F, method="fista", options={"step": "big"}), "options: step"),
    (lambda: fc.minimize(F, method="fista", options={"step": np.nan}), "step.*finite"),
    (lambda: fc.minimize(F, method="fista", options={"rho": 1}), "options: .*rho"),
    (lambda: fc.minimize(F, method="fista", options={"restart": "x"}), "restart: .*gradient"),
    (lambda: fc.minimize(F, tol=-1), "tol"),
    (lambda: fc.minimize(F, max_iter=-1), "max_iter"),
    (lambda: fc.minimize(F, time_limit=np.nan), "time_limit"),
    (lambda: fc.minimize(F, threads=0), "threads"),
]
TYPE_ERRORS = [
    (lambda: fc.SquaredL2(1j * b), "c: must be real"),
    (lambda: fc.SquaredL2("1"), "c: must be real"),
    (lambda: fc.L1() @ (1j * A), "operator: must be real"),
    (lambda: fc.L1() @ aslinearoperator(1j * A), "operator: must be real"),
    (lambda: fc.L1() @ fc.L2(), "not the function L2"),
    (lambda: fc.L1() + 1, "only functions"),
    (lambda: b * fc.L1(), "factor: must be a number"),
    (lambda: fc.L1Ball(b), "radius: must be a number"),
    (lambda: fc.GroupL2(), "either groups or axis"),
    (lambda: fc.SparsityAtMost(1.5), "k: must be an integer"),
    (lambda: fc.Function(), "at least one"),
    (lambda: fc.Function(value=1), "value: must be callable"),
    (lambda: fc.Gradient(2.0), "shape"),
    (lambda: fc.minimize(np.sum, b), "objective: .*fenchel.Function"),
    (lambda: fc.minimize(F, options=[1]), "options"),
    (lambda: fc.minimize(F, callback=1), "callback"),
    (lambda: fc.minimize(F, max_iter=1.5), "max_iter"),
]


@pytest.mark.parametrize(("call", "message"), VALUE_ERRORS)
def test_bad_values(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(("call", "message"), TYPE_ERRORS)
def test_bad_types(call, message):
    with pytest.raises(TypeError, match=message):
        call()
