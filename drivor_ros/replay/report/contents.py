"""Gathers the report's data. Its size is bounded however long the drive is."""

import itertools
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from drivor_ros.bags.drive import Drive
from drivor_ros.core.geometry import Array
from drivor_ros.core.json_value import Json
from drivor_ros.core.profiles import MAX_WEIGHT, Profile
from drivor_ros.replay.moments import HORIZONS
from drivor_ros.replay.page_data import PEAKS, moment_data, stride_for
from drivor_ros.replay.replayed import Replayed
from drivor_ros.replay.report.health import InputHealth
from drivor_ros.replay.report.series import Series
from drivor_ros.viz.pages.page import rounded, write_page

_MAP_POINTS = 4000


def write_report(
    path: Path, replayed: Replayed, drive: Drive, series: Series, profiles: Mapping[str, Profile]
) -> None:
    """`profiles` are those that the user can name."""
    rows, worst, rig = series.rows, series.worst(), replayed.gate.model.rig
    stride, health, moments = stride_for(len(rows), replayed.moment_bytes()), InputHealth(), []
    for index, moment in enumerate(replayed.moments()):
        regular = index % stride == 0
        first_withheld = health.add(moment)
        if regular or first_withheld or index in worst:
            # A regular moment shows the largest shift of the frames that it stands for.
            shifts = rows["shifts"][index : index + (stride if regular else 1)].max(0)
            pose = moment.entry.context.motion.pose
            extra: dict[str, Json] = {
                "regular": regular,
                "pose": rounded(pose),
                "shifts": rounded(shifts),
            }
            moments.append(moment_data(moment, rig) | extra)
    data: dict[str, Json] = {
        "moments": moments,
        "stride": stride,
        "totals": series.totals(),
        "horizons": HORIZONS,
        "peaks": PEAKS,
        "profiles": [asdict(profile) for profile in _distinct(replayed.profile, profiles)],
        "hysteresis": replayed.settings["hysteresis"],
        "max_weight": MAX_WEIGHT,
        "free_name": _free_name(profiles),
        "path": _map(drive, rows["time"][0], rows["time"][-1]),
        "health": health.verdicts(drive, series),
        "inputs": _inputs(drive),
    }
    write_page(path, Path(__file__).parent, asdict(replayed.head) | data)


def _distinct(replayed: Profile, profiles: Mapping[str, Profile]) -> list[Profile]:
    """The replayed profile, then each other set of weights once."""
    distinct: dict[tuple[float, ...], Profile] = {}
    for profile in (replayed, *profiles.values()):
        distinct.setdefault(profile.weights, profile)
    return list(distinct.values())


def _free_name(profiles: Mapping[str, Profile]) -> str:
    """For the line that the user copies into a profiles file."""
    names = itertools.chain(["tuned"], (f"tuned_{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in profiles)


def _map(drive: Drive, first: float, last: float) -> list[Json]:
    parts: list[Array] = [
        leg.poses[(first <= leg.recorded) & (leg.recorded <= last + max(HORIZONS)), :2]
        for leg in drive.path.legs
    ]
    stride = sum(map(len, parts)) // _MAP_POINTS + 1
    return [rounded(part[::stride], 2) for part in parts if len(part)]


def _inputs(drive: Drive) -> list[Json]:
    metrics = drive.metrics()

    def skipped(role: str) -> str:
        if role not in metrics:
            return "not counted"
        counts = [f"{count} {kind}" for kind, count in metrics[role].items() if kind != "read"]
        return ", ".join(counts) or "none"

    return [
        {
            "role": role,
            "topic": choice.topic,
            "reason": choice.reason,
            "messages": drive.bag.topics[choice.topic].messages,
            "skipped": skipped(role),
        }
        for role, choice in drive.choices.items()
    ]
