"""plans.csv, plans.mcap and drive.mp4. Each writer yields a function that takes the next moment."""

import contextlib
import csv
import functools
import math
from collections.abc import Callable, Iterator
from pathlib import Path

from drivor_ros.bags.drive import Drive
from drivor_ros.bags.writer import mcap_writer
from drivor_ros.control.pipeline import Arbiter
from drivor_ros.core.files import atomic_path
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import SUBSCORES, Profile
from drivor_ros.core.records import POSE_INTERVAL, SECOND
from drivor_ros.core.rig import Rig
from drivor_ros.core.text import spreadsheet_cell
from drivor_ros.core.vehicle import Vehicle
from drivor_ros.messages import plan_messages
from drivor_ros.messages.bag_types import BagTypes
from drivor_ros.messages.cdr import Serialiser
from drivor_ros.messages.markers import markers
from drivor_ros.messages.topics import TOPICS
from drivor_ros.replay.folder import PLANS, TABLE, VIDEO
from drivor_ros.replay.journal import Entry
from drivor_ros.replay.moments import HORIZONS, Moment
from drivor_ros.replay.overlap import write_behind
from drivor_ros.replay.report.series import Series
from drivor_ros.viz.drawing import Drawing
from drivor_ros.viz.overlay import SIZE, draw_overlay, ego_caption
from drivor_ros.viz.pages.thumbnails import from_thumbnails
from drivor_ros.viz.video import video_writer

Writer = Iterator[Callable[[Moment], None]]
_VIDEO_STEP = 0.002  # seconds; frames that were recorded in a burst still need rising times


class Exports:
    """Judges each entry, and adds it to the three files and to the report's series."""

    def __init__(
        self,
        folder: Path,
        drive: Drive,
        profile: Profile,
        arbiter: Arbiter,
        files: contextlib.ExitStack,
    ) -> None:
        """The files appear in `folder` when the stack closes."""
        self.series, self.next_number = Series(), 0
        self._profile, self._arbiter = profile, arbiter
        rig, vehicle = arbiter.gate.model.rig, arbiter.gate.vehicle
        self._writers = [
            files.enter_context(drive_video_writer(folder / VIDEO, rig, vehicle)),
            files.enter_context(table_writer(folder / TABLE)),
            files.enter_context(plans_bag_writer(folder / PLANS, drive)),
            self.series.add,
        ]

    def add(self, entry: Entry) -> None:
        moment = Moment.of(entry, self._profile, self._arbiter)
        for write in self._writers:
            write(moment)
        self.next_number = entry.number + 1


@contextlib.contextmanager
def table_writer(path: Path) -> Writer:
    with atomic_path(path) as partial, partial.open("w", newline="", encoding="utf-8") as file:
        table, has_header = csv.writer(file), False

        def write(moment: Moment) -> None:
            nonlocal has_header
            row = _row(moment)
            if not has_header:
                table.writerow(row.keys())
                has_header = True
            table.writerow(map(_cell, row.values()))

        yield write


@contextlib.contextmanager
def plans_bag_writer(path: Path, drive: Drive) -> Writer:
    """Recorded at the times of the source bag, so that the two play side by side."""
    types = BagTypes()
    serialiser = Serialiser(types)
    with mcap_writer(path, types) as record:

        def write(moment: Moment) -> None:
            verdict, decision = moment.verdict, moment.decision
            time = drive.bag.start + round(moment.time * SECOND)

            def send(name: str, *messages: bytes) -> None:
                for message in messages:
                    record(f"drivor/{name}", time, TOPICS[name], message)

            send("trajectory", plan_messages.trajectory(serialiser, decision))
            if verdict.passed:
                send("timed_trajectory", plan_messages.timed_trajectory(serialiser, verdict))
                send("control_path", plan_messages.control_path(serialiser, verdict))
            else:
                send("withheld", plan_messages.withheld(serialiser, verdict))
            planning_time = moment.entry.planning_time
            send("candidates", plan_messages.candidates(serialiser, verdict, planning_time))
            send("markers", markers(serialiser, verdict, drive.settings))
            send("candidate_paths", *plan_messages.candidate_paths(serialiser, decision))

        yield write


@contextlib.contextmanager
def drive_video_writer(path: Path, rig: Rig, vehicle: Vehicle) -> Writer:
    first, last = math.inf, -math.inf
    with (
        video_writer(path, SIZE, quick=True) as encode,
        write_behind() as to_encoder,
        write_behind() as to_painter,
    ):

        def draw(moment: Moment, seconds: float) -> None:
            to_encoder(functools.partial(encode, _image(moment, rig, vehicle), seconds))

        def write(moment: Moment) -> None:
            nonlocal first, last
            first, last = min(first, moment.time), max(moment.time, last + _VIDEO_STEP)
            to_painter(functools.partial(draw, moment, last - first))

        yield write


def _image(moment: Moment, rig: Rig, vehicle: Vehicle) -> Array:
    context = moment.entry.context
    caption = f"{moment.time:.1f} s: {ego_caption(context.motion.ego, context.command)}"
    images = from_thumbnails(moment.entry.thumbnails)
    drawing = Drawing.of(moment.verdict, moment.entry.future)
    return draw_overlay(images, rig, drawing, vehicle, caption)


def _row(moment: Moment) -> dict[str, object]:
    context, decision = moment.entry.context, moment.decision
    ego, plan, chosen = context.motion.ego, decision.plan, decision.chosen
    row: dict[str, object] = {"time": moment.time, "stamp_ns": context.stamp}
    row.update(zip(("x", "y", "heading"), context.motion.pose.tolist(), strict=True))
    row.update(zip(("vx", "vy", "ax", "ay"), (*ego.velocity, *ego.acceleration), strict=True))
    row.update(command=context.command.name.lower(), command_source=context.command_source)
    row.update(chosen=chosen, score=float(plan.scores[chosen]))
    row.update(zip(SUBSCORES, plan.subscores[chosen].tolist(), strict=True))
    row.update(zip([f"error_{h}s" for h in HORIZONS], moment.errors.tolist(), strict=True))
    row.update(longitudinal_shift=decision.longitudinal_shift, lateral_shift=decision.lateral_shift)
    for name, poses in (("plan", moment.trajectory), ("driver", moment.entry.future)):
        for step, pose in enumerate(poses.tolist(), 1):
            keys = [f"{name}_{axis}_{step * POSE_INTERVAL:g}s" for axis in ("x", "y", "heading")]
            row.update(zip(keys, pose, strict=True))
    return row | {"fault": moment.verdict.reason}


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else round(value, 6)
    return spreadsheet_cell(value) if isinstance(value, str) else value
