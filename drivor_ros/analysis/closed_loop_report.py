"""Runs a closed-loop evaluation for the command line, and prints it."""

import functools
import json
import logging
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

import joblib
from rich.console import Console
from rich.progress import track
from rich.table import Table

from drivor_ros.analysis.closed_loop import DriveResult, evaluate_drive, summarise
from drivor_ros.core.text import printable
from drivor_ros.sim.chain import Setup
from drivor_ros.sim.policies import ModelPolicy, Policy
from drivor_ros.sim.referee import Outcome

ROWS = {
    "route_completion": ("Routes completed", ".0%"),
    "route_progress": ("Share of the route driven", ".0%"),
    "collision_rate": ("At-fault collision", ".0%"),
    "near_miss_rate": ("Near miss", ".0%"),
    "struck_rate": ("Hit by another", ".0%"),
    "off_road_rate": ("Off the road", ".0%"),
    "off_route_rate": ("Off the route", ".0%"),
    "timeout_rate": ("Out of time", ".0%"),
    "stopped_rate": ("Stopped for a fault", ".0%"),
    "comfort": ("Comfortable", ".1%"),
    "jerk": ("Jerk (m/s³)", ".2f"),
    "time_gap": ("Time gap (s)", ".2f"),
    "mean_speed": ("Mean speed (m/s)", ".2f"),
    "other_path": ("Plans that offer another path", ".0%"),
    "stop": ("Plans that offer a stop", ".0%"),
    "overtaking_rate": ("Slow trucks overtaken", ".0%"),
    "withheld": ("Plans withheld", ".2%"),
    "on_plan": ("Within 0.2 m of the plan", ".1%"),
    "on_path": ("The same, sideways only", ".1%"),
    "braked_rate": ("Braked for the fault", ".0%"),
    "time_to_brake": ("Fault to braking (s)", ".2f"),
    "longest_time_to_brake": ("The longest (s)", ".2f"),
}
_SEEDS_LISTED = 12


def run_drives(
    load: Callable[[], Policy],
    seeds: Sequence[int],
    setup: Setup,
    jobs: int | None = None,
    video: Path | None = None,
) -> list[DriveResult]:
    """`load` must be hashable, and is called once in each process. `video` gets the first drive."""
    try:
        policy, drives = _loaded(load), []  # a bad option fails here, before any process starts
        if video:
            from drivor_ros.analysis.closed_loop_video import film

            rig = policy.cameras.rig if isinstance(policy, ModelPolicy) else None
            watch = functools.partial(film, path=video, rig=rig)
            drives, seeds = [evaluate_drive(policy, seeds[0], setup, watch)], seeds[1:]
        # Processes, since SUMO runs one simulation in each.
        processes = max(min(jobs or joblib.cpu_count(), len(seeds)), 1)
        pool = joblib.Parallel(
            processes, return_as="generator", batch_size=1, initializer=_silence_warnings
        )
        rest = pool(joblib.delayed(_drive)(load, seed, setup) for seed in seeds)
        console = Console(stderr=True)
        shown = track(rest, "Driving", len(seeds), console=console, disable=not console.is_terminal)
        return [*drives, *shown]
    finally:
        _loaded.cache_clear()


def _silence_warnings() -> None:
    """The first process has given them already."""
    logging.disable(logging.WARNING)


@functools.lru_cache(1)
def _loaded(load: Callable[[], Policy]) -> Policy:
    return load()


def _drive(load: Callable[[], Policy], seed: int, setup: Setup) -> DriveResult:
    return evaluate_drive(_loaded(load), seed, setup)


def print_drives(driver: str, drives: Sequence[DriveResult], as_json: bool) -> None:
    summary = summarise(drives)
    if as_json:
        report = {"policy": driver, "episodes": len(drives), "seed": drives[0].seed}
        report |= {name: estimate.value for name, estimate in summary.items()}
        report["intervals"] = {name: estimate.interval for name, estimate in summary.items()}
        print(json.dumps({**report, "drives": [asdict(drive) for drive in drives]}))
        return
    table = Table("", "", "95% interval", box=None)
    for name, estimate in summary.items():
        label, style = ROWS[name]
        if estimate.value is not None:
            interval = " to ".join(format(end, style) for end in estimate.interval or ())
            table.add_row(label, format(estimate.value, style), interval)
    print(f"{printable(driver)}, seeds {drives[0].seed} to {drives[-1].seed}")
    Console().print(table)
    withheld = sum((Counter(drive.withheld_by) for drive in drives), Counter[str]())
    if withheld:
        counts = ", ".join(f"{source} {count}" for source, count in withheld.most_common())
        print(f"Withheld, of {sum(drive.frames for drive in drives)} frames: {counts}")
    for outcome in Outcome:
        seeds = [str(drive.seed) for drive in drives if drive.outcome == outcome.value]
        if seeds and outcome != Outcome.ARRIVED:
            more = ", ..." if len(seeds) > _SEEDS_LISTED else ""
            print(f"Seeds that ended in {outcome.value}: {', '.join(seeds[:_SEEDS_LISTED])}{more}")
