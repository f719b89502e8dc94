"""The data that the report, the comparison and the explanation share."""

import math
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

import numpy as np

from drivor_ros.core.geometry import Array
from drivor_ros.core.json_value import Json
from drivor_ros.core.rig import Rig
from drivor_ros.replay.moments import Moment
from drivor_ros.viz.overlay import TILE, ego_caption, on_road
from drivor_ros.viz.pages.page import packed, packed_points, rounded
from drivor_ros.viz.pages.thumbnails import for_page

if TYPE_CHECKING:  # showing a stored replay needs no torch
    from drivor_ros.bags.drive import Drive
    from drivor_ros.planning import Planner

# A page holds every moment of its own whole, so a long drive gives it every nth frame.
MAX_MOMENTS = 1500
MAX_BYTES = 40_000_000
PEAK_COUNT = 8
PEAKS_APART = 2.0  # seconds, so that each is an event of its own
PEAKS = {"count": PEAK_COUNT, "apart": PEAKS_APART}
_CENTIMETRE, _QUARTER_PIXEL = 0.01, 0.25


@dataclass(frozen=True)
class Heading:
    title: str
    subtitle: str
    notices: list[str]
    vehicle: dict[str, float]


def heading(drive: "Drive", planner: "Planner", profile: str, notices: Iterable[str]) -> Heading:
    settings = drive.settings
    parts = [f"{settings.checkpoint} ({planner.description})", f"profile {profile}"]
    if settings.refine:
        parts.append(f"refine {settings.refine}")
    every_notice = (planner.config.notice, planner.fallback_reason, *notices)
    return Heading(
        title=drive.bag.path.resolve().name,
        subtitle=f"{', '.join(parts)}. {drive.command_note}",
        notices=[offline(notice) for notice in every_notice if notice],
        vehicle=asdict(settings.vehicle),
    )


def moment_data(moment: Moment, rig: Rig) -> dict[str, Json]:
    """For the page's `Moment`. `rig` is the checkpoint's, which the thumbnails are seen with."""
    entry, context = moment.entry, moment.entry.context
    points = np.concatenate([entry.poses, entry.future[None]])[..., :2]
    caption = ego_caption(context.motion.ego, context.command).replace("m/s2", "m/s²")
    return {
        "time": rounded(moment.time),
        "caption": f"{caption} (from the {context.command_source})",
        "speed": rounded(math.hypot(*context.motion.ego.velocity)),
        "points": packed_points(points, _CENTIMETRE),
        "pixels": packed_points(on_road(rig["front"].resized(*TILE), points), _QUARTER_PIXEL),
        "logits": packed(entry.logits, "<f4"),
        "chosen": moment.decision.chosen,
        "refined": entry.refined,
        "admitted": moment.verdict.admitted.tolist(),
        "withheld_reason": offline(moment.verdict.reason),
        "images": for_page(entry.thumbnails),
    }


def offline(message: str) -> str:
    """A finding's words for a page, whose reader has no running node to look at."""
    return message.replace("~/overlay", "the camera images")


def stride_for(frames: int, bytes_each: float) -> int:
    """One in how many frames a page can hold."""
    return math.ceil(max(frames / MAX_MOMENTS, frames * bytes_each / MAX_BYTES))


def peaks(times: Array, values: Array) -> list[int]:
    """The indices of the largest values above 0, the largest first."""
    left = np.nan_to_num(values)
    found: list[int] = []
    while len(found) < PEAK_COUNT and left.max() > 0:
        found.append(int(left.argmax()))
        left[np.abs(times - times[found[-1]]) < PEAKS_APART] = 0
    return found
