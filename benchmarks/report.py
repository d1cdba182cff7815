"""Markdown on standard output, progress on standard error."""

import math
import os
import platform
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from benchmarks.harness import Measurement, installed_version

Row = Mapping[str, object]


def progress(message: str) -> None:
    print(f"... {message}", file=sys.stderr, flush=True)


def paragraph(text: str) -> None:
    print(text, end="\n\n", flush=True)


def table(title: str, rows: Sequence[Row], note: str = "") -> None:
    """Print rows of column name to cell. A row may lack columns."""
    columns = list(dict.fromkeys(column for row in rows for column in row))
    lines = [columns, ["---"] * len(columns)]
    lines += [[str(row.get(column, "")) for column in columns] for row in rows]
    paragraph(f"## {title}")
    paragraph("\n".join(f"| {' | '.join(line)} |" for line in lines))
    if note:
        paragraph(note)


def machine(tools: Iterable[str]) -> None:
    cpu_info = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpu_info.read_text()) if cpu_info.exists() else []
    processor = models[0] if models else platform.processor()
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    versions = [
        f"{tool} {installed_version(tool) or 'not installed'}"
        for tool in ("setwise", "numpy", "numba", *tools)
    ]
    paragraph(
        f"{processor} ({platform.machine()}), {os.cpu_count()} cores, {memory / 1e9:.0f} GB, "
        f"{platform.system()}. Python {platform.python_version()}, {', '.join(versions)}."
    )
    paragraph(
        "Each tool runs warm in a process of its own, on one thread unless stated. Short calls "
        "give the median of several, and ratios are of wall times. Extra memory is the peak during "
        "the call, result included, above what was in use before it."
    )


def figure(value: float) -> str:
    """Three significant digits, or the whole number."""
    return f"{value:,.0f}" if value >= 99.95 else f"{value:#.3g}"


def megabytes(n_bytes: float) -> str:
    return "unknown" if math.isnan(n_bytes) else f"{n_bytes / 1e6:,.1f}"


def costs(measurement: Measurement) -> Row:
    return {
        "Wall (s)": figure(measurement.wall),
        "CPU (s)": figure(measurement.cpu),
        "Extra memory (MB)": megabytes(measurement.extra_bytes),
    }


def verdict(is_met: bool) -> str:
    return "met" if is_met else "**missed**"


def speed_up(theirs: float, ours: float, target: float | None) -> Row:
    ratio = theirs / ours
    judged = "" if target is None else f"{target:g}x, {verdict(ratio >= target)}"
    return {"Speed-up": f"{figure(ratio)}x", "Target": judged}
