"""Penalized least squares at a strength chosen by cross-validation."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar

from numpy.typing import ArrayLike

from fenchel._arrays import Vector
from fenchel.linear_model._regression import LeastSquares
from fenchel.linear_model._validation import AlphaCV, Search


@dataclass(repr=False, eq=False)
class LeastSquaresCV(LeastSquares, AlphaCV):
    mse_path_: Vector = field(init=False)

    def _keep_search(self, search: Search) -> None:
        super()._keep_search(search)
        self.mse_path_ = -2 * search.scores.squeeze()


@dataclass(repr=False, eq=False)
class _SparseCV(LeastSquaresCV):
    path: ClassVar[Any]
    _: KW_ONLY
    precompute: Any = "auto"
    selection: str = "cyclic"


@dataclass(repr=False, eq=False)
class LassoCV(_SparseCV):
    """`Lasso` at the alpha with the least cross-validated mean squared error.

    With ``rule="one-standard-error"`` it takes the largest alpha whose error is within one
    standard error of the least. `cv_predictions_` holds each row's out-of-fold prediction.
    """

    l1_ratio: ClassVar[float] = 1.0


@dataclass(repr=False, eq=False)
class ElasticNetCV(_SparseCV):
    """`ElasticNet` with alpha, and `l1_ratio` if that is a list, chosen as in `LassoCV`."""

    _: KW_ONLY
    l1_ratio: ArrayLike = 0.5
