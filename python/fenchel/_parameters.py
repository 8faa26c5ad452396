"""Checks of scalar parameters. The ranges of real numbers are the extension's to check."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import Any

import numpy as np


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
    if not isinstance(value, (float, Real)):  # float first, since testing for Real is slow
        raise TypeError(f"{name}: must be a number, not {value!r}")
    return float(value)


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
