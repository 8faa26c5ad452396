"""A restoration, and its objective in NumPy."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pywt
from numpy.typing import NDArray
from scipy import fft, ndimage
from skimage import data

Array = NDArray[Any]

DELTA = 0.01
LEVELS = 4


@dataclass(frozen=True)
class Scene:
    """½‖Hx − y‖² + weight·penalty(x), where H is a Gaussian blur of `sigma` pixels."""

    y: Array
    weight: float
    penalty: str = "tv"
    sigma: float = 0
    boundary: str = "reflect"
    bounds: tuple[float, float] | None = None
    is_colour: bool = False  # with the channels last

    @property
    def axes(self) -> tuple[int, ...]:
        return tuple(range(self.y.ndim - self.is_colour))

    @cached_property
    def psf(self) -> Array:
        offsets = np.arange(-6 * self.sigma, 6 * self.sigma + 1)
        bell = np.exp(-0.5 * (offsets / self.sigma) ** 2)
        return np.outer(bell / bell.sum(), bell / bell.sum())

    @cached_property
    def gains(self) -> Array:
        """The periodic blur's, as `rfft2` orders them."""
        impulse = np.zeros(self.y.shape)
        impulse[0, 0] = 1
        return np.asarray(fft.rfft2(ndimage.convolve(impulse, self.psf, mode="wrap")).real)

    def blur(self, x: Array) -> Array:
        if self.boundary == "periodic":
            return np.asarray(
                fft.irfft2(fft.rfft2(x, workers=-1) * self.gains, x.shape, workers=-1)
            )
        return np.asarray(ndimage.gaussian_filter(x, self.sigma, truncate=6))

    def differences(self, x: Array) -> Array:
        edge = [0 if self.boundary == "periodic" else -1]
        return np.stack([np.diff(x, axis=a, append=x.take(edge, a)) for a in self.axes])

    def divergence(self, p: Array) -> Array:
        """The adjoint of `differences`, on their range."""
        return np.asarray(sum(np.roll(plane, 1, a) - plane for a, plane in enumerate(p)))

    def analyse(self, x: Array) -> Array:
        if self.penalty == "dct":
            return np.asarray(fft.dctn(x, norm="ortho", workers=-1))
        return np.asarray(pywt.coeffs_to_array(_haar(x))[0])

    def synthesize(self, coefficients: Array) -> Array:
        if self.penalty == "dct":
            return np.asarray(fft.idctn(coefficients, norm="ortho", workers=-1))
        levels = pywt.array_to_coeffs(coefficients, self._slices, "wavedec2")
        return np.asarray(pywt.waverec2(levels, "haar", "periodization"))

    @cached_property
    def _slices(self) -> Any:
        return pywt.coeffs_to_array(_haar(self.y))[1]

    def value(self, point: Any) -> float:
        x = np.asarray(point, np.float64).reshape(self.y.shape)
        x = x if self.bounds is None else x.clip(*self.bounds)
        match self.penalty:
            case "tv":
                terms = np.sqrt((self.differences(x) ** 2).sum((0, -1) if self.is_colour else 0))
            case "anisotropic-tv":
                terms = np.abs(self.differences(x))
            case "hyperbolic":
                terms = np.hypot(self.differences(x), DELTA)
            case _:
                terms = np.abs(self.analyse(x))
        residual = (self.blur(x) if self.sigma else x) - self.y
        return float((residual**2).sum() / 2 + self.weight * terms.sum())


def _haar(x: Array) -> Any:
    return pywt.wavedec2(x, "haar", "periodization", LEVELS)


def camera(rows: int, columns: int) -> Array:
    return np.asarray(np.tile(data.camera() / 255, (4, 4))[:rows, :columns])


def astronaut() -> Array:
    return np.asarray(data.astronaut() / 255)


def balls(side: int) -> Array:
    """Twenty overlapping balls of random grey."""
    volume, grid = np.zeros((side,) * 3), np.indices((side,) * 3, sparse=True)
    for *centre, radius, grey in np.random.default_rng(1).random((20, 5)):
        squares = sum((i / (side - 1) - at) ** 2 for i, at in zip(grid, centre, strict=True))
        volume[squares < (0.08 + 0.2 * radius) ** 2] = grey
    return volume


def _with_noise(clean: Array, level: float) -> Array:
    """Rounded to single precision, so that both precisions pose one problem."""
    y = clean + level * np.random.default_rng(0).standard_normal(clean.shape)
    return y.astype(np.float32).astype(np.float64)


def noisy(clean: Array, dtype: Any = np.float64, weight: float = 0.1, **model: Any) -> Scene:
    return Scene(_with_noise(clean, 0.1).astype(dtype), weight, **model)


def blurred(clean: Array, weight: float, boundary: str = "periodic", **model: Any) -> Scene:
    scene = Scene(clean, weight, sigma=2, boundary=boundary, **model)
    return replace(scene, y=_with_noise(scene.blur(clean), 0.01))
