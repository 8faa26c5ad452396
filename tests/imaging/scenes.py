"""Small seeded scenes, and their problems written out for cvxpy."""

import cvxpy as cp
import numpy as np
from scipy import fft, ndimage

MODES = {"reflect": "reflect", "periodic": "wrap"}


def scene(shape, seed=0):
    """Overlapping balls of random grey on a ramp, between 0.1 and 0.9."""
    rng = np.random.default_rng(seed)
    axes = np.meshgrid(*(np.linspace(0, 1, n) for n in shape), indexing="ij")
    image = 0.1 + 0.3 * axes[-1]
    for *centre, radius, level in rng.random((12, len(shape) + 2)):
        distance = sum((axis - at) ** 2 for axis, at in zip(axes, centre, strict=True))
        image[distance < (0.1 + 0.2 * radius) ** 2] = 0.1 + 0.8 * level
    return image


def spoil(image, noise, seed=1):
    rng = np.random.default_rng(seed)
    if noise == "poisson":
        return rng.poisson(8 * image) / 8
    if noise == "impulse":
        return np.where(rng.random(image.shape) < 0.15, rng.integers(0, 2, image.shape), image)
    return image + 0.05 * rng.standard_normal(image.shape)


def psnr(image, clean):
    return -10 * np.log10(np.mean((np.asarray(image) - clean) ** 2))


def matrix(linear_map, shape):
    units = np.eye(np.prod(shape)).reshape(-1, *shape)
    return np.stack([linear_map(unit).ravel() for unit in units], axis=1)


def haar(x, levels):
    """For even sides."""
    x = x.copy()
    corner = x
    for _ in range(levels):
        for axis in range(x.ndim):
            lines = np.moveaxis(corner, axis, 0)
            even, odd = lines[::2], lines[1::2]
            lines[:] = np.concatenate([even + odd, even - odd]) / np.sqrt(2)
        corner = corner[tuple(slice(n // 2) for n in corner.shape)]
    return x


class Reference:
    """The objective, from SciPy's operators. y holds its channels on a first axis."""

    def __init__(self, y, weight, *, psf=None, mask=None, bounds=None, **model):
        self.x = x = cp.Variable((len(y), y[0].size))
        shape, boundary = y.shape[1:], model.get("boundary", "reflect")
        seen = np.ones(y[0].size, bool) if mask is None else ~mask.ravel()
        view = np.eye(y[0].size)[seen]
        if psf is not None:
            view = matrix(lambda unit: ndimage.convolve(unit, psf, mode=MODES[boundary]), shape)
        t, data = x @ view.T, y.reshape(len(y), -1)[:, seen]
        self.constraints = [] if bounds is None else [x >= bounds[0], x <= bounds[1]]
        match model.get("noise", "gaussian"):
            case "gaussian":
                fit = cp.sum_squares(t - data) / 2
            case "poisson":
                fit = cp.sum(cp.kl_div(data, t))
                self.constraints.append(x >= 0)
            case "impulse":
                fit = cp.sum(cp.abs(t - data))
        self.objective = fit + weight * self._penalty(shape, **model)

    def _penalty(self, shape, penalty="tv", boundary="reflect", spacing=None, **model):
        def jumps(axis):
            edge = [0 if boundary == "periodic" else -1]
            step = 1 if spacing is None else spacing[axis]
            differences = matrix(lambda u: np.diff(u, axis=axis, append=u.take(edge, axis)), shape)
            return self.x @ differences.T / step

        gradient = cp.vstack([jumps(axis) for axis in range(len(shape))])
        match penalty:
            case "tv":
                return cp.sum(cp.norm(gradient, axis=0))
            case "anisotropic-tv":
                return cp.sum(cp.abs(gradient))
            case "hyperbolic":
                deltas = np.full(gradient.size, model["delta"])
                return cp.sum(cp.norm(cp.vstack([cp.vec(gradient, order="C"), deltas]), axis=0))
            case "dct":
                basis = matrix(lambda unit: fft.dctn(unit, norm="ortho"), shape)
            case "wavelet":
                basis = matrix(lambda unit: haar(unit, model["levels"]), shape)
        return cp.sum(cp.abs(self.x @ basis.T))

    def check(self, result, x, tol):
        """The result's objective is true, its gap is a bound, and both meet the tolerance."""
        optimum = cp.Problem(cp.Minimize(self.objective), self.constraints).solve(cp.CLARABEL)
        self.x.value = np.reshape(x, self.x.shape).astype(float)
        assert result.status == "converged"
        assert all(np.max(constraint.violation()) == 0 for constraint in self.constraints)
        np.testing.assert_allclose(result.fun, self.objective.value, rtol=1e-9)
        assert -2e-7 * optimum <= result.fun - optimum <= result.gap + 2e-7 * optimum
        assert result.gap <= tol * result.fun
