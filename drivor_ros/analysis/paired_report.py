"""Prints how each checkpoint differs from the first."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from rich.console import Console
from rich.table import Column, Table

from drivor_ros.analysis.paired import Difference
from drivor_ros.core.text import printable


@dataclass(frozen=True)
class Comparison:
    first: str
    second: str
    metrics: Mapping[str, Difference]


def print_comparisons(
    comparisons: Sequence[Comparison], rows: Mapping[str, tuple[str, str]], cases: str
) -> None:
    """`rows` gives each metric's label and number format. `cases` says what was measured."""
    console = Console(markup=False, highlight=False)
    for comparison in comparisons:
        print(f"A is {printable(comparison.first)}\nB is {printable(comparison.second)}")
        figures = (Column(title, justify="right") for title in ("A", "B", "B - A"))
        table = Table("", *figures, "95% interval", "", box=None)
        for name, metric in comparison.metrics.items():
            label, style = rows[name]
            table.add_row(
                label,
                format(metric.first, style),
                format(metric.second, style),
                format(metric.difference, f"+{style}"),
                " to ".join(format(end, f"+{style}") for end in metric.interval or ()),
                "*" if metric.is_clear else "",
            )
        console.print(table, "")
    print(f"{printable(cases)}\nA star marks a difference whose interval does not hold 0.")


def print_json(comparisons: Sequence[Comparison], results: Sequence[Mapping[str, object]]) -> None:
    """`results` holds each checkpoint's own."""
    print(json.dumps({"comparisons": list(map(asdict, comparisons)), "results": results}))
