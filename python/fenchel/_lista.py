"""`Lista`: a trained network that stands in for a lasso solver."""

import inspect
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from fenchel import _native
from fenchel._arrays import Floats, contiguous, float_type, floats, numbers
from fenchel._parameters import FilePath, existing_path, integer, real, required_path, seed, threads


class Lista:
    """Maps signals y near to argmin ½‖Az − y‖² + alpha·‖z‖₁, at the cost of a few ISTA iterations.

    - `dictionary`: A, with a row for each entry of a signal and a column for each atom.
    - `layers`: each costs one iteration. Their steps, thresholds, momenta and matrices are trained.
    - `max_iter`, `time_limit`: the steps of Adam, 400 by default, and the most seconds for them.
    - `n_jobs`, `random_state`: all cores; 0. The number of threads changes no bit of a result.

    After `fit`, `objective_` is the mean objective on held-out signals, and `n_iter_` the steps
    taken. Codes come with no certificate, and are good only for signals like those given to `fit`.
    """

    objective_: float
    n_iter_: int

    def __init__(
        self,
        dictionary: ArrayLike,
        alpha: float = 1.0,
        layers: int = 10,
        *,
        max_iter: int | None = None,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.dictionary, self.alpha, self.layers = dictionary, alpha, layers
        self.max_iter, self.time_limit = max_iter, time_limit
        self.n_jobs, self.random_state = n_jobs, random_state
        self._network: _native.Lista | None = None

    def fit(self, signals: ArrayLike, y: Any = None) -> "Lista":
        """Trains on sample signals, one a row. Their codes are not needed, and `y` is ignored."""
        dictionary = floats("dictionary", self.dictionary).astype(float, copy=False)
        if dictionary.ndim != 2:
            raise ValueError(f"dictionary: must be a matrix, not of the shape {dictionary.shape}")
        limits = (
            None if self.max_iter is None else integer("max_iter", self.max_iter),
            None if self.time_limit is None else real("time_limit", self.time_limit),
            threads(self.n_jobs),
            seed(self.random_state),
        )
        alpha, layers = real("alpha", self.alpha), integer("layers", self.layers, least=1)
        rows = _rows(numbers("signals", signals), dictionary.shape)
        self._network, run = _native.Lista.fit(dictionary, alpha, layers, rows, limits)
        self.objective_, self.n_iter_ = run.objective, run.iterations
        return self

    def transform(self, signals: ArrayLike) -> Floats:
        """The code of one signal, or of each row of `signals`. It is `float32` if they are."""
        network, given = self._fitted(), numbers("signals", signals, may_lack_rows=True)
        rows = _rows(given, network.shape)
        codes = np.empty((len(rows), network.shape[1]), rows.dtype)
        network.transform(rows, codes, threads(self.n_jobs))
        return codes.reshape(*given.shape[:-1], network.shape[1])

    def fit_transform(self, signals: ArrayLike, y: Any = None) -> Floats:
        """Trains as `fit` does, and returns the codes of the same `signals`. `y` is ignored."""
        return self.fit(signals).transform(signals)

    def save(self, path: FilePath) -> None:
        """Writes the network to `path` as JSON, whole or not at all."""
        self._fitted().save(required_path("path", path))

    @classmethod
    def load(cls, path: FilePath) -> "Lista":
        """Reads what `save` wrote, ready for `transform`."""
        network = _native.Lista.load(existing_path("path", path))
        dictionary, alpha, layers = network.blueprint()
        model = cls(dictionary.reshape(network.shape), alpha, layers)
        model._network = network
        return model

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The arguments of the constructor, for scikit-learn. `deep` has no effect."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **parameters: Any) -> "Lista":
        """Changes these `parameters` of the constructor, for the next `fit`."""
        if unknown := sorted(parameters.keys() - self.get_params().keys()):
            raise ValueError(f"{unknown[0]}: is no parameter of Lista")
        vars(self).update(parameters)
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return self._network is not None

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import Tags, TargetTags, TransformerTags  # slow to import

        return Tags(None, TargetTags(required=False), TransformerTags(["float64", "float32"]))

    def _fitted(self) -> _native.Lista:
        if self._network is None:
            raise ValueError("this Lista is not trained yet: call fit first")
        return self._network

    def __repr__(self) -> str:
        shape = "×".join(map(str, np.shape(self.dictionary)))
        return f"Lista({shape} dictionary, alpha={self.alpha}, layers={self.layers})"


def _rows(signals: Floats, shape: tuple[int, ...]) -> Floats:
    if signals.ndim not in (1, 2) or signals.shape[-1] != shape[0]:
        hint = "; its atoms must be columns" if signals.shape[-1:] == shape[1:] else ""
        raise ValueError(
            f"signals: must be rows of {shape[0]} entries, not of the shape {signals.shape}, "
            f"since the dictionary has the shape {shape}{hint}"
        )
    return contiguous(signals, float_type(signals)).reshape(-1, shape[0])
