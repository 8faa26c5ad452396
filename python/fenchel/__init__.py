"""Optimization that proves its answers.

Everything loads on first use, so that importing the package imports neither NumPy nor
scikit-learn.
"""

from importlib import import_module
from typing import TYPE_CHECKING

# Not lazy: a rank that exits before its first distributed call must still tell the others.
from fenchel import _departure as _departure
from fenchel._native import __version__ as __version__
from fenchel._warnings import ConvergenceWarning as ConvergenceWarning

_MODULES = (
    "analysis",
    "conformance",
    "control",
    "distributed",
    "imaging",
    "linear_model",
    "lowrank",
    "qp",
)

if TYPE_CHECKING:
    from fenchel import analysis as analysis
    from fenchel import conformance as conformance
    from fenchel import control as control
    from fenchel import distributed as distributed
    from fenchel import imaging as imaging
    from fenchel import linear_model as linear_model
    from fenchel import lowrank as lowrank
    from fenchel import qp as qp
    from fenchel._api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        if name in _MODULES:
            return import_module(f"fenchel.{name}")
        if name == "__all__":
            return __dir__()
        if name.startswith("_") or name not in (api := import_module("fenchel._api")).__all__:
            raise AttributeError(f"module 'fenchel' has no attribute {name!r}")
        globals()[name] = getattr(api, name)
        return globals()[name]


def __dir__() -> list[str]:
    return ["ConvergenceWarning", "__version__", *_MODULES, *import_module("fenchel._api").__all__]
