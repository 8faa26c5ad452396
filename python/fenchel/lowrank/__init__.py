"""Matrices of low rank: completion from some entries, and nonnegative factorization."""

from importlib import import_module
from typing import TYPE_CHECKING

from fenchel.lowrank._complete import complete
from fenchel.lowrank._completion import Completion, load

__all__ = ["NMF", "Completion", "complete", "load", "non_negative_factorization"]

if TYPE_CHECKING:
    from fenchel.lowrank._nmf import NMF, non_negative_factorization
else:

    def __getattr__(name: str) -> object:
        # These import scikit-learn, which takes longer than most completions.
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("fenchel.lowrank._nmf"), name)


def __dir__() -> list[str]:
    return __all__
