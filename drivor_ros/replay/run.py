"""Replays one bag into one folder."""

import contextlib
import math
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from rich.progress import Progress

from drivor_ros.bags.dependencies import input_files
from drivor_ros.bags.drive import Drive
from drivor_ros.control.gate import Gate
from drivor_ros.control.pipeline import Arbiter
from drivor_ros.core.files import scratch_folder
from drivor_ros.core.text import printable
from drivor_ros.replay.bag_setup import BagSetup
from drivor_ros.replay.exports import Exports
from drivor_ros.replay.folder import (
    JOURNAL,
    REPORT,
    ReplayFolder,
    check_folder,
    open_folder,
)
from drivor_ros.replay.journal import Entry, Journal
from drivor_ros.replay.keys import Keys
from drivor_ros.replay.moments import HORIZONS
from drivor_ros.replay.overlap import write_behind
from drivor_ros.replay.page_data import heading
from drivor_ros.replay.planning_pass import PlanningPass
from drivor_ros.replay.replayed import Replayed
from drivor_ros.replay.report.contents import write_report
from drivor_ros.replay.report.series import Series


def replay_bag(
    bag: Path,
    out: Path,
    setup: BagSetup,
    overwrite: bool = False,
    show_progress: bool = True,
    other_inputs: Sequence[Path] = (),
) -> None:
    """After Ctrl-C it writes what it has, then lets the interrupt through."""
    check_folder(bag, out, overwrite, [*input_files(bag, setup.settings), *other_inputs])
    with setup.open(bag) as drive:
        _say(drive.describe())
        drive.check(setup.stretch)
        with open_folder(out, Keys(bag, setup), overwrite) as folder:
            if folder.finished:
                _say(f"Done already: {out / REPORT}")
                return
            if not _replay(drive, setup, folder, show_progress and sys.stdout.isatty()):
                _say(f"Open {folder.path / REPORT}")
                _say("Interrupted; the same command goes on from here.")
                raise KeyboardInterrupt
    _say(f"Open {out / REPORT}")


def _replay(drive: Drive, setup: BagSetup, folder: ReplayFolder, show_progress: bool) -> bool:
    """Whether it came to the end."""
    journal = folder.journal
    if len(journal):
        _say(f"Keeping the {len(journal)} plans in {folder.path / JOURNAL}")
    planning, started = PlanningPass(drive, setup, journal), time.monotonic()
    gate = Gate(setup.planner.config, setup.settings.vehicle)
    with scratch_folder(folder.path) as scratch:
        with contextlib.ExitStack() as stack:
            progress = stack.enter_context(Progress(transient=True, disable=not show_progress))
            arbiter = Arbiter(gate, setup.settings.hysteresis)
            exports = Exports(scratch, drive, setup.profile, arbiter, stack)
            start, end = setup.stretch.start, min(setup.stretch.end, drive.bag.duration)
            task = progress.add_task("Replaying", total=end - start)

            def export(entry: Entry) -> None:
                exports.add(entry)
                progress.update(task, completed=entry.context.arrival - start)

            complete = _plan(planning, journal, export)
            if not len(journal):
                raise drive.nothing_found() if complete else KeyboardInterrupt
            if not complete and not planning.planned and folder.outputs():
                raise KeyboardInterrupt  # there is nothing new, so the old outputs stay
            for entry in journal.entries_from(exports.next_number):  # an earlier run got further
                export(entry)
        _report(scratch / REPORT, drive, setup, journal, gate, exports.series, complete)
        folder.take_outputs(scratch, complete)
    _summarise(drive, exports.series, planning, time.monotonic() - started)
    return complete


def _plan(planning: PlanningPass, journal: Journal, export: Callable[[Entry], None]) -> bool:
    """Whether it came to the end. Ctrl-C reaches only this thread, so it cuts no write short."""

    def on_stored(number: int) -> None:
        # As it was stored, so that a resumed run writes the very same files.
        if entry := journal.get(number):
            export(entry)

    with write_behind() as behind:
        try:
            planning.run(behind, on_stored)
        except KeyboardInterrupt:
            return False
    return True


def _report(
    path: Path,
    drive: Drive,
    setup: BagSetup,
    journal: Journal,
    gate: Gate,
    series: Series,
    complete: bool,
) -> None:
    journal.commit()
    for entry in journal:
        drive.health.add([*entry.context.findings, *entry.findings], entry.context.arrival)
    head = heading(drive, setup.planner, setup.profile.name, _notices(drive, complete))
    recorded = (drive.bag.start, drive.bag.end)
    replayed = Replayed(journal, gate, setup.profile, asdict(setup.settings), recorded, head)
    write_report(path, replayed, drive, series, setup.profiles)
    replayed.save()


def _notices(drive: Drive, complete: bool) -> list[str]:
    notices = list(drive.bag.problems)
    if not complete:
        notices.append("The run was interrupted, so this is only the start of the drive.")
    return notices


def _summarise(drive: Drive, series: Series, planning: PlanningPass, seconds: float) -> None:
    for warning in drive.warnings():
        _say(f"warning: {warning}")
    errors = zip(HORIZONS, series.mean_errors(), strict=True)
    known = [f"{error:.2f} m at {horizon} s" for horizon, error in errors if math.isfinite(error)]
    print(
        f"{len(series.rows)} frames; mean distance from the driver: {', '.join(known) or 'unknown'}"
    )
    share = planning.model_time / seconds
    print(f"Planned {planning.planned} in {seconds:.1f} s, {share:.0%} of it in the model")


def _say(text: str) -> None:
    print(printable(text), flush=True)
