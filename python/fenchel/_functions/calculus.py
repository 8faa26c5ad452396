"""Functions made from whole functions."""

from collections.abc import Iterable
from math import prod
from typing import Any

from fenchel._functions.expression import Atom, Expression, Sum, read_function
from fenchel._functions.lowering import as_problem, check_shape, infer_shape
from fenchel._native import Refusal
from fenchel._parameters import finite, is_integer
from fenchel._shapes import Shape


class Transform(Atom):
    """An atom that takes the arguments of the function it is made from."""

    def __init__(self, function: Expression) -> None:
        self.function = function
        self._contain(function)
        self._hint = infer_shape(function._terms)

    def _check(self, shape: Shape) -> None:
        check_shape(self.function._terms, shape)

    def _arguments(self, shape: Shape, single: bool) -> tuple[Any, ...]:
        return as_problem(self.function._terms, shape, single)

    def _receiver(self) -> str:
        return f"({self.function})" if isinstance(self.function, Sum) else repr(self.function)


class Conjugate(Transform):
    def __repr__(self) -> str:
        return f"{self._receiver()}.conjugate()"


class MoreauEnvelope(Transform):
    def __init__(self, function: Expression, gamma: float) -> None:
        super().__init__(function)
        self.gamma = finite("gamma", gamma)
        if self.gamma <= 0:
            raise ValueError(f"gamma: must be above 0, not {gamma}")

    def _arguments(self, shape: Shape, single: bool) -> tuple[Any, ...]:
        return *super()._arguments(shape, single), self.gamma

    def __repr__(self) -> str:
        return f"{self._receiver()}.moreau_envelope({self.gamma:g})"


class SeparableSum(Atom):
    """Σ fₖ(x[placeₖ]) for `parts` (fₖ, placeₖ), with disjoint slices or indices of the first axis.

    Entries that no pair covers are free.
    """

    _shown = ("parts",)

    def __init__(self, parts: Iterable[tuple[Expression, slice | int]]) -> None:
        self.parts = [_read_part(f"parts[{k}]", part) for k, part in enumerate(parts)]
        if not self.parts:
            raise ValueError("parts: must not be empty")
        self._contain(*(function for function, _ in self.parts))
        ends, rests = zip(*(_extent(*part) for part in self.parts), strict=True)
        if None not in ends:
            self._hint = (max(ends), *max(rests, key=len))

    def _places(self, shape: Shape) -> Iterable[tuple[Expression, range, Shape]]:
        """Each function with its rows and the shape that it is given."""
        rows = range(shape[0] if shape else 1)
        for k, (function, place) in enumerate(self.parts):
            ends = (place.start, place.stop) if isinstance(place, slice) else (place, place + 1)
            if any(abs(end or 0) > len(rows) for end in ends):
                raise Refusal(f"parts[{k}]: {place} reaches beyond the shape {shape}")
            if not isinstance(place, slice):
                yield function, rows[place:][:1], shape[1:]
            elif rows[place]:
                yield function, rows[place], (len(rows[place]), *shape[1:])
            else:
                raise Refusal(f"parts[{k}]: {place} holds nothing of the shape {shape}")

    def _check(self, shape: Shape) -> None:
        for function, _, given in self._places(shape):
            check_shape(function._terms, given)

    def _arguments(self, shape: Shape, single: bool) -> tuple[Any, ...]:
        width = prod(shape[1:])
        parts = [
            [function._whole(given, single), rows.start * width, rows.stop * width]
            for function, rows, given in self._places(shape)
        ]
        return prod(shape), parts


def _read_part(name: str, part: Any) -> tuple[Expression, slice | int]:
    if not (isinstance(part, tuple | list) and len(part) == 2):
        raise TypeError(f"{name}: must be a pair of a function and a slice, not {part!r}")
    function, place = read_function(name, part[0]), part[1]
    if is_integer(place):
        return function, int(place)
    ends = (place.start, place.stop) if isinstance(place, slice) else ()
    if not ends or not all(end is None or is_integer(end) for end in ends):
        raise TypeError(f"{name}: the place must be a slice or an index, not {place!r}")
    if place.step not in (None, 1):
        raise ValueError(f"{name}: the slice must have the step 1, not {place.step}")
    return function, place


def _extent(function: Expression, place: slice | int) -> tuple[int | None, Shape]:
    """The row at which a part ends, if that is known, and the shape of a row."""
    hint = infer_shape(function._terms) or ()
    if not isinstance(place, slice):
        return place + 1 if place >= 0 else None, hint
    start, stop = place.start or 0, place.stop
    if stop is None and hint:
        stop = start + hint[0]
    return int(stop) if stop is not None and 0 <= start < stop else None, hint[1:]
