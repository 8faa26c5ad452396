"""The names of the package that need NumPy."""

from fenchel._admm import admm
from fenchel._functions.calculus import SeparableSum
from fenchel._functions.custom import FiniteSum, Function
from fenchel._functions.expression import Expression
from fenchel._functions.losses import (
    Entropy,
    Hinge,
    Huber,
    LeastSquares,
    Linear,
    LogBarrier,
    LogDet,
    Logistic,
    Multinomial,
    Poisson,
    Quadratic,
    Quantile,
    SquaredHinge,
)
from fenchel._functions.norms import (
    L1,
    L2,
    GroupL2,
    LInf,
    Nuclear,
    SortedL1,
    SquaredL2,
    TotalVariation,
)
from fenchel._functions.penalties import L0, Cauchy, Hyperbolic, Mcp, Scad, Welsch
from fenchel._functions.sets import (
    Affine,
    Box,
    HalfSpace,
    L1Ball,
    L2Ball,
    NonNegative,
    PsdCone,
    RankAtMost,
    SecondOrderCone,
    Simplex,
    SparsityAtMost,
)
from fenchel._iterations import fixed_point, majorize_minimize
from fenchel._lista import Lista
from fenchel._minimize import minimize
from fenchel._operators.algebra import Operator, Stack
from fenchel._operators.catalogue import (
    Convolution,
    Dct,
    Diagonal,
    Downsample,
    Fourier,
    Gradient,
    Identity,
    Mask,
    PerChannel,
    Wavelet,
)
from fenchel._operators.matrices import as_operator
from fenchel._palm import palm
from fenchel._plot import plot
from fenchel._result import Iterate, Result, Trace

__all__ = [
    "L0",
    "L1",
    "L2",
    "Affine",
    "Box",
    "Cauchy",
    "Convolution",
    "Dct",
    "Diagonal",
    "Downsample",
    "Entropy",
    "Expression",
    "FiniteSum",
    "Fourier",
    "Function",
    "Gradient",
    "GroupL2",
    "HalfSpace",
    "Hinge",
    "Huber",
    "Hyperbolic",
    "Identity",
    "Iterate",
    "L1Ball",
    "L2Ball",
    "LInf",
    "LeastSquares",
    "Linear",
    "Lista",
    "LogBarrier",
    "LogDet",
    "Logistic",
    "Mask",
    "Mcp",
    "Multinomial",
    "NonNegative",
    "Nuclear",
    "Operator",
    "PerChannel",
    "Poisson",
    "PsdCone",
    "Quadratic",
    "Quantile",
    "RankAtMost",
    "Result",
    "Scad",
    "SecondOrderCone",
    "SeparableSum",
    "Simplex",
    "SortedL1",
    "SparsityAtMost",
    "SquaredHinge",
    "SquaredL2",
    "Stack",
    "TotalVariation",
    "Trace",
    "Wavelet",
    "Welsch",
    "admm",
    "as_operator",
    "fixed_point",
    "majorize_minimize",
    "minimize",
    "palm",
    "plot",
]
