"""Prints a benchmark's report."""

import json
from dataclasses import asdict

from rich.console import Console
from rich.table import Column, Table

from drivor_ros.benchmark.planner_paths import Report

_FORMATS = {
    "median_ms": ("pixels to plan, median (ms)", ".1f"),
    "p99_ms": ("99th percentile (ms)", ".1f"),
    "speedup": ("speed-up", ".2f"),
    "network_ms": ("network alone (ms)", ".1f"),
    "network_speedup": ("speed-up", ".2f"),
    "share_of_peak": ("share of the machine's peak", ".0%"),
    "memory_mb": ("peak memory (MB)", ".0f"),
    "error_m": ("largest error (m)", ".4f"),
    "error_subscore": ("largest sub-score error", ".4f"),
    "changed_winners": ("changed winners", ".0%"),
}


def print_report(report: Report, as_json: bool) -> None:
    if as_json:
        print(json.dumps(asdict(report)))
        return
    frame, image = ("x".join(map(str, size)) for size in (report.frame_size, report.image_size))
    print(f"{report.hardware}; torch {report.torch}")
    print(f"Four {frame} frames into a {image} network, {report.runs} plans a path")
    peaks = ", ".join(f"{rate:,.0f} in {name}" for name, rate in report.peak_gflops.items())
    print(f"One plan is {report.gflop:,.1f} GFLOP. The measured peak, in GFLOPS, is {peaks}")
    table = Table(Column(no_wrap=True), *(row.path for row in report.rows), box=None)
    for field, (label, style) in _FORMATS.items():
        table.add_row(label, *(format(getattr(row, field), style) for row in report.rows))
    Console().print(table)
    for path, reason in report.skipped.items():
        print(f"Skipped {path}: {reason}")
