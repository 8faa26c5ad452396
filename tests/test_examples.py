"""Every program in examples/ runs, saves a picture, and is shown in the folder's README."""

import runpy
import sys
from pathlib import Path

import pytest
from matplotlib.image import imread

ROOT = Path(__file__).parents[1]
EXAMPLES = ROOT / "examples"
PROGRAMS = sorted(set(EXAMPLES.glob("*.py")) - {EXAMPLES / "pictures.py"})


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda program: program.stem)
def test_example_saves_its_picture(program, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [str(program), str(tmp_path)])
    runpy.run_path(str(program), run_name="__main__")
    name = f"{program.stem}.png"
    assert imread(tmp_path / name).std() > 0.05
    assert (ROOT / "docs" / "pictures" / name).is_file()
    assert f"../docs/pictures/{name}" in (EXAMPLES / "README.md").read_text("utf-8")
