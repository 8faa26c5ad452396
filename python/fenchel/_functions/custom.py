"""The caller's own functions."""

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import Floats, returned
from fenchel._functions.expression import Atom
from fenchel._operators.catalogue import ShapeLike
from fenchel._parameters import check_callable, finite, flag, integer
from fenchel._shapes import Shape, as_shape, mismatch


class Function(Atom):
    """Your own function, from whichever of these callables it has.

    `value(x)` is f(x), infinite outside the domain; `gradient(x)` is ∇f(x); `prox(v, step)` is
    argminₓ f(x) + ‖x − v‖²/(2·step). A denoiser given as `prox` alone is plug-and-play; without
    `value`, a result's `fun` is NaN. Each call gets an array of its own, on the thread that called
    Fenchel, and an exception passes through unchanged.

    `lipschitz` bounds how fast the gradient changes, and is found by backtracking if left out.
    `convex=True` admits the methods that need convexity. `shape` fixes the shape of x.
    """

    def __init__(
        self,
        value: Callable[[Floats], float] | None = None,
        gradient: Callable[[Floats], ArrayLike] | None = None,
        prox: Callable[[Floats, float], ArrayLike] | None = None,
        *,
        lipschitz: float | None = None,
        convex: bool = False,
        shape: ShapeLike | None = None,
    ) -> None:
        self._callables: dict[str, Any] = {"value": value, "gradient": gradient, "prox": prox}
        for name, given in self._callables.items():
            check_callable(name, given, optional=True)
        if value is None and gradient is None and prox is None:
            raise TypeError("value, gradient, prox: give at least one")
        self.lipschitz = None if lipschitz is None else finite("lipschitz", lipschitz)
        if self.lipschitz is not None and self.lipschitz < 0:
            raise ValueError(f"lipschitz: must be at least 0, not {lipschitz}")
        self.convex = flag("convex", convex)
        self._hint = None if shape is None else as_shape("shape", shape)

    def _check(self, shape: Shape) -> None:
        if self._hint not in (None, shape):
            raise mismatch(self._hint, shape)

    def _build(self, shape: Shape, single: bool) -> _native.Function:
        adapters = [
            None if given is None else adapted(name, given, shape, is_value=name == "value")
            for name, given in self._callables.items()
        ]
        facts = self.lipschitz, self.convex, prod(shape)
        return _native.Function("Function", single, (*adapters, *facts, *self._summands(shape)))

    def _summands(self, shape: Shape) -> tuple[Any, ...]:
        """The gradient of one term and the number of terms, if it is a finite sum."""
        return (None,)

    def __repr__(self) -> str:
        given = [name for name, code in self._callables.items() if code is not None]
        return f"{type(self).__name__}({', '.join(f'{name}=...' for name in given)})"


def adapted(
    name: str, code: Callable[..., Any], shape: Shape, is_value: bool = False
) -> Callable[..., Floats]:
    """The caller's code as the extension calls it: from a flat array to a flat array."""

    def call(x: Floats, *rest: float) -> Floats:
        result = code(x.reshape(shape), *rest)
        return (
            returned(name, result, (), float)
            if is_value
            else returned(name, result, shape, x.dtype)
        )

    return call


class FiniteSum(Function):
    """Σ fᵢ(x) over i from 0 to n − 1, from `gradient(x, i)` and, if you have it, `value(x, i)`.

    Stochastic methods call `gradient` for one term at a time. `lipschitz`, `convex` and `shape`
    are as in `Function`, and describe the whole sum.
    """

    def __init__(
        self,
        n: int,
        gradient: Callable[[Floats, int], ArrayLike],
        value: Callable[[Floats, int], float] | None = None,
        *,
        lipschitz: float | None = None,
        convex: bool = False,
        shape: ShapeLike | None = None,
    ) -> None:
        self.n = integer("n", n, least=1)
        check_callable("gradient", gradient)
        check_callable("value", value, optional=True)
        self._value_of, self._gradient_of = value, gradient
        total = None if value is None else self._total_value
        super().__init__(
            total, self._total_gradient, lipschitz=lipschitz, convex=convex, shape=shape
        )

    def _summands(self, shape: Shape) -> tuple[Any, ...]:
        return adapted("gradient", lambda x, i: self._gradient_of(x, int(i)), shape), self.n

    def _total_value(self, x: Floats) -> float:
        return float(self._total("value", self._value_of, x, ()).item())

    def _total_gradient(self, x: Floats) -> Floats:
        return self._total("gradient", self._gradient_of, x, x.shape)

    def _total(self, name: str, code: Any, x: Floats, shape: Shape) -> Floats:
        total = np.zeros(prod(shape))
        for i in range(self.n):
            total += returned(name, code(x.copy(), i), shape, float)
        return total.reshape(shape)
