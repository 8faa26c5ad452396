"""The manual lists the methods of the method tables, with their options, and no others."""

import re
from pathlib import Path

import pytest

import fenchel as fc

ROOT = Path(__file__).parents[1]


def method_table(crate):
    source = (ROOT / "crates" / crate / "src" / "method.rs").read_text("utf-8")
    rows = re.findall(r'^\s*\w+ "([\w-]+)" \[([^]]*)\],$', source, re.MULTILINE)
    return {name: set(re.findall(r"\w+", options)) for name, options in rows}


def quoted(text):
    return set(re.findall(r"`([\w-]+)[`(]", text))


def section(page, title):
    text = (ROOT / "docs" / page).read_text("utf-8")
    return text.split(f"\n## {title}\n")[1].split("\n## ")[0]


def rows(title):
    """The rows of all tables in a section of the page on methods, by their columns' titles."""
    for table in re.findall(r"(?:^\|.*\n)+", section("methods.md", title), re.MULTILINE):
        header, _, *body = (re.split(r" *\| *", line)[1:-1] for line in table.splitlines())
        yield from (dict(zip(header, cells, strict=True)) for cells in body)


@pytest.mark.parametrize(
    ("crate", "title"), [("solvers", "On one machine"), ("distributed", "Across agents")]
)
def test_the_manual_agrees_with_the_method_table(crate, title):
    listed, on_one_machine = {"auto": set()}, method_table("solvers")
    for row in rows(title):
        assert row["converges"]
        assert row["source"]
        for name in quoted(row["method"]):
            is_borrowed = row["options"] == "as on one machine"
            options = on_one_machine[name] if is_borrowed else quoted(row["options"])
            listed[name] = listed.get(name, set()) | options
    assert listed == method_table(crate)


def test_every_option_is_explained():
    taken = [*method_table("solvers").values(), *method_table("distributed").values()]
    explained = [quoted(row["option"]) for row in rows("Options")]
    assert set().union(*explained) == set().union(*taken)


@pytest.mark.parametrize(
    ("kind", "title"), [(fc.Expression, "Functions"), (fc.Operator, "Operators")]
)
def test_the_manual_lists_the_catalogue(kind, title):
    classes = {name: getattr(fc, name) for name in fc.__all__ if name[0].isupper()}
    names = {name for name, each in classes.items() if kind in each.__mro__[1:]}
    assert names - quoted(section("modelling.md", title)) <= {"Function", "FiniteSum"}
