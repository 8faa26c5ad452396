"""From terms as they were written to the extension's terms: the shape of x, and each fⱼ and Lⱼ."""

from collections.abc import Iterable, Sequence
from math import prod
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fenchel import _native
from fenchel._arrays import Floats
from fenchel._native import Refusal
from fenchel._operators.algebra import Operator, Product
from fenchel._shapes import Shape, broadcast, broadcasts, matches, mismatch, spread

if TYPE_CHECKING:
    from fenchel._functions.expression import Atom


class Shift(NamedTuple):
    """z ↦ z − offset"""

    offset: Floats | float


class Factor(NamedTuple):
    """z ↦ factor·z"""

    factor: float


Step = Operator | Shift | Factor


class Term(NamedTuple):
    """x ↦ scale·atom(z), where z is x taken through `steps` in order. A list never nests."""

    atom: "Atom"
    scale: float
    steps: tuple[Step, ...]

    @property
    def lacks_rows(self) -> bool:
        """Whether it sums over no rows, because the last of its operators gives none."""
        operators = [step for step in self.steps if isinstance(step, Operator)]
        last = getattr(self.atom, "A", operators[-1] if operators else None)
        return last is not None and not all(last.output_shape)


class Lowered(NamedTuple):
    """f(Lx). The extension reads the first two fields by name."""

    function: _native.Function
    operator: _native.Operator | None
    shape: Shape  # of Lx


def infer_shape(terms: Sequence[Term], extra: Shape | None = None) -> Shape | None:
    """The fullest shape of x that a term suggests and all accept; failing that, the first."""
    hints = [hint for hint in dict.fromkeys([*map(_hint, terms), extra]) if hint is not None]
    if len(hints) < 2:
        return hints[0] if hints else None
    candidates = sorted(hints, key=lambda shape: (prod(shape), len(shape)), reverse=True)
    accepted = (shape for shape in [*candidates, broadcast(hints)] if _accept(terms, shape))
    return next(accepted, hints[0])


def _hint(term: Term) -> Shape | None:
    shape = term.atom._hint
    for step in reversed(term.steps):
        if isinstance(step, Operator):
            shape = step._giving(shape).input_shape
        elif isinstance(step, Shift) and isinstance(step.offset, np.ndarray):
            shape = broadcast([shape or (), step.offset.shape]) or shape
    return shape


def _accept(terms: Sequence[Term], shape: Shape | None) -> bool:
    if shape is None:
        return False
    try:
        check_shape(terms, shape)
    except Refusal:
        return False
    return True


def check_shape(terms: Sequence[Term], shape: Shape) -> None:
    for term in terms:
        _fit(term, shape)


def _fit(term: Term, shape: Shape) -> tuple[Term, list[Shape]]:
    """The term for an x of this shape, with the shape that each step and the atom are given."""
    atom, steps, shapes = term.atom, list[Step](), list[Shape]()
    is_image = False

    def unflattened(wanted: Shape | None) -> Shape:
        # An operator's output may be read as the array that it is flattened from, and conversely.
        if is_image and wanted and not broadcasts(wanted, shape) and matches(wanted, shape):
            return wanted
        return shape

    for step in term.steps:
        if isinstance(step, Shift) and isinstance(step.offset, np.ndarray):
            shape = unflattened(step.offset.shape)
            if not broadcasts(step.offset.shape, shape):
                raise mismatch(step.offset.shape, shape)
        shapes.append(shape)
        if isinstance(step, Operator):
            step = step._fitted(shape)
            shape, is_image = step.output_shape, True
        steps.append(step)
    shape = unflattened(atom._hint)
    atom._check(shape)
    if split := atom._split(shape):
        shapes.append(shape)
        steps.append(split.operator)
        atom, shape = split.atom, split.operator.output_shape
    return Term(atom, term.scale, tuple(steps)), [*shapes, shape]


def lower_argument(name: str, terms: Iterable[Term], shape: Shape, single: bool) -> list[Lowered]:
    """The terms of a solving entry's argument."""
    try:
        return lower(terms, shape, single)
    except Refusal as refusal:
        raise ValueError(f"{name}: {refusal}") from None


def lower(terms: Iterable[Term], shape: Shape, single: bool) -> list[Lowered]:
    lowered = []
    for j, term in enumerate(terms):
        try:
            lowered.append(_lower(term, shape, single))
        except Refusal as refusal:
            raise Refusal(f"term {j} ({type(term.atom).__name__}): {refusal}") from None
    return lowered


def _lower(term: Term, shape: Shape, single: bool) -> Lowered:
    # The steps collapse to z = factor·Lx − offset.
    (atom, scale, steps), shapes = _fit(term, shape)
    if term.atom._lacks_rows or not all(shapes[-1]):
        raise Refusal("its data have no entries")
    operators: list[Operator] = []
    factor = 1.0
    offset: Floats | float | None = None
    for step, given in zip(steps, shapes, strict=False):
        if isinstance(step, Shift):
            more = spread(step.offset, given)
            offset = more if offset is None else np.add(offset, more, dtype=float)
        elif isinstance(step, Factor):
            factor *= step.factor
            offset = None if offset is None else np.multiply(step.factor, offset, dtype=float)
        else:
            operators.append(step)
            if offset is not None:
                offset = step(np.full(step.shape[1], offset, dtype=float)).ravel()

    function = atom._build(shapes[-1], single)
    if offset is not None:
        function = _native.Function("Shifted", single, (function, offset))
    if factor != 1:
        function = _native.Function("Precomposed", single, (function, factor))
    if scale != 1:
        function = _native.Function("Scaled", single, (function, scale))
    if len(operators) > 1:
        operators = [Product(*reversed(operators))]
    return Lowered(function, operators[0]._build(single) if operators else None, shapes[-1])


def as_problem(terms: Sequence[Term], shape: Shape, single: bool) -> tuple[Any, ...]:
    """The terms as arguments of a function that is made from all of them."""
    parts = [[part.function, part.operator] for part in lower(terms, shape, single)]
    return parts, prod(shape)
