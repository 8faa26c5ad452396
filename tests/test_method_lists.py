"""The manual lists the methods of the method tables, with their options, and no others."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def method_table(crate):
    source = (ROOT / "crates" / crate / "src" / "method.rs").read_text("utf-8")
    rows = re.findall(r'^\s*\w+ "([\w-]+)" \[([^]]*)\],$', source, re.MULTILINE)
    return {name: set(re.findall(r"\w+", options)) for name, options in rows}


def quoted(text):
    """The names in backticks, but for the values in parentheses."""
    return set(re.findall(r"`([\w-]+)[`=]", re.sub(r"\([^)]*\)", "", text)))


def listed(page):
    """The methods and the options of each row of the page's table of methods."""
    text = (ROOT / "docs" / page).read_text("utf-8")
    table = re.search(r"^\| method \|.*options.*\n(\|.*\n)+", text, re.MULTILINE)[0]
    header, _, *body = (re.split(r"(?<!\\)\|", line)[1:-1] for line in table.splitlines())
    column = next(at for at, title in enumerate(header) if "options" in title)
    footnote = quoted("".join(re.findall(r"^†.*", text, re.MULTILINE)))
    rows, options, link = [], set(), None
    for cells in body:
        names, _, condition = cells[0].partition(" with ")
        cell, above = cells[column].strip(), options
        options = quoted(cell) | quoted(condition) | (footnote if "†" in cell else set())
        if cell.startswith(("the same", "also")):
            options |= above
        if like := re.match(r"those of `([\w-]+)`", cell):
            options = options - {like[1]} | options_of(like[1], rows)
        if cell != "the same":
            link = re.search(r"\]\(([\w-]+\.md)", cell)
        if link:
            rows += [row for row in listed(link[1]) if row[0] <= quoted(names)]
        else:
            rows.append((quoted(names), options | quoted(header[column])))
    return rows


def options_of(method, rows):
    return {option for names, options in rows if method in names for option in options}


@pytest.mark.parametrize(
    ("crate", "page"), [("solvers", "minimize.md"), ("distributed", "distributed.md")]
)
def test_the_manual_agrees_with_the_method_table(crate, page):
    table, rows = method_table(crate), listed(page)
    assert {name for names, _ in rows for name in names} | {"auto"} == set(table)
    for name, options in table.items():
        assert not options - options_of(name, rows), f"{name} has options that are not listed"
    for names, options in rows:
        # A row that several methods share may say that an option is for some of them.
        taken = set().union(*(table[name] for name in names))
        assert not options - taken, f"{names} do not take all that is listed"
