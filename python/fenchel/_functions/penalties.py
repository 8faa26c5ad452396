"""Edge-preserving penalties, and those that are not convex."""

from numpy.typing import ArrayLike

from fenchel._functions.expression import Atom


class Hyperbolic(Atom):
    """Σ √(xᵢ² + delta²): a smooth, convex stand-in for Σ|xᵢ|."""

    def __init__(self, delta: ArrayLike) -> None:
        super().__init__(delta=delta)


class Cauchy(Atom):
    """Σ ln(1 + xᵢ²/delta²). It is smooth and not convex."""

    def __init__(self, delta: ArrayLike) -> None:
        super().__init__(delta=delta)


class Welsch(Atom):
    """Σ 1 − exp(−xᵢ²/(2·delta²)). It is smooth and not convex."""

    def __init__(self, delta: ArrayLike) -> None:
        super().__init__(delta=delta)


class L0(Atom):
    """The number of entries other than zero. It is not convex."""

    def __init__(self) -> None: ...


class Mcp(Atom):
    """The minimax concave penalty Σ p(|xᵢ|).

    p(t) = alpha·t − t²/(2·gamma) up to t = gamma·alpha, and constant beyond.
    """

    def __init__(self, alpha: ArrayLike = 1.0, gamma: ArrayLike = 3.0) -> None:
        super().__init__(alpha=alpha, gamma=gamma)


class Scad(Atom):
    """The smoothly clipped absolute deviation Σ p(|xᵢ|).

    p(0) = 0; the slope of p is alpha up to t = alpha, and falls linearly to 0 at gamma·alpha.
    """

    def __init__(self, alpha: ArrayLike = 1.0, gamma: ArrayLike = 3.7) -> None:
        super().__init__(alpha=alpha, gamma=gamma)
