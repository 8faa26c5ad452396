"""Optimization that proves its answers.

Everything loads on first use, so that importing the package does not import scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from fenchel._native import __version__

if TYPE_CHECKING:
    from sklearn.exceptions import ConvergenceWarning

    from fenchel import linear_model

__all__ = ["ConvergenceWarning", "__version__", "linear_model"]


def __getattr__(name: str) -> object:
    if name == "linear_model":
        return import_module("fenchel.linear_model")
    if name == "ConvergenceWarning":
        return import_module("sklearn.exceptions").ConvergenceWarning
    raise AttributeError(f"module 'fenchel' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
