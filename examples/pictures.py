"""Where the examples draw: into the folder on the command line, or the working directory."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure


@contextmanager
def picture(panels: int = 1, rows: int = 1) -> Iterator[Any]:
    """Axes side by side, saved under the running program's name."""
    parser = argparse.ArgumentParser(description=sys.modules["__main__"].__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=Path(), help="for the picture")
    folder = parser.parse_args().folder
    size = (6.5 if panels == 1 else 10, 3.8) if rows == 1 else (3.2 * panels, 3.4 * rows)
    figure = Figure(figsize=size, layout="constrained")
    yield figure.subplots(rows, panels)
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{Path(sys.argv[0]).stem}.png"
    figure.savefig(path, dpi=80, metadata={"Software": None})
    print(f"saved {path}")
