"""What functions and operators share: parameters, a precision, and a form in the extension."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from fenchel import _native
from fenchel._arrays import Compressed, Floats, contiguous, float_type, numbers

Built = TypeVar("Built", _native.Function, _native.Operator)

# The floating-point types among some data, as bits.
SINGLE, DOUBLE = 1, 2

# Sums and products are flat, so only alternating constructions get this deep.
_DEEPEST = 50


class Node:
    """A function or an operator. It never changes once it is made."""

    # NumPy and pandas leave `array @ node` and `scalar * node` to the node.
    __array_ufunc__ = None
    __pandas_priority__ = 5000

    _precision = 0
    _depth = 0
    # Data without rows serve as an agent's empty shard, and are refused in any other use.
    _may_lack_rows = False
    _lacks_rows = False
    _shown: tuple[str, ...] = ()
    _kept: tuple[Any, Any] | None = None

    def _floats(self, name: str, value: Any) -> Floats:
        array = numbers(name, value, may_lack_rows=self._may_lack_rows)
        self._precision |= data_precision(array)
        self._lacks_rows |= not array.size
        return contiguous(array, float_type(array))

    def _values(self, name: str, value: Any) -> Floats | float:
        """Reads a parameter that is one number or an array."""
        if type(value) is float:
            return value
        array = self._floats(name, value)
        return array if array.ndim else float(array)

    def _contain(self, *parts: "Node") -> None:
        for part in parts:
            self._precision |= part._precision
            self._depth = max(self._depth, part._depth + 1)
        if self._depth > _DEEPEST:
            raise ValueError(f"the expression is nested more than {_DEEPEST} levels deep")

    def _keep(self, key: Hashable, build: Callable[[], Built]) -> Built:
        """Reuses the last thing built, with its plans and factorizations."""
        kept = self._kept
        if kept is not None and kept[0] == key:
            reused: Built = kept[1]
            return reused
        try:
            built = build()
        except _native.Refusal as refusal:
            raise self._blame(refusal) from None
        # The collector cannot see a cycle that runs through the extension.
        if not built.calls_python:
            self._kept = key, built
        return built

    def _blame(self, refusal: Exception) -> ValueError:
        return ValueError(f"{type(self).__name__}: {refusal}")

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_kept")}

    def __repr__(self) -> str:
        given = [name for name in self._shown if getattr(self, name) is not None]
        parameters = ", ".join(f"{name}={show(getattr(self, name))}" for name in given)
        return f"{type(self).__name__}({parameters})"


def data_precision(data: Any) -> int:
    """Single numbers, integers and booleans have no say in the precision."""
    if getattr(data, "dtype", None) is None or not data.shape or np.dtype(data.dtype).kind != "f":
        return 0
    return SINGLE if np.dtype(data.dtype).type is np.float32 else DOUBLE


def is_single(array: Floats) -> bool:
    return float_type(array) is np.float32


def show(value: object) -> str:
    """A short text for a parameter."""
    if isinstance(value, np.ndarray) and value.size <= 4:
        return (
            f"[{', '.join(f'{entry:g}' for entry in value.flat)}]"
            if value.ndim == 1
            else _outline(value)
        )
    if isinstance(value, np.ndarray | Compressed):
        return _outline(value)
    if isinstance(value, float):
        return f"{value:g}"
    if isinstance(value, list):
        return f"[{abridge([show(entry) for entry in value], ', ')}]"
    if not isinstance(value, Node) and hasattr(value, "__name__"):
        return str(value.__name__)
    return repr(value)


def abridge(texts: list[str], separator: str) -> str:
    if len(texts) > 8:
        texts = [*texts[:4], f"... ({len(texts) - 5} more)", texts[-1]]
    return separator.join(texts)


def _outline(array: Any) -> str:
    kind = "sparse" if isinstance(array, Compressed) else "array"
    return f"<{'×'.join(map(str, array.shape))} {kind}>"
