"""Saved results as Markdown tables and as a chart."""

import argparse
import io
import json
import math
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from contenders import FENCHEL
from rows import write

FIELDS = {
    "step_size": "step {:g}",
    "iterations": "{} iterations",
    "tol": "tol {:.0e}",
    "order": "X by {}",
}


def add_arguments(
    parser: argparse.ArgumentParser, rows: list[str], libraries: list[str], results: Path
) -> None:
    """The options that choose what to time and to show."""
    add = parser.add_argument
    add("--rows", nargs="+", choices=rows, metavar="ROW", help=", ".join(rows))
    add("--contenders", nargs="+", choices=libraries, metavar="NAME", help=", ".join(libraries))
    add("--results", type=Path, default=results, metavar="FILE.json")
    add("--chart", type=Path, metavar="FILE.svg", help="draw the times as a bar chart")
    add("--no-timing", action="store_true", help="print and draw the saved results")


def read(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {}


def show(results: dict[str, Any], chart_file: Path | None, goal: str = "1e-6") -> None:
    print(tables(results))
    if chart_file:
        write(chart_file, chart(results, goal))


def fastest_peer(timings: dict[str, Any]) -> str | None:
    peers = [name for name, timing in timings.items() if name != FENCHEL and "seconds" in timing]
    return min(peers, key=lambda name: timings[name]["seconds"], default=None)


def describe(timing: dict[str, Any]) -> str:
    detail = _setting(timing) if "seconds" in timing else timing.get("failed")
    return f"{_time(timing)} ({detail})" if detail else _time(timing)


def tables(results: dict[str, Any]) -> str:
    fits = [row for row in results.values() if "timings" in row]
    startups = [row for row in results.values() if "timings" not in row]
    peers = dict.fromkeys(name for row in fits for name in row["timings"] if name != FENCHEL)
    parts = [
        table([_summary(row) for row in _contested(fits)]),
        table([_uncontested(row) for row in fits if _is_uncontested(row["timings"])]),
        table([_all_times(row, [*peers, FENCHEL]) for row in fits]),
        table([_settings(row) for row in _contested(fits)]),
        table([_threads(row) for row in fits if _has_threads(row["timings"].get(FENCHEL, {}))]),
        table([line for row in fits for line in _objectives(row)]),
        table([_startup(row) for row in startups]),
    ]
    return "\n\n".join(part for part in parts if part)


def chart(results: dict[str, Any], goal: str) -> bytes:
    """Bars of Fenchel's speed at its default tolerance, as a multiple of the fastest peer's."""
    import matplotlib
    from matplotlib.figure import Figure

    rows = _contested(row for row in results.values() if "timings" in row)
    ratios, labels = [], []
    for row in rows:
        name, peer, ours = _rivals(row)
        ratios.append(peer["seconds"] / ours["default_seconds"])
        times = f"{_duration(ours['default_seconds'])}; {name} {_time(peer)}"
        labels.append(f"{ratios[-1]:.1f}×  ({times})")

    figure = Figure(figsize=(9, 0.9 + 0.36 * len(rows)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh([row["title"] for row in rows], ratios, height=0.62, color="#2f7d5b")
    background = {"facecolor": "white", "edgecolor": "none", "pad": 1}
    axes.bar_label(bars, labels, padding=5, fontsize=9, bbox=background)
    axes.axvline(1, color="#444444", linewidth=1, linestyle="--")
    axes.set_xticks([1], ["fastest peer"])
    axes.set_xlim(0, 1.9 * max([1, *ratios]))
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.set_title(f"Speed to {goal} of the optimum, Fenchel at its default tolerance", loc="left")
    svg = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": FENCHEL}):  # the same results give the same file
        figure.savefig(svg, format="svg", metadata={"Date": None, "Creator": None})
    return svg.getvalue()


def _contested(rows: Iterable[Any]) -> list[Any]:
    return [
        row
        for row in rows
        if "seconds" in row["timings"].get(FENCHEL, {}) and fastest_peer(row["timings"])
    ]


def _rivals(row: Any) -> tuple[str, Any, Any]:
    timings = row["timings"]
    name = str(fastest_peer(timings))
    return name, timings[name], timings[FENCHEL]


def _summary(row: Any) -> dict[str, str]:
    name, peer, ours = _rivals(row)
    return {
        "workload": row["title"],
        "fastest peer": f"{name} {_time(peer)}",
        FENCHEL: _time(ours),
        "ratio": f"**{peer['seconds'] / ours['seconds']:.1f}×**",
        "target": f"{row['target']}×",
        "at default `tol`": _duration(ours["default_seconds"]),
        "its ratio": f"{peer['seconds'] / ours['default_seconds']:.1f}×",
        "extra memory": _memory(ours),
        "the peer's": _memory(peer),
    }


def _is_uncontested(timings: dict[str, Any]) -> bool:
    capped = any("over" in timing for timing in timings.values())
    return capped and "seconds" in timings.get(FENCHEL, {}) and not fastest_peer(timings)


def _uncontested(row: Any) -> dict[str, str]:
    ours = row["timings"][FENCHEL]
    over = min(timing["over"] for timing in row["timings"].values() if "over" in timing)
    return {
        "workload": row["title"],
        "every peer": f"over {_duration(over)}",
        FENCHEL: _time(ours),
        "ratio": f"**over {over / ours['seconds']:.1f}×**",
        "at default `tol`": _duration(ours["default_seconds"]),
        "extra memory": _memory(ours),
    }


def _has_threads(timing: Any) -> bool:
    times = timing.get("by_threads", [])
    return len(times) == 2 and all(times)


def _threads(row: Any) -> dict[str, str]:
    one, every = row["timings"][FENCHEL]["by_threads"]
    return {
        "workload": row["title"],
        "Fenchel on one thread": _duration(one),
        "on every core": _duration(every),
        "gain": f"{one / every:.2f}×",
    }


def _objectives(row: Any) -> list[dict[str, str]]:
    return [
        {"nonconvex workload": row["title"], "library": name, "objective": f"{t['objective']:.7g}"}
        for name, t in row["timings"].items()
        if "objective" in t
    ]


def _all_times(row: Any, libraries: list[str]) -> dict[str, str]:
    timings = row["timings"]
    times = {name: _time(timings[name]) if name in timings else "" for name in libraries}
    return {"workload": row["title"], **times}


def _settings(row: Any) -> dict[str, str]:
    name, peer, ours = _rivals(row)
    return {
        "workload": row["title"],
        "the fastest peer's setting": f"{name}: {_setting(peer)}",
        "Fenchel's": _setting(ours),
    }


def _startup(row: Any) -> dict[str, str]:
    return {
        "task": row["title"],
        "compared with": f"`{row['peer']}` {_duration(row['peer_seconds'])}",
        FENCHEL: _duration(row[FENCHEL]),
        "ratio": f"{row['peer_seconds'] / row[FENCHEL]:.1f}×",
    }


def table(rows: list[dict[str, str]]) -> str:
    if not rows:
        return ""
    lines = [list(rows[0]), ["---"] * len(rows[0]), *(list(row.values()) for row in rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _time(timing: Any) -> str:
    if "seconds" in timing:
        return _duration(timing["seconds"])
    if "over" in timing:
        return f"over {_duration(timing['over'])}"
    return "failed" if "failed" in timing else "cut off"


def _duration(seconds: float) -> str:
    if seconds == math.inf:
        return "cut off"
    return f"{seconds:.2f} s" if seconds >= 0.9995 else f"{1000 * seconds:.3g} ms"


def _memory(timing: Any) -> str:
    return "" if timing["memory"] is None else f"{timing['memory'] / 1e6:.0f} MB"


def _setting(timing: Any) -> str:
    threads = f"{timing['threads']} thread{'s' * (timing['threads'] > 1)}"
    fields = [text.format(timing[key]) for key, text in FIELDS.items() if timing.get(key)]
    return ", ".join([timing["variant"], *fields, threads])
