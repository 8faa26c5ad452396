"""The function's interface, and sums of terms."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import Floats, floats
from fenchel._functions.lowering import Factor, Shift, Step, Term, as_problem
from fenchel._node import Node, abridge, is_single, show
from fenchel._operators.algebra import Operator
from fenchel._operators.algebra import Sum as OperatorSum
from fenchel._operators.matrices import OperatorLike, read_operator
from fenchel._parameters import finite, is_number, nonzero, real
from fenchel._shapes import Shape, broadcast, broadcasts, mismatch, spread


class Expression(Node, ABC):
    """A function of an array: one from the catalogue, your own, or a sum of terms made of those.

    `f + g`, `c * f` and `f / c` with c ≥ 0, and `f @ L`, which is x ↦ f(Lx), are functions again.
    Arrays given to a function are borrowed: leave them unchanged while it is in use.
    """

    @property
    @abstractmethod
    def _terms(self) -> tuple[Term, ...]: ...

    def __call__(self, x: ArrayLike) -> float:
        """f(x), which is infinite outside the domain."""
        built, point = self._at("x", x)
        return built.value(point)

    def gradient(self, x: ArrayLike) -> Floats:
        """∇f(x), if f is smooth."""
        built, point = self._at("x", x)
        out = np.empty(point.shape, point.dtype)
        built.gradient(point, out)
        return out[()] if out.ndim == 0 else out

    def prox(self, v: ArrayLike, step: float = 1.0) -> Floats:
        """argminₓ f(x) + ‖x − v‖²/(2·step). For a set it is the projection.

        A convex function with no closed form for it, such as a sum, is minimized numerically.
        """
        built, point = self._at("v", v)
        out = np.empty(point.shape, point.dtype)
        built.prox(point, step if type(step) is float else real("step", step), out)
        return out[()] if out.ndim == 0 else out

    def conjugate(self) -> "Expression":
        """u ↦ supₓ uᵀx − f(x), for a convex f."""
        from fenchel._functions.calculus import Conjugate  # it imports this module

        return Conjugate(self)

    def moreau_envelope(self, gamma: float) -> "Expression":
        """x ↦ min over z of f(z) + ‖z − x‖²/(2·gamma): a smooth function, for a convex f."""
        from fenchel._functions.calculus import MoreauEnvelope  # it imports this module

        return MoreauEnvelope(self, gamma)

    def shift(self, b: ArrayLike) -> "Expression":
        """x ↦ f(x − b)"""
        shifted = Sum((), self)
        shifted.terms = self._after(Shift(shifted._values("b", b)))
        return shifted

    def precompose(self, a: float) -> "Expression":
        """x ↦ f(a·x), for a number a other than zero."""
        return Sum(self._after(Factor(nonzero("a", a))), self)

    def __matmul__(self, operator: OperatorLike) -> "Expression":
        inner = read_operator("operator", operator)
        return Sum(self._after(inner), self, inner)

    def _after(self, step: Step) -> tuple[Term, ...]:
        return tuple(Term(atom, scale, (step, *steps)) for atom, scale, steps in self._terms)

    def __add__(self, other: "Expression | int") -> "Expression":
        if isinstance(other, Expression):
            return Sum(self._terms + other._terms, self, other)
        if is_number(other) and other == 0:  # where `sum` starts
            return self
        raise TypeError(f"only functions can be added to a function, not {show(other)}")

    __radd__ = __add__

    def __sub__(self, other: "Expression") -> "Expression":
        return self + -other

    def __mul__(self, factor: float) -> "Expression":
        number = finite("factor", factor)
        return Sum(tuple(_scaled(term, number) for term in self._terms), self)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "Expression":
        return self * (1 / nonzero("divisor", divisor))

    def __neg__(self) -> "Expression":
        return self * -1

    def _whole(self, shape: Shape, single: bool) -> _native.Function:
        """All of its terms as one function of the extension."""
        return _native.Function("Sum", single, as_problem(self._terms, shape, single))

    def _built(self, point: Floats) -> _native.Function:
        key = point.shape, is_single(point)
        return self._keep(key, lambda: self._whole(*key))

    def _at(self, name: str, x: Any) -> tuple[_native.Function, Floats]:
        """Its form in the extension, and x as that takes it. An x like the last needs no work."""
        kept = self._kept
        if kept is not None and _native.is_ready(x, kept[0]):
            return kept[1], x
        point = floats(name, x)
        return self._built(point), point

    def _blame(self, refusal: Exception) -> ValueError:
        return ValueError(str(refusal))  # which names the term already


def _scaled(term: Term, factor: float) -> Term:
    atom, scale, steps = term
    if factor < 0:
        if not atom._is_odd:
            raise ValueError(f"factor: must be at least 0 to multiply {atom}, not {factor:g}")
        steps = (*steps, Factor(-1.0))
    return Term(atom, finite("factor", scale * abs(factor)), steps)


class Sum(Expression):
    """The terms in the order written."""

    _may_lack_rows = True

    def __init__(self, terms: tuple[Term, ...], *sources: Node) -> None:
        self.terms = terms
        for source in sources:
            self._precision |= source._precision
            self._depth = max(self._depth, source._depth)

    @property
    def _terms(self) -> tuple[Term, ...]:
        return self.terms

    def __repr__(self) -> str:
        return abridge([_written(term) for term in self.terms], " + ")


def _written(term: Term) -> str:
    text, is_open = repr(term.atom), False
    for step in reversed(term.steps):
        if isinstance(step, Operator):
            is_bare = not isinstance(step, OperatorSum) and " * " not in repr(step)
            text, is_open = f"{text} @ {step}" if is_bare else f"{text} @ ({step})", True
        else:
            call = "shift" if isinstance(step, Shift) else "precompose"
            text, is_open = f"{f'({text})' if is_open else text}.{call}({show(step[0])})", False
    return text if term.scale == 1 else f"{term.scale:g} * {text}"


class Split(NamedTuple):
    """An atom written as another one after an operator."""

    atom: "Atom"
    operator: Operator


class Atom(Expression):
    """A function that the extension knows by the name of its class."""

    # The shape that its parameters suggest for its argument.
    _hint: Shape | None = None
    # Whether −f(x) = f(−x), so that it may be negated.
    _is_odd = False

    def __init__(self, **parameters: ArrayLike) -> None:
        """Takes parameters that broadcast against the argument, and checks them at once."""
        values = {name: self._values(name, value) for name, value in parameters.items()}
        vars(self).update(values)
        self._shown = tuple(values)
        shapes = [value.shape for value in values.values() if isinstance(value, np.ndarray)]
        self._hint = broadcast(shapes)
        if shapes and self._hint is None:
            raise ValueError(f"{' and '.join(values)}: the shapes {shapes} do not broadcast")
        if self._shown and not self._lacks_rows:
            self._try(self._hint or (1,))

    def _try(self, shape: Shape) -> None:
        try:
            self._build(shape, single=False)
        except _native.Refusal as refusal:
            raise Node._blame(self, refusal) from None

    @property
    def _terms(self) -> tuple[Term, ...]:
        return (Term(self, 1.0, ()),)

    def _check(self, shape: Shape) -> None:
        """Refuses a shape that it cannot take."""
        if self._hint is not None and not broadcasts(self._hint, shape):
            raise mismatch(self._hint, shape)

    def _split(self, shape: Shape) -> Split | None:
        """What solvers should see in its place."""
        return None

    def _arguments(self, shape: Shape, single: bool) -> tuple[Any, ...]:
        """What the extension builds it from."""
        return tuple(spread(getattr(self, name), shape) for name in self._shown)

    def _build(self, shape: Shape, single: bool) -> _native.Function:
        return _native.Function(type(self).__name__, single, self._arguments(shape, single))


class Parametric(Atom):
    """An atom whose parameters are single numbers."""

    def __init__(self, **parameters: float) -> None:
        vars(self).update(parameters)
        self._shown = tuple(parameters)
        self._try((1,))


class OfMatrix(Atom):
    """An atom of a matrix."""

    _is_square = False

    def _check(self, shape: Shape) -> None:
        if len(shape) != 2 or (self._is_square and shape[0] != shape[1]):
            raise mismatch("(n, n)" if self._is_square else "(m, n)", shape)

    def _arguments(self, shape: Shape, single: bool) -> tuple[Any, ...]:
        return *super()._arguments(shape, single), *(shape[:1] if self._is_square else shape)


def read_function(name: str, value: object) -> Expression:
    if not isinstance(value, Expression):
        advice = "; wrap a callable in fenchel.Function" if callable(value) else ""
        raise TypeError(f"{name}: must be a Fenchel function, not {type(value).__name__}{advice}")
    return value
