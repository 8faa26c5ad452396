"""`admm`: two blocks of variables, tied by linear equations."""

from collections.abc import Mapping
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import Floats, Vector, floats
from fenchel._functions.expression import Expression, read_function
from fenchel._functions.lowering import Lowered, infer_shape, lower_argument
from fenchel._help import explained
from fenchel._node import data_precision
from fenchel._operators.matrices import OperatorLike, read_operator
from fenchel._parameters import check_callable
from fenchel._result import Iterate, TwoBlockIterate, TwoBlockResult
from fenchel._run import Callback, Request, Run
from fenchel._shapes import Shape, broadcasts, matches, mismatch, spread


class Blocks(NamedTuple):
    """The problem. The extension reads these fields by name."""

    f: list[Lowered]
    g: list[Lowered]
    lengths: tuple[int, int]
    a: _native.Operator | None
    b: _native.Operator | None
    c: Vector


@explained
def admm(
    f: Expression,
    g: Expression,
    A: OperatorLike | None = None,
    B: OperatorLike | None = None,
    c: ArrayLike | None = None,
    *,
    x0: ArrayLike | None = None,
    z0: ArrayLike | None = None,
    options: Mapping[str, Any] | None = None,
    tol: float = 1e-6,
    max_iter: int | None = None,
    time_limit: float | None = None,
    callback: Callback | None = None,
    trace: bool = False,
    progress: bool = False,
    threads: int | None = None,
    seed: int = 0,
) -> TwoBlockResult:
    """Minimizes f(x) + g(z) subject to Ax + Bz = c, which by default is x − z = 0.

    The result and the callback's iterates have both `x` and `z`. `dual` has an array for each term
    of f and of g, and last the multiplier of the equations. `x0` and `z0` are the starts.
    """
    check_callable("callback", callback, optional=True)
    target = floats("c", 0.0 if c is None else c)
    x, z = blocks = _Block(("f", "A", "x0"), f, A, x0), _Block(("g", "B", "z0"), g, B, z0)
    rows = _settle(x, z, target.shape)
    length = prod(x.shape)

    def split(state: Iterate) -> dict[str, Any]:
        first, second = np.split(state.x, [length])
        return vars(state) | {"x": first.reshape(x.shape), "z": second.reshape(z.shape)}

    def solve(request: Request) -> tuple[_native.Solution, list[Shape]]:
        f, g = (block.lowered(request.single) for block in blocks)
        a, b = (block.built(request.single) for block in blocks)
        c = np.full(prod(rows), spread(target, rows), float)
        problem = Blocks(f, g, (length, prod(z.shape)), a, b, c)
        return _native.admm(problem, request), [*(term.shape for term in f + g), rows]

    start = None
    if starts := [block.start for block in blocks if block.start is not None]:
        start = np.concatenate(
            [block.flat_start() for block in blocks], dtype=np.result_type(*starts)
        )
    observe = callback and (lambda state: callback(TwoBlockIterate(**split(state))))
    run = Run(
        start, "admm", options, tol, max_iter, time_limit, observe, trace, progress, threads, seed
    )
    precision = x.precision | z.precision | data_precision(target)
    return TwoBlockResult(**split(run(solve, (length + prod(z.shape),), precision)))


class _Block:
    """One variable, with its function, its operator in the equations, and its start."""

    shape: Shape

    def __init__(
        self, names: tuple[str, str, str], function: object, operator: OperatorLike, start: Any
    ) -> None:
        self.names = names
        self.function = read_function(names[0], function)
        self.operator = None if operator is None else read_operator(names[1], operator)
        self.start = None if start is None else floats(names[2], start)
        self.precision = self.function._precision | (self.operator or self.function)._precision

    def suggested(self, rows: Shape | None) -> Shape | None:
        """Its shape, given what is known of that of the equations."""
        if self.start is not None:
            return self.start.shape
        tied = rows if self.operator is None else self.operator._giving(rows).input_shape
        return infer_shape(self.function._terms, tied)

    def image(self, shape: Shape) -> Shape:
        """The shape of its side of the equations."""
        if self.operator is None:
            return shape
        fitted = self.operator._taking(shape)
        if fitted is None:
            raise ValueError(f"{self.names[1]}: {mismatch(self.operator.input_shape, shape)}")
        return fitted.output_shape

    def fix(self, shape: Shape) -> None:
        self.shape, self.operator = shape, self.operator and self.operator._fitted(shape)

    def lowered(self, single: bool) -> list[Lowered]:
        return lower_argument(self.names[0], self.function._terms, self.shape, single)

    def built(self, single: bool) -> _native.Operator | None:
        return None if self.operator is None else self.operator._build(single)

    def flat_start(self) -> Floats:
        return np.zeros(prod(self.shape)) if self.start is None else self.start.ravel()


def _settle(x: _Block, z: _Block, target: Shape) -> Shape:
    """Fixes the shapes of both variables, and returns that of the equations."""
    hints = [
        block.image(shape)
        for block in (x, z)
        if (shape := block.suggested(target or None)) is not None
    ]
    if not hints:
        raise ValueError("x0: is needed, since nothing gives the shape of x")
    rows = max(hints, key=lambda shape: (prod(shape), len(shape)))
    for block in (x, z):
        shape = block.suggested(rows) or ()
        if not matches(block.image(shape), rows):
            raise ValueError(
                f"{block.names[1]}: gives the shape {block.image(shape)}, "
                f"but the other side of the equations has the shape {rows}"
            )
        block.fix(shape)
    if not (broadcasts(target, rows) or matches(target, rows)):
        raise ValueError(f"c: has the shape {target}, but the equations have the shape {rows}")
    return rows
