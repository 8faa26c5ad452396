"""The rows of the table."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from images.scene import Scene, astronaut, balls, blurred, camera, noisy


@dataclass(frozen=True)
class Row:
    title: str
    make: Callable[[], Scene]
    peers: Mapping[str, tuple[float, ...]]  # the steps that each tries; zero if it has none
    target: float
    goal: float = 1e-4


def _photo() -> np.typing.NDArray[np.float64]:
    return camera(512, 512)


PDHG = {"SCICO": (0.035, 0.05, 0.07)}
ADMM = {"SCICO": (0.02, 0.03, 0.045)}
FISTA = {"pyproximal": (1.0, 1.3)}

ROWS = {
    "tv": Row(
        "TV denoising 512²",
        lambda: noisy(_photo()),
        {**PDHG, "pyproximal": (0.05,), "scikit-image": (0,)},
        6,
    ),
    "single": Row("the same in `float32`", lambda: noisy(_photo(), np.float32), PDHG, 4),
    "rough": Row(
        "the same to 7.5 %, as scikit-image's default",
        lambda: noisy(_photo()),
        {"scikit-image": (0,)},
        1,
        0.075,
    ),
    "anisotropic": Row(
        "anisotropic TV denoising 512²",
        lambda: noisy(_photo(), penalty="anisotropic-tv"),
        {**PDHG, "prox_tv": (0,)},
        6,
    ),
    "odd": Row("TV denoising 509×1021", lambda: noisy(camera(509, 1021)), PDHG, 6),
    "colour": Row(
        "TV denoising 512²×3, colour",
        lambda: noisy(astronaut(), weight=0.15, is_colour=True),
        {"SCICO": (0.05, 0.07, 0.1)},
        6,
    ),
    "large": Row("TV denoising 2048²", lambda: noisy(camera(2048, 2048)), {"SCICO": (0.05,)}, 15),
    "volume": Row("TV denoising 128³", lambda: noisy(balls(128)), {"SCICO": (0.025,)}, 15),
    "deblur": Row(
        "TV deblurring in a box 512²", lambda: blurred(_photo(), 1e-3, bounds=(0, 1)), ADMM, 3
    ),
    "primes": Row(
        "the same, 509×499", lambda: blurred(camera(509, 499), 1e-3, bounds=(0, 1)), ADMM, 3
    ),
    "reflect": Row(
        "the same, 512² with reflecting borders",
        lambda: blurred(_photo(), 1e-3, "reflect", bounds=(0, 1)),
        {"pyproximal": (2.5, 3.5, 5.0)},
        3,
    ),
    "dct": Row(
        "l1 deblurring 512², DCT", lambda: blurred(_photo(), 2e-3, penalty="dct"), FISTA, 10
    ),
    "haar": Row(
        "l1 deblurring 512², Haar",
        lambda: blurred(_photo(), 2e-3, penalty="wavelet"),
        FISTA,
        10,
    ),
    "hyperbolic": Row(
        "hyperbolic deblurring 512²",
        lambda: blurred(_photo(), 1e-3, penalty="hyperbolic"),
        {"SciPy": (3, 10)},
        8,
    ),
}
