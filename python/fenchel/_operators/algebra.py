"""The operator's interface, and its sums, products, multiples, adjoints and stacks."""

from collections.abc import Iterable
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import Floats, floats, is_sparse, numbers
from fenchel._node import SINGLE, Node, abridge, is_single
from fenchel._parameters import finite, is_number, nonzero
from fenchel._shapes import Shape, matches, mismatch

if TYPE_CHECKING:
    from fenchel._operators.matrices import OperatorLike


class Plan(NamedTuple):
    """How to apply an operator to arrays of one shape and precision."""

    layout: tuple[Shape, bool]
    built: _native.Operator
    adjoint: bool
    gives: Shape


class Operator(Node):
    """A linear map L from arrays of `input_shape` to arrays of `output_shape`.

    `L @ x` applies it, to x or to x flattened. `L.T`, `L + M`, `L - M`, `L @ M` and `c * L` are
    operators, where M may also be a matrix or a SciPy `LinearOperator`. SciPy's iterative solvers
    take an operator as it is.
    """

    input_shape: Shape
    output_shape: Shape
    _kept_wide: "tuple[int, Operator | None] | None" = None
    _kept_plan: Plan | None = None

    def _arguments(self, single: bool) -> tuple[Any, ...]:
        """What the extension builds it from."""
        return (self.input_shape,)

    def _build(self, single: bool) -> _native.Operator:
        return _native.Operator(type(self).__name__, single, self._arguments(single))

    def _built(self, single: bool) -> _native.Operator:
        return self._keep(single, lambda: self._build(single))

    def _on_columns(self, count: int) -> "Operator | None":
        """The same map on each column of a matrix, if it is made of matrices."""
        return None

    def _widened(self, count: int) -> "Operator | None":
        """Reuses the last form on columns, which has checked its matrices and made its plans."""
        kept = self._kept_wide
        if kept is None or kept[0] != count:
            kept = self._kept_wide = count, self._on_columns(count)
        return kept[1]

    def _taking(self, shape: Shape) -> "Operator | None":
        """The form of it that takes this shape, if there is one."""
        if len(shape) == 2 and shape[:1] == self.input_shape and (wide := self._widened(shape[1])):
            return wide
        return self if matches(shape, self.input_shape) else None

    def _giving(self, shape: Shape | None) -> "Operator":
        """The form of it that gives this shape, if there is one, and otherwise itself."""
        if shape and len(shape) == 2 and shape[:1] == self.output_shape:
            return self._widened(shape[1]) or self
        return self

    def _fitted(self, shape: Shape) -> "Operator":
        fitted = self._taking(shape)
        if fitted is None:
            raise mismatch(self.input_shape, shape)
        return fitted

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of its matrix."""
        return prod(self.output_shape), prod(self.input_shape)

    @property
    def dtype(self) -> "np.dtype[Any]":
        """The precision of its data. A product has the precision of the array it is given."""
        return np.dtype(np.float32 if self._precision == SINGLE else np.float64)

    @property
    def T(self) -> "Operator":
        """The adjoint."""
        return Adjoint(self)

    def __call__(self, x: ArrayLike) -> Floats:
        """Lx"""
        plan = self._kept_plan
        point: Any = x
        if plan is None or not _native.is_ready(point, plan.layout):
            point = floats("x", x)
            plan = self._plan(point, adjoint=False)
            if not plan.built.calls_python:
                self._kept_plan = plan
        out = np.empty(plan.gives, point.dtype)
        plan.built.apply(point, out, plan.adjoint)
        return out

    def matvec(self, x: ArrayLike) -> Floats:
        """Lx on flat vectors, as SciPy asks."""
        return self(np.ravel(x)).ravel()

    def rmatvec(self, x: ArrayLike) -> Floats:
        """Lᵀx on flat vectors, as SciPy asks."""
        return self.T.matvec(x)

    def _plan(self, x: Floats, adjoint: bool) -> Plan:
        fitted = self._giving(x.shape) if adjoint else self._taking(x.shape) or self
        takes, gives = fitted.input_shape, fitted.output_shape
        if adjoint:
            takes, gives = gives, takes
        if not matches(x.shape, takes):
            raise ValueError(f"x: has the shape {x.shape}, but the operator takes {takes}")
        single = is_single(x)
        return Plan((x.shape, single), fitted._built(single), adjoint, gives)

    def __matmul__(self, other: "OperatorLike") -> Any:
        if type(other) is np.ndarray and other.shape == self.input_shape:
            return self.__call__(other)  # quicker than self(other)
        if isinstance(other, Node) or is_sparse(other) or hasattr(other, "matvec"):
            return Product(self, _read(other))
        array = numbers("x", other)
        if array.ndim == 2 and len(array) == self.shape[1] and not self._taking(array.shape):
            return Product(self, _read(array))
        return self(array)

    def __rmatmul__(self, other: "OperatorLike") -> Any:
        return self.T(other) if np.ndim(other) == 1 else Product(_read(other), self)

    def __add__(self, other: "OperatorLike") -> "Operator":
        return self if is_number(other) and other == 0 else Sum(self, _read(other))

    def __radd__(self, other: "OperatorLike") -> "Operator":
        return self.__add__(other)

    def __sub__(self, other: "OperatorLike") -> "Operator":
        return self + -_read(other)

    def __rsub__(self, other: "OperatorLike") -> "Operator":
        return (-self).__add__(other)

    def __mul__(self, factor: float) -> "Operator":
        return Scaled(finite("factor", factor), self)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Operator":
        return self * (1 / nonzero("divisor", divisor))

    def __neg__(self) -> "Operator":
        return self * -1


def _read(value: "OperatorLike", name: str = "operator") -> Operator:
    from fenchel._operators.matrices import read_operator  # it imports this module

    return read_operator(name, value)


class Combination(Operator):
    """An operator made of others."""

    parts: list[Operator]

    def _hold(self, parts: Iterable[Operator], flatten: bool = False) -> None:
        self.parts = []
        for part in parts:
            if flatten and isinstance(part, type(self)):
                self.parts += part.parts
                self._precision |= part._precision
                self._depth = max(self._depth, part._depth)
            else:
                self.parts.append(part)
                self._contain(part)

    def _arguments(self, single: bool) -> tuple[Any, ...]:
        return ([part._build(single) for part in self.parts],)

    def _with_parts(self, parts: list[Operator]) -> Operator:
        return type(self)(*parts)

    def _on_columns(self, count: int) -> Operator | None:
        parts = [wide for part in self.parts if (wide := part._widened(count))]
        return self._with_parts(parts) if len(parts) == len(self.parts) else None

    def _texts(self) -> list[str]:
        return [f"({part})" if isinstance(part, Sum) else repr(part) for part in self.parts]


class Adjoint(Combination):
    def __init__(self, operator: Operator) -> None:
        self._hold([operator])
        self.input_shape, self.output_shape = operator.output_shape, operator.input_shape

    @property
    def T(self) -> Operator:
        return self.parts[0]

    def _plan(self, x: Floats, adjoint: bool) -> Plan:
        return self.T._plan(x, not adjoint)  # with what it has built

    def __repr__(self) -> str:
        return f"({self.T}).T" if isinstance(self.T, Combination) else f"{self.T}.T"


class Scaled(Combination):
    factor: float

    def __init__(self, factor: float, operator: Operator) -> None:
        if isinstance(operator, Scaled):
            factor, operator = finite("factor", factor * operator.factor), operator.parts[0]
        self._hold([operator])
        self.factor = factor
        self.input_shape, self.output_shape = operator.input_shape, operator.output_shape

    def _arguments(self, single: bool) -> tuple[Any, ...]:
        return self.factor, *super()._arguments(single)

    def _with_parts(self, parts: list[Operator]) -> Operator:
        return Scaled(self.factor, *parts)

    def __repr__(self) -> str:
        return f"{self.factor:g} * {self._texts()[0]}"


class Sum(Combination):
    def __init__(self, *parts: Operator) -> None:
        self._hold(parts, flatten=True)
        self.input_shape = _shared("take", [part.input_shape for part in parts])
        self.output_shape = _shared("give", [part.output_shape for part in parts])

    def __repr__(self) -> str:
        return abridge(self._texts(), " + ")


class Product(Combination):
    def __init__(self, *parts: Operator) -> None:
        fitted = [parts[0]]
        for right in parts[1:]:
            right = right._giving(fitted[-1].input_shape)
            left = fitted[-1]._taking(right.output_shape)
            if left is None:
                raise ValueError(
                    f"operator: {fitted[-1]} takes the shape {fitted[-1].input_shape}, "
                    f"but {right} gives the shape {right.output_shape}"
                )
            fitted[-1:] = left, right
        self._hold(fitted, flatten=True)
        self.input_shape, self.output_shape = fitted[-1].input_shape, fitted[0].output_shape

    def __repr__(self) -> str:
        return abridge(self._texts(), " @ ")


class Stack(Combination):
    """x ↦ (L₁x, L₂x, …), for the `operators` L₁, L₂, ….

    Outputs that all have one shape of several axes are stacked on a new first axis. Any others are
    flattened and joined, as the rows of matrices are.
    """

    _shown = ("parts",)

    def __init__(self, operators: Iterable["OperatorLike"]) -> None:
        if not np.iterable(operators):
            raise TypeError(f"operators: must be a list, not {operators!r}")
        self._hold(_read(part, f"operators[{j}]") for j, part in enumerate(operators))
        if not self.parts:
            raise ValueError("operators: must not be empty")
        self.input_shape = _shared("take", [part.input_shape for part in self.parts])
        first, *others = outputs = [part.output_shape for part in self.parts]
        is_block = len(first) > 1 and all(other == first for other in others)
        self.output_shape = (len(outputs), *first) if is_block else (sum(map(prod, outputs)),)

    def _with_parts(self, parts: list[Operator]) -> Operator:
        stack = Stack(parts)
        stack.output_shape = (*self.output_shape, stack.input_shape[1])
        return stack


def _shared(verb: str, shapes: list[Shape]) -> Shape:
    """The shape that all parts agree on, unflattened if any has it so."""
    fullest = max(shapes, key=len)
    for shape in shapes:
        if not matches(shape, fullest):
            raise ValueError(f"operators: must {verb} the same shape, not {fullest} and {shape}")
    return fullest
