"""Compares checkpoints by their drives through the same towns."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np

from drivor_ros.analysis import paired
from drivor_ros.analysis.closed_loop import DriveResult, summarise
from drivor_ros.analysis.closed_loop_report import ROWS
from drivor_ros.analysis.paired_report import Comparison, print_comparisons, print_json

_NO_MEAN = ("longest_time_to_brake",)


def compare_drives(
    first: Sequence[DriveResult], second: Sequence[DriveResult]
) -> dict[str, paired.Difference]:
    """Both hold the same seeds. Each metric is over the seeds for which both drives have it."""
    seeds = [drive.seed for drive in first]
    assert seeds == [drive.seed for drive in second]
    sides = [[summarise([drive]) for drive in drives] for drives in (first, second)]
    metrics = {}
    for name in sides[0][0]:
        a, b = (np.array([summary[name].value for summary in side], float) for side in sides)
        is_rate = name == "route_completion" or name.endswith("_rate")
        difference = paired.of_rates(a, b) if is_rate else paired.of_means(a, b, seeds)
        if difference and name not in _NO_MEAN:
            metrics[name] = difference
    return metrics


def print_paired_drives(
    checkpoints: Sequence[str], drives: Sequence[Sequence[DriveResult]], as_json: bool
) -> None:
    """`drives` holds each checkpoint's."""
    each = list(zip(checkpoints, drives, strict=True))
    (first, reference), *others = each
    comparisons = [Comparison(first, name, compare_drives(reference, own)) for name, own in others]
    if as_json:
        results = [{"checkpoint": name, "drives": list(map(asdict, own))} for name, own in each]
        print_json(comparisons, results)
    else:
        cases = f"Each drove seeds {reference[0].seed} to {reference[-1].seed}."
        print_comparisons(comparisons, ROWS, cases)
