"""The manual's snippets run as written, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from skimage import io

import fenchel as fc

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PAGES = [*MANUAL, ROOT / "CHANGELOG.md", ROOT / "data/README.md", ROOT / "examples/README.md"]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)

# Lines that install, test or benchmark the project itself, and what only Slurm has.
NOT_RUN = re.compile(r"^(pip|scripts/test|benchmarks/run|module)\b.*|^srun( --\S+)*", re.MULTILINE)

PROGRAM = """NAME example
ROWS
 N cost
 G least
COLUMNS
 x cost 1 least 1
RHS
 rhs least 2
QUADOBJ
 x x 1
ENDATA
"""


def snippets(page):
    return BLOCK.findall(page.read_text("utf-8"))


def write_rows(path, rows):
    path.write_text("".join(f"{row}\n" for row in rows))


@pytest.fixture(scope="module")
def readers_files(tmp_path_factory):
    """A small file for each one that the commands take the reader to have."""
    folder, rng = tmp_path_factory.mktemp("reader"), np.random.default_rng(0)
    shutil.copytree(ROOT / "data", folder / "data")
    (folder / "problem.qps").write_text(PROGRAM)

    X = rng.standard_normal((40, 3))
    y = X[:, 0] + rng.standard_normal(40)
    np.save(folder / "X.npy", X)
    np.save(folder / "y.npy", y)
    sp.save_npz(folder / "X.npz", sp.csr_matrix(X))
    for part in range(2):
        rows = (f"{int(y[i] > 0)} 1:{X[i, 0]} 2:{X[i, 1]}" for i in range(part, 40, 2))
        write_rows(folder / f"part-{part}.svm", rows)
    rows = (f"L{i},2020-01-31,{100 + i % 3},{X[i, 0] if i else ''},{y[i]}" for i in range(40))
    write_rows(folder / "houses.csv", ["listing,sold_on,postcode,area,price", *rows])
    rows = (f"u{i},b{j},{1 + i * j % 5}" for i, j in np.argwhere(rng.random((20, 15)) < 0.6))
    write_rows(folder / "ratings.csv", ["user,item,rating", *rows])
    write_rows(folder / "pairs.csv", ["user,item", "u1,b2"])

    stack = rng.poisson(50 + 100 * np.tri(16), (5, 16, 16)).astype(np.uint8)
    pictures = {"stack.tif": stack, "blurred.png": stack[0], "scratched.png": stack[1]}
    for name, picture in (pictures | {"scratches.png": 255 * np.eye(16, dtype=np.uint8)}).items():
        io.imsave(folder / name, picture)
    return folder


@pytest.mark.parametrize("page", [*filter(snippets, MANUAL)], ids=lambda page: page.name)
def test_snippets_run(page, readers_files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(readers_files, tmp_path / "reader"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    names = {}  # later snippets on a page build on earlier ones
    for language, code in snippets(page):
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            Path("fit.py").write_text(code, "utf-8")  # for the commands that follow to launch
        elif language == "sh":
            command = ["sh", "-ec", NOT_RUN.sub("", code)]
            subprocess.run(command, stdin=subprocess.DEVNULL, check=True, timeout=120)
        elif language == "json":
            Path("shown.json").write_text(code, "utf-8")
            assert fc.linear_model.load("shown.json").status_ == "converged"
        else:  # scripts/check-installs builds and runs that program
            assert (page.name, language) == ("install.md", "rust"), "nothing runs this snippet"


def prose(page):
    return BLOCK.sub("", page.read_text("utf-8"))


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each relative link."""
    found = re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page)))
    return [((page.parent / name).resolve() if name else page, anchor) for name, anchor in found]


def test_links_resolve():
    broken = [
        f"{page.name} links to {target.name}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert not broken


def test_the_readme_links_to_every_page():
    readme, *pages = MANUAL
    assert {page.resolve() for page in pages} <= {target for target, _ in links(readme)}
