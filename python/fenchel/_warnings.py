"""Warnings that point at the caller's own line."""

import sys
import warnings

# The second wraps every `transform`.
_INNER = ("fenchel.", "sklearn.utils._set_output")


def warn(message: str, category: type[Warning]) -> None:
    level = 1
    while sys._getframe(level).f_globals.get("__name__", "").startswith(_INNER):
        level += 1
    warnings.warn(message, category, stacklevel=level + 1)
