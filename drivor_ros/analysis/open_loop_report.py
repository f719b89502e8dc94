"""Prints an open-loop evaluation."""

import json
from collections.abc import Mapping
from dataclasses import asdict, astuple
from pathlib import Path

from rich.console import Console
from rich.table import Table

from drivor_ros.analysis.open_loop import Calibration, OpenLoop
from drivor_ros.core.profile_file import load_profiles
from drivor_ros.core.profiles import SUBSCORES, Profile, find_profile
from drivor_ros.core.text import printable

_EXTENDED = {"lane_keeping": "lane", "history_comfort": "history", "extended_comfort": "two-frame"}


def profiles_to_compare(asked: str, profiles_file: Path | None) -> list[Profile]:
    """The one asked for, then all others but the two that only reproduce the paper."""
    profiles = load_profiles(profiles_file)
    others = [name for name in profiles if name not in (asked, "navsim_v1", "navsim_v2")]
    return [find_profile(name, profiles=profiles) for name in (asked, *others)]


def print_open_loop(checkpoint: str, result: OpenLoop, as_json: bool) -> None:
    if as_json:
        print(json.dumps({"checkpoint": checkpoint, **asdict(result)}))
        return
    scores = Table("", "PDM", *SUBSCORES, "ADE", "FDE", box=None, padding=(0, 1, 0, 0))
    for name, choice in result.profiles.items():
        metrics = (choice.pdm_score, *choice.subscores.values(), choice.ade, choice.fde)
        scores.add_row(printable(name), *map(_figure, metrics))
    best = (_figure(result.best_ade), _figure(result.best_fde))
    scores.add_row("best candidate", _figure(result.best_pdm_score), *[""] * len(SUBSCORES), *best)
    scores.add_row("best fixed one", _figure(result.best_fixed_pdm_score))
    scores.add_row("a random one", _figure(result.random_pdm_score))
    scores.add_row("the driver", _figure(result.driver_pdm_score))

    heads = Table("Calibration", *SUBSCORES, box=None, padding=(0, 1, 0, 0))
    rows = ("mean predicted", "mean observed", "error", "Brier score")
    for label, metrics in zip(rows, _columns(result.calibration), strict=True):
        heads.add_row(f"all candidates: {label}", *map(_figure, metrics))
    for name, choice in result.profiles.items():
        heads.add_row(
            f"chosen by {printable(name)}: error", *map(_figure, _columns(choice.calibration)[2])
        )

    console = Console(markup=False, highlight=False)
    print(
        f"{printable(checkpoint)}, {result.samples} samples. ADE and FDE are in metres, and jerk "
        "in m/s³.\nA dash marks what needs a map or, for EPDMS, the simulator."
    )
    console.print(scores, "", _extended_table(result), "", heads)


def _extended_table(result: OpenLoop) -> Table:
    table = Table(
        "", "EPDMS", *_EXTENDED.values(), "jerk", "refined", box=None, padding=(0, 1, 0, 0)
    )
    for name, choice in result.profiles.items():
        parts = (choice.extended_subscores[part] for part in _EXTENDED)
        metrics = (choice.epdms, *parts, choice.jerk, choice.refined)
        table.add_row(printable(name), *map(_figure, metrics))
    return table


def _columns(heads: Mapping[str, Calibration | None]) -> list[tuple[float | None, ...]]:
    return list(zip(*(astuple(h) if h else (None,) * 4 for h in heads.values()), strict=True))


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
