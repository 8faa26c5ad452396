"""The shapes of arguments. The extension sees flat arrays only."""

from math import prod
from typing import Any

import numpy as np

from fenchel._arrays import Floats
from fenchel._native import Refusal
from fenchel._parameters import integer, is_integer

Shape = tuple[int, ...]


def as_shape(name: str, value: Any) -> Shape:
    if not (is_integer(value) or np.iterable(value)):
        raise TypeError(f"{name}: must be an integer or a tuple of integers, not {value!r}")
    lengths = [value] if is_integer(value) else value
    shape = tuple(integer(name, length, least=1) for length in lengths)
    if not shape:
        raise ValueError(f"{name}: must have at least one axis")
    check_fits(name, shape)
    return shape


def check_fits(name: str, shape: Shape) -> None:
    """NumPy survives an allocation that fails; the extension would not."""
    try:
        np.empty(shape)
    except (MemoryError, ValueError):
        raise ValueError(f"{name}: an array of the shape {shape} does not fit in memory") from None


def matches(first: Shape, second: Shape) -> bool:
    """Whether the shapes are equal, or one is the other flattened."""
    return first == second or (min(len(first), len(second)) <= 1 and prod(first) == prod(second))


def broadcasts(given: Shape, target: Shape) -> bool:
    if given == target or prod(given) == 1:
        return True
    pairs = zip(reversed(given), reversed(target), strict=False)
    return len(given) <= len(target) and all(length in (1, full) for length, full in pairs)


def broadcast(shapes: list[Shape]) -> Shape | None:
    """The least shape that all of these broadcast to, if there is one."""
    if len(shapes) < 2:
        return shapes[0] if shapes else None
    try:
        return np.broadcast_shapes(*set(shapes))
    except ValueError:
        return None


def spread(values: Floats | float, shape: Shape) -> Floats | float:
    """One number for all the entries of an argument, or a flat array with one for each."""
    if not isinstance(values, np.ndarray):
        return values
    if values.size == 1:
        return float(values.item())
    return (values if values.size == prod(shape) else np.broadcast_to(values, shape)).ravel()


def mismatch(takes: object, given: Shape) -> Refusal:
    return Refusal(f"takes the shape {takes} but is given the shape {given}")
