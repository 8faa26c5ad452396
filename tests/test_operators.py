"""The operators and their algebra, against NumPy and SciPy."""

import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from numpy.testing import assert_allclose, assert_array_equal
from scipy import fft, ndimage
from scipy.sparse.linalg import LinearOperator, aslinearoperator, lsqr

import fenchel as fc

SHAPE = (4, 6)
rng = np.random.default_rng(0)
d, psf, A = rng.normal(size=SHAPE), rng.normal(size=(3, 4)), rng.normal(size=(5, 24))
G, C, D = fc.Gradient(SHAPE), fc.Dct(SHAPE), fc.Diagonal(d)


def differences(x):
    return np.stack([np.diff(x, axis=k, append=np.take(x, [-1], k)) for k in range(x.ndim)])


def cosine(x):
    return fft.dctn(x, norm="ortho")


def haar(x):
    for _ in x.shape:
        x = (np.concatenate([x[::2] + x[1::2], x[::2] - x[1::2]]) / np.sqrt(2)).T
    return x


CASES = [
    (fc.Identity(SHAPE), lambda x: x),
    (D, lambda x: d * x),
    (fc.Mask(d > 0), lambda x: np.where(d > 0, x, 0)),
    (G, differences),
    (fc.Gradient(5), differences),
    (fc.Gradient((2, 1, 3)), differences),
    (fc.Gradient(SHAPE, "periodic"), lambda x: [np.roll(x, -1, k) - x for k in (0, 1)]),
    (fc.Convolution(psf, SHAPE), lambda x: ndimage.convolve(x, psf)),
    (fc.Convolution(psf, SHAPE, "periodic"), lambda x: ndimage.convolve(x, psf, mode="wrap")),
    (fc.Convolution(psf, SHAPE, "zero"), lambda x: ndimage.convolve(x, psf, mode="constant")),
    (fc.Convolution(psf, (5, 1)), lambda x: ndimage.convolve(x, psf)),
    (C, cosine),
    (fc.Fourier(SHAPE), lambda x: [part(fft.fftn(x, norm="ortho")) for part in (np.real, np.imag)]),
    (fc.Wavelet(SHAPE, levels=1), haar),
    (fc.Downsample(SHAPE, 4), lambda x: x[::4, ::4]),
    (fc.Downsample(SHAPE, (1, 2)), lambda x: x[:, ::2]),
    (fc.as_operator(sp.coo_array(A)), lambda x: A @ x),
    (fc.as_operator(aslinearoperator(A)), lambda x: A @ x),
    (C + D - np.float64(2) * fc.Identity(SHAPE) / 4, lambda x: cosine(x) + d * x - x / 2),
    (G @ C, lambda x: differences(cosine(x))),
    (C.T, lambda x: fft.idctn(x, norm="ortho")),
    (A @ C, lambda x: A @ cosine(x).ravel()),
    (sp.csr_array(A) @ C, lambda x: A @ cosine(x).ravel()),
    (C @ A.T, lambda x: cosine((A.T @ x).reshape(SHAPE))),
    (C @ fc.as_operator(A[:4, :3]), lambda x: cosine(A[:4, :3] @ x)),
    (fc.Gradient(SHAPE, spacing=(2, 0.5)), lambda x: differences(x) / [[[2]], [[0.5]]]),
    (fc.PerChannel(fc.Dct(SHAPE[1]), SHAPE[0]), lambda x: fft.dct(x, norm="ortho")),
    (fc.Stack([C, D]), lambda x: [cosine(x), d * x]),
    (fc.Stack([A, G]), lambda x: np.concatenate([A @ x.ravel(), differences(x).ravel()])),
]
every = pytest.mark.parametrize(("L", "twin"), CASES, ids=[repr(L)[:50] for L, _ in CASES])


def matrix_of(L, twin):
    units = np.eye(L.shape[1]).reshape(-1, *L.input_shape)
    return np.column_stack([np.ravel(twin(unit)) for unit in units])


@every
def test_products_and_adjoints(L, twin):
    rng = np.random.default_rng(1)
    x, u = rng.normal(size=L.input_shape), rng.normal(size=L.output_shape)
    assert_allclose(L @ x, np.array(twin(x)), atol=1e-12, strict=True)
    adjoint = (u.ravel() @ matrix_of(L, twin)).reshape(x.shape)
    assert_allclose(L.T @ u, adjoint, atol=1e-12, strict=True)
    assert_array_equal(pickle.loads(pickle.dumps(L)) @ x.ravel(), L @ x)
    assert_allclose(L @ x.astype(np.float32), (L @ x).astype(np.float32), atol=2e-5, strict=True)


@every
def test_conformance_and_analysis(L, twin):
    fc.conformance.check_operator(L)
    assert fc.analysis.check_adjoint(L) < 1e-13
    norm = np.linalg.norm(matrix_of(L, twin), 2)
    assert norm * (1 - 1e-12) <= fc.analysis.operator_norm(L) <= 1.01 * norm


def test_a_wrong_adjoint_is_found():
    wrong = LinearOperator(A.shape, matvec=lambda x: A @ x, rmatvec=lambda u: 1.01 * A.T @ u)
    assert fc.analysis.check_adjoint(wrong) > 1e-3
    with pytest.raises(AssertionError, match="adjoint"):
        fc.conformance.check_operator(wrong)
    with pytest.raises(ValueError, match=r"term 0.*adjoint"):
        fc.minimize(fc.LeastSquares(wrong, np.ones(5)) + fc.L1())


@pytest.mark.parametrize("storage", [np.array, sp.csc_array, aslinearoperator])
def test_matrices_act_on_columns(storage):
    L, X = 2 * fc.Stack([storage(A), A[:2]]), np.random.default_rng(1).normal(size=(24, 3))
    dense = 2 * np.vstack([A, A[:2]])
    assert_allclose(L @ X, dense @ X)
    assert_allclose(L.T @ (L @ X), dense.T @ dense @ X)


def test_products_with_columns_build_once_for_each_width(monkeypatch):
    builds, build = [], fc.Operator._build

    def counted(self, single):
        builds.append(self.input_shape)
        return build(self, single)

    monkeypatch.setattr(fc.Operator, "_build", counted)
    L = fc.as_operator(sp.csr_array(A))
    for width in 3, 3, 2, 2:
        X = np.random.default_rng(len(builds)).normal(size=(24, width))
        assert_allclose(L.T @ (L @ X), A.T @ A @ X)
    assert builds == [(24, 3), (24, 2)]
    assert_allclose(pickle.loads(pickle.dumps(L)) @ X, A @ X)


def test_scipy_takes_an_operator():
    assert_allclose(lsqr(C, cosine(d).ravel())[0], d.ravel())


def test_long_sums_and_products_stay_flat():
    total, product = sum([C] * 2000), fc.Identity(SHAPE)
    for _ in range(1000):
        product = C.T @ product @ C
    assert_allclose(total @ d, 2000 * cosine(d))
    assert_allclose(product @ d, d)


def test_large_products_run_on_the_pool():
    image = np.random.default_rng(1).normal(size=(300, 400))
    assert_allclose(
        fc.Convolution(psf, image.shape) @ image, ndimage.convolve(image, psf), atol=1e-11
    )
