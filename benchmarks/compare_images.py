"""Times `fenchel.imaging` and its peers, and prints the table in Markdown.

The optima, and the peers' best steps and iteration counts, are in images/tuned.json. Fenchel gets
no step. Contenders left out of a run appear with their latest times.
"""

import argparse
import ctypes
import json
import math
import multiprocessing
import os
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

import report
from contenders import FENCHEL
from fenchel import imaging
from images.peers import PEERS, Iterate
from images.rows import ROWS, Row
from images.scene import DELTA, Scene
from measure import best_time, extra_memory, installed
from rows import CACHE, write

TUNED = Path(__file__).parent / "images" / "tuned.json"
PATIENCE = 20  # seconds for one run of a peer


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks/run images", description=__doc__)
    report.add_arguments(parser, list(ROWS), [*PEERS, FENCHEL], CACHE / "images.json")
    parser.add_argument("--retune", action="store_true", help="rewrite tuned.json; time nothing")
    parser.set_defaults(rows=list(ROWS), contenders=[*PEERS, FENCHEL])
    options = parser.parse_args()
    tuned, results = report.read(TUNED), report.read(options.results)
    for name in options.rows if options.retune else []:
        tuned[name] = _tune(ROWS[name], ROWS[name].make())
        write(TUNED, f"{json.dumps(tuned, indent=1)}\n".encode())
    for libraries in [] if options.retune or options.no_timing else [[FENCHEL], list(PEERS)]:
        for name in options.rows:
            row = ROWS[name]
            timings = results.get(name, {}).get("timings", {})
            for library in {*installed(row.peers), FENCHEL} & {*libraries} & {*options.contenders}:
                timings[library] = _time(library, row, tuned[name])
                print(f"{name}: {library} {report.describe(timings[library])}", file=sys.stderr)
            results[name] = {"title": row.title, "target": row.target, "timings": timings}
            write(options.results, json.dumps(results, indent=1).encode())
        _keep_freed_memory()
    report.show(
        {name: results[name] for name in options.rows if name in results}, options.chart, "1e-4"
    )


def _keep_freed_memory() -> None:
    """For the peers alone: they allocate in every iteration, and page faults triple their time."""
    if sys.platform == "linux":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for option, size in [
            (trim_threshold, 1 << 30),
            (top_pad, 1 << 26),
            (mmap_threshold, 1 << 25),
        ]:
            ctypes.CDLL(None).mallopt(option, size)


def _time(library: str, row: Row, tuned: Any) -> dict[str, Any]:
    scene = row.make()
    is_close = partial(_is_close, scene, tuned["optimum"], row.goal)
    if library == FENCHEL:
        return _time_fenchel(scene, row.goal, is_close)
    return _time_peer(library, scene, tuned["peers"][library], is_close)


def _is_close(scene: Scene, optimum: float, goal: float, x: Any) -> bool:
    excess = scene.value(x) / optimum - 1
    if excess < -2e-6:
        raise ArithmeticError(f"a point lies {-excess:.1e} below the optimum")
    return excess <= goal


def _restore(scene: Scene, tol: float, threads: int | None = None) -> imaging.Restored:
    keywords: Any = {"penalty": scene.penalty, "boundary": scene.boundary, "bounds": scene.bounds}
    keywords |= {"tol": tol, "threads": threads, "channel_axis": -1 if scene.is_colour else None}
    keywords |= {"delta": DELTA} if scene.penalty == "hyperbolic" else {}
    if scene.sigma:
        return imaging.deblur(scene.y, scene.psf, scene.weight, **keywords)
    return imaging.denoise(scene.y, scene.weight, **keywords)


def _tune(row: Row, scene: Scene) -> dict[str, Any]:
    optimum, peers = scene.value(_restore(scene, 1e-6).x), {}
    is_close = partial(_is_close, scene, optimum, row.goal)
    for library in installed(row.peers):
        counts = {
            step: _fewest(PEERS[library](scene, step), is_close) for step in row.peers[library]
        }
        print(f"{row.title}: {library} needs {counts}", file=sys.stderr)
        step = min(counts, key=counts.__getitem__)
        peers[library] = (
            {"step_size": step, "iterations": counts[step]} if counts[step] < math.inf else None
        )
    return {"optimum": optimum, "peers": peers}


def _fewest(iterate: Iterate, is_close: Callable[[Any], bool]) -> float:
    """The iterations that reach the goal, to 3 %."""
    short, enough = 0, 8
    while True:
        start = time.perf_counter()
        if is_close(iterate(enough)):
            break
        if time.perf_counter() - start > PATIENCE / 2:
            return math.inf
        short, enough = enough, 2 * enough
    while enough - short > max(1, 0.03 * enough):
        middle = (short + enough) // 2
        short, enough = (short, middle) if is_close(iterate(middle)) else (middle, enough)
    return enough


def _time_peer(
    library: str, scene: Scene, tuned: Any, is_close: Callable[[Any], bool]
) -> dict[str, Any]:
    if tuned is None:
        return {}
    run, times = partial(PEERS[library](scene, tuned["step_size"]), tuned["iterations"]), {}
    if not is_close(run()):
        raise ArithmeticError(f"{library} falls short of the goal: retune")
    # JAX and prox_tv keep their own threads, on every core.
    for threads in sorted(
        {os.cpu_count() or 1} | (set() if library in ("SCICO", "prox_tv") else {1})
    ):
        with threadpool_limits(threads):
            times[threads] = best_time(run, 1)
    threads = min(times, key=times.__getitem__)
    variant = "compiled loop" if library == "SCICO" else "fixed count"
    return {
        **tuned,
        "variant": variant,
        "threads": threads,
        "seconds": times[threads],
        "memory": None,
    }


def _memory(scene: Scene) -> int | None:
    _restore(replace(scene, y=scene.y[:33].copy()), 1e-2)  # loads the code
    return extra_memory(lambda: _restore(scene, 1e-4))


def _time_fenchel(scene: Scene, goal: float, is_close: Callable[[Any], bool]) -> dict[str, Any]:
    with multiprocessing.get_context("spawn").Pool(
        1
    ) as fresh:  # whose threads hold no freed memory
        memory = fresh.apply(_memory, (scene,))
    tol = next(
        goal * factor
        for factor in (10, 5, 3, 2, 1.5, 1)
        if is_close(_restore(scene, goal * factor).x)
    )
    return {
        "variant": _restore(scene, tol).method,
        "tol": tol,
        "threads": os.cpu_count() or 1,
        "seconds": best_time(lambda: _restore(scene, tol), 1),
        "default_seconds": best_time(lambda: _restore(scene, 1e-4), 1),
        "memory": memory,
    }


if __name__ == "__main__":
    main()
