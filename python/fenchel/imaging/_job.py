"""Reads the arguments of a restoration, and runs it."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fenchel import _native
from fenchel._arrays import Floats, Vector, contiguous, numbers, per_axis
from fenchel._node import DOUBLE, SINGLE
from fenchel._parameters import integer, real, text
from fenchel._result import Result
from fenchel._run import Callback, Request, Run
from fenchel._shapes import Shape


class Keywords(TypedDict, total=False):
    """The keywords that `denoise`, `deblur` and `inpaint` share."""

    penalty: str
    delta: float | None
    wavelet: str
    levels: int | None
    noise: str
    boundary: str
    bounds: tuple[float | None, float | None] | None
    channel_axis: int | None
    spacing: ArrayLike | None
    method: str
    tol: float
    max_iter: int | None
    time_limit: float | None
    callback: Callback | None
    trace: bool
    progress: bool
    threads: int | None
    seed: int


class Job(NamedTuple):
    """One restoration. The extension reads these fields by name."""

    image: Floats
    channel_axis: int | None
    psf: Vector | str | None
    has_holes: bool
    mask: NDArray[np.bool_] | None
    weight: float | None
    penalty: str
    delta: float | None
    wavelet: str
    levels: int | None
    noise: str
    boundary: str
    bounds: tuple[float, float] | None
    spacing: tuple[float, ...] | None


@dataclass(eq=False, repr=False)
class Restored(Result):
    """A `Result` whose `x` is the restored image. Its `dual` is empty.

    - `weight`: the weight that was given or chosen.
    - `noise_level`: if it was chosen, the estimated standard deviation of the noise, or the share
      of the pixels that are impulses.
    """

    weight: float
    noise_level: float | None

    def _figures(self) -> list[str]:
        return ["weight"] if self.noise_level is None else ["weight", "noise_level"]


class _Run(Run):
    widens = True


def restore(
    image: ArrayLike,
    weight: float | None,
    psf: Vector | str | None,
    holes: tuple[ArrayLike | None] | None,
    /,
    *,
    penalty: str = "tv",
    delta: float | None = None,
    wavelet: str = "haar",
    levels: int | None = None,
    noise: str = "gaussian",
    boundary: str = "reflect",
    bounds: tuple[float | None, float | None] | None = None,
    channel_axis: int | None = None,
    spacing: ArrayLike | None = None,
    method: str = "auto",
    tol: float = 1e-4,
    max_iter: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    trace: bool = False,
    progress: bool = False,
    threads: int | None = None,
    seed: int = 0,
) -> Restored:
    run = _Run(
        None, method, None, tol, max_iter, time_limit, callback, trace, progress, threads, seed
    )
    pixels = _as_floats(image, is_counted=text("noise", noise) == "poisson")
    if channel_axis is not None:
        channel_axis = integer("channel_axis", channel_axis, -pixels.ndim, pixels.ndim - 1)
        channel_axis %= pixels.ndim
    extent = tuple(length for axis, length in enumerate(pixels.shape) if axis != channel_axis)
    job = Job(
        pixels,
        channel_axis,
        psf,
        holes is not None,
        None if holes is None or holes[0] is None else _read_mask(holes[0], pixels.shape, extent),
        None if weight is None else real("weight", weight),
        text("penalty", penalty),
        None if delta is None else real("delta", delta),
        text("wavelet", wavelet),
        None if levels is None else integer("levels", levels),
        noise,
        text("boundary", boundary),
        None if bounds is None else _read_bounds(bounds),
        None if spacing is None else per_axis("spacing", spacing, len(extent)),
    )
    chosen: list[Any] = []

    def solve(request: Request) -> tuple[_native.Solution, list[Shape]]:
        solution, *chosen[:] = _native.restore(job, request)
        return solution, []

    result = run(solve, pixels.shape, SINGLE if pixels.dtype == np.float32 else DOUBLE)
    return Restored(**vars(result), weight=chosen[0], noise_level=chosen[1])


def _as_floats(image: Any, is_counted: bool) -> Floats:
    """Integer arrays are scaled as `skimage.img_as_float` does, unless they are counts."""
    pixels = numbers("image", image)
    if pixels.dtype.kind in "iu" and not (is_counted or isinstance(image, list | tuple)):
        scaled = np.empty(pixels.shape)
        np.multiply(pixels, 1 / np.iinfo(pixels.dtype).max, out=scaled)
        return np.maximum(scaled, -1, out=scaled) if pixels.dtype.kind == "i" else scaled
    is_single = pixels.dtype.kind == "f" and pixels.itemsize <= 4
    return contiguous(pixels, np.float32 if is_single else np.float64)


def _read_mask(mask: ArrayLike, shape: Shape, extent: Shape) -> NDArray[np.bool_]:
    given = numbers("mask", mask)
    if given.shape not in (shape, extent):
        raise ValueError(f"mask: has the shape {given.shape}, but the image has {extent}")
    return np.asarray(given != 0).ravel()


def _read_bounds(bounds: Any) -> tuple[float, float]:
    if not np.iterable(bounds) or len(ends := list(bounds)) != 2:
        raise TypeError(f"bounds: must be (low, high), not {bounds!r}")
    low, high = (None if end is None else real("bounds", end) for end in ends)
    return -math.inf if low is None else low, math.inf if high is None else high
