"""Checks of scalar parameters. The ranges of real numbers are the extension's to check."""

import math
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

FilePath = str | os.PathLike[str]
Chosen = TypeVar("Chosen")


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Puts an argument's name before the complaints of the libraries that read it."""
    try:
        yield
    except TypeError as error:
        raise TypeError(f"{name}: {error}") from error
    except (IndexError, ValueError) as error:
        raise ValueError(f"{name}: {error}") from error


def real(name: str, value: Any) -> float:
    if not is_number(value):
        raise TypeError(f"{name}: must be a number, not {value!r}")
    return float(value)


def is_number(value: Any) -> bool:
    if isinstance(value, (float, int)):  # first, since testing for Real is slow
        return True
    return isinstance(value[()] if isinstance(value, np.ndarray) else value, Real)


def finite(name: str, value: Any) -> float:
    number = real(name, value)
    if not math.isfinite(number):
        raise ValueError(f"{name}: must be finite, not {number}")
    return number


def nonzero(name: str, value: Any) -> float:
    number = finite(name, value)
    if number == 0:
        raise ValueError(f"{name}: must not be zero")
    return number


def text(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(f"{name}: must be a string, not {value!r}")
    return value


def choice(name: str, value: Any, choices: Mapping[str, Chosen]) -> Chosen:
    if not (isinstance(value, str) and value in choices):
        raise ValueError(f"{name}: must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return choices[value]


def check_callable(name: str, value: Any, optional: bool = False) -> None:
    if not (callable(value) or (optional and value is None)):
        raise TypeError(f"{name}: must be callable, not {type(value).__name__}")


def integer(name: str, value: Any, least: int = 0, most: int = 2**63 - 1) -> int:
    if not is_integer(value):
        raise TypeError(f"{name}: must be an integer, not {value!r}")
    if not least <= value <= most:
        raise ValueError(f"{name}: must be from {least} to {most}, not {value}")
    return int(value)


def is_integer(value: Any) -> bool:
    return isinstance(value, (int, Integral))


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, (int, np.bool_)) or value not in (0, 1):
        raise TypeError(f"{name}: must be True or False, not {value!r}")
    return bool(value)


def threads(n_jobs: Any) -> int | None:
    """None is every core. As in joblib, so is -1, and -2 is all but one."""
    if n_jobs is None or n_jobs == -1:
        return None
    if is_integer(n_jobs) and n_jobs < 0:
        return max(1, (os.cpu_count() or 1) + 1 + int(n_jobs))
    return integer("n_jobs", n_jobs, least=1)


def seed(random_state: Any) -> int:
    """None is a fixed seed, so that fits are reproducible by default."""
    if random_state is None:
        return 0
    if isinstance(random_state, (np.random.RandomState, np.random.Generator)):
        return int.from_bytes(random_state.bytes(8), "little")
    return integer("random_state", random_state)


def file_path(name: str, value: Any) -> str | None:
    return None if value is None else required_path(name, value)


def required_path(name: str, value: Any) -> str:
    with naming(name):
        return os.fsdecode(value)


def existing_path(name: str, value: Any) -> str:
    """Raises Python's own error if there is no such file."""
    Path(path := required_path(name, value)).stat()
    return path
