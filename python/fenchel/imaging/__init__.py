"""Denoising, deblurring and inpainting of signals, pictures and volumes.

Each function minimizes a data term plus weight·penalty(x), and returns a `Restored`, whose `x` is
the image and whose `gap` bounds its suboptimality. Without a weight, it estimates the noise and
chooses one. `float32` stays `float32`; integer arrays are scaled as `skimage.img_as_float` does,
except that Poisson counts stay as they are.

They share these keywords:

- `penalty`: `tv`, `anisotropic-tv`, `hyperbolic` or `cauchy` with `delta`, `dct`, or `wavelet`
  with `wavelet` and `levels`.
- `noise`: `gaussian`, `poisson` or `impulse`.
- `boundary`: `reflect` or `periodic`, for blur and differences alike.
- `bounds`: (low, high), either of which may be None.
- `channel_axis`: the axis of the colours. Without it, an array of three axes is a volume.
- `spacing`: the distance between pixels, for all axes or for each.
- `tol`: the relative suboptimality to prove, 1e-4 by default.
- `method`, `max_iter`, `time_limit`, `callback`, `trace`, `progress`, `threads` and `seed`: as in
  `fenchel.minimize`.
"""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fenchel._arrays import contiguous, numbers
from fenchel.imaging._job import Keywords, Restored, restore

if TYPE_CHECKING:
    from typing_extensions import Unpack

__all__ = ["Restored", "deblur", "denoise", "inpaint"]


def denoise(
    image: ArrayLike, weight: float | None = None, **keywords: "Unpack[Keywords]"
) -> Restored:
    """Minimizes ½‖x − image‖² + weight·penalty(x). `help(fenchel.imaging)` has the keywords."""
    return restore(image, weight, None, None, **keywords)


def deblur(
    image: ArrayLike,
    psf: ArrayLike | str,
    weight: float | None = None,
    **keywords: "Unpack[Keywords]",
) -> Restored:
    """Minimizes ½‖psf * x − image‖² + weight·penalty(x). `help(fenchel.imaging)` has the keywords.

    `psf` is `"gaussian:σ"`, or an array that blurs each channel as `scipy.ndimage.convolve` does:
    its centre is entry length // 2 of each axis, and it is not normalized. With `noise="poisson"`,
    `weight=0` is the Richardson–Lucy iteration.
    """
    kernel = psf if isinstance(psf, str) else contiguous(numbers("psf", psf), np.float64)
    return restore(image, weight, kernel, None, **keywords)


def inpaint(
    image: ArrayLike,
    mask: ArrayLike | None = None,
    weight: float | None = None,
    **keywords: "Unpack[Keywords]",
) -> Restored:
    """Fills in the pixels of `image` where `mask` is true, and those that are NaN.

    It is `denoise` with the data term on the other pixels alone, which `weight=0` keeps as they
    are. `help(fenchel.imaging)` has the keywords.
    """
    if np.ma.isMaskedArray(image) and mask is None:
        image, mask = np.ma.getdata(image), np.ma.getmaskarray(image)
    return restore(image, weight, None, (mask,), **keywords)
