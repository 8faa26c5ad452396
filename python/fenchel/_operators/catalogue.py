"""The operators that are never stored as matrices."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fenchel import _native
from fenchel._arrays import Floats, numbers, per_axis
from fenchel._operators.algebra import Combination, Operator
from fenchel._parameters import integer, is_integer, text
from fenchel._shapes import as_shape

ShapeLike = int | Sequence[int]


class Structured(Operator):
    """An operator of the catalogue. Its parameters are checked at once, by building it."""

    def __init__(self, shape: ShapeLike, **parameters: Any) -> None:
        self.input_shape = self.output_shape = as_shape("shape", shape)
        vars(self).update(parameters)
        self._shown = ("input_shape", *parameters)
        self._build(self.dtype == np.float32)

    def _build(self, single: bool) -> _native.Operator:
        return self._keep(single, partial(super()._build, single))

    def _arguments(self, single: bool) -> tuple[Any, ...]:
        return tuple(getattr(self, name) for name in self._shown)

    def __repr__(self) -> str:
        return super().__repr__().replace("input_shape=", "", 1)


class Identity(Structured):
    """x ↦ x, on arrays of `shape`."""

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__(shape)


class Diagonal(Structured):
    """x ↦ d∘x, entry by entry, on arrays of the shape of d."""

    d: Floats

    def __init__(self, d: ArrayLike) -> None:
        entries = np.atleast_1d(self._floats("d", d))
        super().__init__(entries.shape, d=entries)

    def _arguments(self, single: bool) -> tuple[Any, ...]:
        return (self.d.ravel(),)


class Mask(Structured):
    """Keeps the entries where `mask` is true and zeroes the rest. The shape stays."""

    mask: NDArray[np.bool_]

    def __init__(self, mask: ArrayLike) -> None:
        kept = np.atleast_1d(numbers("mask", mask))
        if kept.dtype != bool and not np.isin(kept, (0, 1)).all():
            raise ValueError("mask: must hold only True and False, or 0 and 1")
        super().__init__(kept.shape, mask=kept.astype(bool, copy=False))

    def _arguments(self, single: bool) -> tuple[Any, ...]:
        return (self.mask.ravel(),)


class Gradient(Structured):
    """Forward differences xᵢ₊₁ − xᵢ along each axis of `shape`, stacked on a new first axis.

    At the `boundary`, the last difference is zero (`"neumann"`), or wraps around (`"periodic"`).
    `spacing` divides the differences: one number, or one for each axis.
    """

    def __init__(
        self,
        shape: ShapeLike,
        boundary: Literal["neumann", "periodic"] = "neumann",
        spacing: ArrayLike | None = None,
    ) -> None:
        self.boundary = text("boundary", boundary)
        self._steps = per_axis(
            "spacing", 1 if spacing is None else spacing, len(as_shape("shape", shape))
        )
        shown = {} if spacing is None else {"spacing": self._steps}
        super().__init__(shape, boundary=self.boundary, **shown)
        self.output_shape = (len(self.input_shape), *self.input_shape)

    def _arguments(self, single: bool) -> tuple[Any, ...]:
        return self.input_shape, self.boundary, np.array(self._steps)


class Convolution(Structured):
    """Convolution of an array of `shape` with `psf`, as in `scipy.ndimage`, at even sizes too.

    A `boundary` of `"reflect"`, `"periodic"` or `"zero"` is its `reflect`, `wrap` or `constant`.
    """

    def __init__(
        self,
        psf: ArrayLike,
        shape: ShapeLike,
        boundary: Literal["reflect", "periodic", "zero"] = "reflect",
    ) -> None:
        self.psf, self.boundary = self._floats("psf", psf), text("boundary", boundary)
        super().__init__(shape, psf=self.psf, boundary=self.boundary)

    def _arguments(self, single: bool) -> tuple[Any, ...]:
        return self.psf.ravel(), self.psf.shape, self.input_shape, self.boundary


class Dct(Structured):
    """The cosine transform of type II on arrays of `shape`: `scipy.fft.dctn(x, norm="ortho")`."""

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__(shape)


class Fourier(Structured):
    """`scipy.fft.fftn(x, norm="ortho")` for x of `shape`, as its two parts on a new first axis.

    The real part comes first.
    """

    def __init__(self, shape: ShapeLike) -> None:
        super().__init__(shape)
        self.output_shape = (2, *self.input_shape)


class Wavelet(Structured):
    """An orthonormal wavelet transform with periodic borders, coarsest coefficients first.

    `wavelet` is `haar`, `db2`, `db3`, `db4`, `db6` or `db8`. By default it has as many `levels` as
    the shape allows. Where lengths stay even, it is PyWavelets'
    `coeffs_to_array(wavedecn(x, wavelet, "periodization"))`; it is orthonormal at any size.
    """

    def __init__(self, shape: ShapeLike, wavelet: str = "haar", levels: int | None = None) -> None:
        levels = None if levels is None else integer("levels", levels)
        super().__init__(shape, wavelet=text("wavelet", wavelet), levels=levels)


class Downsample(Structured):
    """x ↦ x[::factor, ::factor, …] for x of `shape`, with one factor or one for each axis."""

    def __init__(self, shape: ShapeLike, factor: ShapeLike) -> None:
        lengths = as_shape("shape", shape)
        factors = as_shape("factor", factor) * (len(lengths) if is_integer(factor) else 1)
        if len(factors) != len(lengths):
            raise ValueError(f"factor: has {len(factors)} entries for the shape {lengths}")
        super().__init__(lengths, factor=factors)
        self.output_shape = tuple(
            len(range(0, *axis)) for axis in zip(lengths, factors, strict=True)
        )


class PerChannel(Combination):
    """An operator on each of `channels` arrays, which are stacked on a first axis.

    `GroupL2(axis=(0, 1)) @ PerChannel(Gradient(shape), 3)` is the variation of a colour image.
    """

    def __init__(self, operator: Operator, channels: int) -> None:
        if not isinstance(operator, Operator):
            raise TypeError(f"operator: must be an Operator, not {type(operator).__name__}")
        self._hold([operator])
        self.channels = integer("channels", channels, least=1)
        self.input_shape = (self.channels, *operator.input_shape)
        self.output_shape = (self.channels, *operator.output_shape)

    def _arguments(self, single: bool) -> tuple[Any, ...]:
        return *super()._arguments(single), self.channels

    def _on_columns(self, count: int) -> None:
        return None

    def __repr__(self) -> str:
        return f"PerChannel({self.parts[0]}, {self.channels})"
