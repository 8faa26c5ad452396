"""Nonnegative matrix factorization, with scikit-learn's interface."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from fenchel import _native
from fenchel._arrays import Floats, Matrix, Vector, float_type, is_sparse, unlabelled
from fenchel._help import explained
from fenchel._native import Factorization
from fenchel._parameters import choice, flag, integer, real, seed, threads
from fenchel._progress import Bar
from fenchel._warnings import warn
from fenchel.linear_model._data import as_doubles, as_matrix

_BETAS = {"frobenius": 2.0, "kullback-leibler": 1.0, "itakura-saito": 0.0}
_INITS = {name: name for name in ("random", "nndsvd", "nndsvda", "nndsvdar", "custom")}
_SOLVERS = {name: name for name in ("auto", "cd", "mu", "multiplicative")}
_GLOSSARY = {
    "X": "a row for each sample: an array, a sparse matrix or a frame. NaN is a missing value.",
    "y": "ignored.",
    "n_components": 'the rank. "auto" is that of a custom start or, like None, the columns of X.',
    "init": '"nndsvda" (the default), "nndsvd", "nndsvdar", "random", or "custom" for W and H.',
    "beta_loss": '"frobenius", "kullback-leibler", "itakura-saito", or the β of the divergence.',
    "max_iter": "the most iterations; by default no limit.",
    "random_state": "the seed of the start; None is a fixed one.",
    "alpha_W": "the strength of the penalty on W, for each column of X.",
    "alpha_H": 'the strength of the penalty on H, for each row of X. "same" is `alpha_W`.',
    "l1_ratio": "the share of the l1 norm in the penalties.",
    "ridge": 'stands in for the penalties if X has holes and they are 0. "auto" follows the noise.',
    "verbose": "shows a bar on standard error.",
    "time_limit": "the most seconds.",
    "n_jobs": "the number of threads: None and -1 are all cores, and -2 all but one.",
}

Self = TypeVar("Self", bound="NMF")


class Request(NamedTuple):
    """An `h` without a `w` is held fixed."""

    rank: int
    w: Vector | None
    h: Vector | None
    init: str | None
    solver: str
    beta: float
    alpha_w: float
    alpha_h: float
    l1_ratio: float
    ridge: float | None
    tol: float
    max_iter: int | None
    time_limit: float | None
    threads: int | None
    seed: int
    report: Callable[[int, float, float | None, float, float], None] | None


class Fitted:
    """The attributes that `fit` sets."""

    components_: Floats
    n_components_: int
    reconstruction_err_: float
    n_iter_: int
    objective_: float
    objective_curve_: Vector
    residual_: float
    ridge_: float
    status_: str
    solver_: str


@dataclass(repr=False, eq=False)
class NMF(Fitted, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """Finds W, H ≥ 0 with X ≈ WH, under the objective of scikit-learn's `NMF`.

    NaN in a dense X is a missing value, which `inverse_transform` fills. Unless there is another
    penalty, ½·`ridge_`·(‖W‖² + ‖H‖²) then keeps the fills in bounds. `tol` bounds `residual_`, a
    scale-free measure of stationarity: the problem is not convex, so there is no gap.

    `solver` is "auto" (or "cd") for the accelerated method, which takes any `beta_loss`;
    "multiplicative" for Lee and Seung's updates; or "mu" for those until they slow down, and then
    the accelerated method. `shuffle` has no effect.
    """

    n_components: int | str | None = "auto"
    _: KW_ONLY
    init: str | None = None
    solver: str = "auto"
    beta_loss: float | str = "frobenius"
    tol: float = 1e-4
    max_iter: int | None = None
    random_state: int | np.random.RandomState | np.random.Generator | None = None
    alpha_W: float = 0.0
    alpha_H: float | str = "same"
    l1_ratio: float = 0.0
    ridge: float | str = "auto"
    verbose: int = 0
    shuffle: bool = False
    time_limit: float | None = None
    n_jobs: int | None = None

    def fit(self: Self, X: Any, y: Any = None, W: Any = None, H: Any = None) -> Self:
        """Learns the components H. With `init="custom"`, it starts from W and H."""
        self._fit(X, W, H)
        return self

    def fit_transform(self, X: Any, y: Any = None, W: Any = None, H: Any = None) -> Floats:
        """Learns the components H as `fit` does, and returns W."""
        return self._fit(X, W, H)

    def transform(self, X: Any) -> Floats:
        """The best W for X and the fitted components."""
        check_is_fitted(self)
        x = _matrix(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        # On data of an extreme scale the fitted ridge overflows, and is found anew.
        ridge = self.ridge_ if np.isfinite(self.ridge_) else None
        return self._encode(x, self.components_, ridge)[0]

    def inverse_transform(self, X: Any) -> Floats:
        """WH, for W given as X."""
        check_is_fitted(self)
        w, rank = X if is_sparse(X) else np.asarray(X), len(self.components_)
        if w.shape[-1:] != (rank,):
            raise ValueError(
                f"X: must have {rank} columns, one for each component, not the shape {w.shape}"
            )
        product: Floats = w @ self.components_
        return product

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.sparse = tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _fit(self, X: Any, W: Any, H: Any) -> Floats:
        x = _matrix(X)
        if self.init == "custom":
            h = _factor("H", H, self._rank(x), x.shape[1])
            w = _factor("W", W, x.shape[0], len(h))
            found = self._solve(x, len(h), w.ravel(), h.ravel())
        else:
            if W is not None or H is not None:
                warn("W and H are ignored unless init='custom'", RuntimeWarning)
            found = self._solve(x, self._rank(x) or x.shape[1], None, None)
        validate_data(self, X, skip_check_array=True)
        self.components_ = found.h.reshape(-1, x.shape[1]).astype(float_type(x), copy=False)
        self.n_components_, self.n_iter_ = len(self.components_), found.iterations
        self.reconstruction_err_, self.residual_ = found.reconstruction_error, found.residual
        self.objective_, self.objective_curve_ = found.objective, np.array(found.objectives)
        self.status_, self.solver_, self.ridge_ = found.status, found.method, found.ridge
        self._warn_unless_converged(found)
        return _weights(found, x)

    def _encode(self, x: Matrix, h: Floats, ridge: float | None = None) -> tuple[Floats, int]:
        found = self._solve(x, len(h), None, as_doubles("H", h).ravel(), ridge)
        self._warn_unless_converged(found)
        return _weights(found, x), found.iterations

    def _rank(self, x: Matrix) -> int | None:
        """None if it is left to the start."""
        if self.n_components is None:
            return int(x.shape[1])
        return (
            None if self.n_components == "auto" else integer("n_components", self.n_components, 1)
        )

    def _solve(
        self, x: Matrix, rank: int, w: Vector | None, h: Vector | None, ridge: float | None = None
    ) -> Factorization:
        """`ridge` is what "auto" stands for, if that is known."""
        loss, tol = self.beta_loss, real("tol", self.tol)
        max_iter = None if self.max_iter is None else integer("max_iter", self.max_iter)
        time_limit = None if self.time_limit is None else real("time_limit", self.time_limit)
        bar, status = Bar(tol, max_iter, time_limit), None
        request = Request(
            rank,
            w,
            h,
            None if self.init is None else choice("init", self.init, _INITS),
            choice("solver", self.solver, _SOLVERS),
            choice("beta_loss", loss, _BETAS) if isinstance(loss, str) else real("beta_loss", loss),
            real("alpha_W", self.alpha_W),
            real("alpha_H", self.alpha_W if self.alpha_H == "same" else self.alpha_H),
            real("l1_ratio", self.l1_ratio),
            ridge if self.ridge == "auto" else real("ridge", self.ridge),
            tol,
            max_iter,
            time_limit,
            threads(self.n_jobs),
            seed(self.random_state),
            bar.update if self.verbose else None,
        )
        try:
            found = _native.factorize(x, request)
            status = found.status
        finally:
            bar.close(status)
        return found

    def _warn_unless_converged(self, found: Factorization) -> None:
        # With tol=0, running out of iterations is what was asked for.
        if found.status != "converged" and not (self.tol == 0 and found.status == "max_iter"):
            advice = "; solver='auto' gets further" if found.method == "multiplicative" else ""
            state = f"{found.message}, at a residual of {found.residual:.1e}{advice}"
            warn(f"NMF did not converge: {state}")


def non_negative_factorization(
    X: Any,
    W: Any = None,
    H: Any = None,
    n_components: int | str | None = "auto",
    *,
    update_H: bool = True,
    **parameters: Any,
) -> tuple[Floats, Floats, int]:
    """Returns W, H and the number of iterations. The other `parameters` are those of `NMF`.

    With `update_H` false, it finds the best W for the given H.
    """
    model = NMF(n_components, **parameters)
    if flag("update_H", update_H):
        return model._fit(X, W, H), model.components_, model.n_iter_
    if W is not None:
        warn("W is ignored when update_H=False", RuntimeWarning)
    x = _matrix(X)
    h = _factor("H", H, model._rank(x), x.shape[1])
    w, iterations = model._encode(x, h)
    return w, h.astype(w.dtype), iterations


for _entry in (NMF, NMF.fit, NMF.fit_transform, non_negative_factorization):
    explained(_entry, _GLOSSARY)


def _matrix(X: Any) -> Matrix:
    """Masked entries are missing, as are a frame's nulls."""
    if np.ma.isMaskedArray(X):
        X = np.ma.filled(X.astype(float_type(X)), np.nan)
    return as_matrix(X if hasattr(X, "sparse") else unlabelled("X", X))


def _factor(name: str, given: Any, rows: int | None, columns: int) -> Vector:
    if given is None:
        raise ValueError(f"{name}: must be given, as the start or as the fixed factor")
    factor = as_doubles(name, given)
    expected = (rows or len(factor), columns)
    if factor.shape != expected:
        raise ValueError(f"{name}: must have the shape {expected}, not {factor.shape}")
    if not factor.any():
        raise ValueError(f"{name}: is full of zeros")
    return factor


def _weights(found: Factorization, x: Matrix) -> Floats:
    return found.w.reshape(x.shape[0], -1).astype(float_type(x), copy=False)
