"""Warnings that point at the caller's own line."""

import sys
import warnings
from importlib import import_module

# The second wraps every `transform`.
_INNER = ("fenchel.", "sklearn.utils._set_output")


class ConvergenceWarning(UserWarning):
    """A run fell short of its tolerance. A filter on scikit-learn's class catches it too."""

    __module__ = "fenchel"


def warn(message: str, category: type[Warning] = ConvergenceWarning) -> None:
    # scikit-learn takes a second to import, and until then nobody can be watching for its class.
    if category is ConvergenceWarning and "sklearn.exceptions" in sys.modules:
        category = import_module("fenchel._sklearn_warning").ConvergenceWarning
    level = 1
    while sys._getframe(level).f_globals.get("__name__", "").startswith(_INNER):
        level += 1
    warnings.warn(message, category, stacklevel=level + 1)
