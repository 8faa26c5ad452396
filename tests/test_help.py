"""`help()` explains every public name and parameter."""

import dataclasses
import inspect
import re

import pytest

import fenchel as fc

MODULES = [fc, *(getattr(fc, name) for name in fc._MODULES)]


def is_ours(thing):
    return (getattr(thing, "__module__", None) or "").startswith("fenchel")


def public(module):
    """Each function, class and method that the module offers, after its name."""
    for name in module.__all__:
        thing = getattr(module, name)
        if callable(thing) and is_ours(thing):
            yield name, thing
        if inspect.isclass(thing) and is_ours(thing):
            for member, value in inspect.getmembers(thing):
                value = getattr(value, "fget", None) or getattr(value, "func", value)
                if not member.startswith("_") and inspect.isfunction(value) and is_ours(value):
                    yield f"{name}.{member}", value


def parameters(thing):
    if dataclasses.is_dataclass(thing) and not hasattr(thing, "fit"):
        return []  # a result, which no user makes
    try:
        given = inspect.signature(thing).parameters
    except ValueError:  # an exception, or a class that only the extension makes
        return []
    return [name for name in given if name != "self" and not name.startswith("_")]


def mentions(text, name):
    """A single letter may stand in a formula, such as Ax."""
    return name in text if len(name) == 1 else re.search(rf"\b{name}\b", text, re.ASCII)


@pytest.mark.parametrize("module", MODULES, ids=lambda module: module.__name__)
def test_every_name_and_parameter_is_explained(module):
    assert module.__doc__
    faults = []
    for name, thing in public(module):
        # A class does not inherit its text, and a dataclass without any shows its signature.
        text = (thing.__doc__ if inspect.isclass(thing) else inspect.getdoc(thing)) or ""
        if not text or text.startswith(f"{name}("):
            faults.append(f"{name} has no docstring")
        elif unnamed := [each for each in parameters(thing) if not mentions(text, each)]:
            faults.append(f"{name} does not mention {', '.join(unnamed)}")
    assert not faults, "\n".join(faults)
