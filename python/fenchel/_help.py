"""Explains each parameter that many entries share once, and shows it in the `help()` of each."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

Entry = TypeVar("Entry", bound=Callable[..., Any])

_SOLVING = {
    "x0": "the start.",
    "method": "a method's name; by default it is chosen from the problem.",
    "options": "the method's options by name. With none it tunes itself.",
    "tol": "the relative duality gap to reach or, where there is no gap, the residual.",
    "max_iter": "the most iterations.",
    "time_limit": "the most seconds.",
    "callback": "sees an `Iterate` after each iteration, and stops the run by returning True.",
    "trace": "keeps the history, for `plot`.",
    "progress": "shows a bar on standard error.",
    "threads": "the number of threads; by default all cores.",
    "seed": "fixes random choices.",
    "checkpoint": "a file to save the progress in, and to continue from if it exists.",
    "graph": "who may talk to whom: `ring(m)` and the like, a NetworkX graph or a mixing matrix.",
    "comm": "the ranks: `world()`, one of `threads(m)`, or an mpi4py communicator.",
}


def explained(entry: Entry, glossary: Mapping[str, str] = _SOLVING) -> Entry:
    """Ends the docstring with those parameters of `glossary` that it does not yet quote."""
    text = inspect.cleandoc(entry.__doc__ or "")
    lines = [
        f"- `{name}`: {glossary[name]}"
        for name in inspect.signature(entry).parameters
        if name in glossary and f"`{name}`" not in text
    ]
    if text and lines:
        entry.__doc__ = "\n".join([text, "", *lines])
    return entry
