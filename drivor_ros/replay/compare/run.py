"""Pairs two replays' frames, and writes the page."""

import contextlib
import json
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import claim_output
from drivor_ros.core.json_value import Json
from drivor_ros.core.text import printable
from drivor_ros.replay.folder import JOURNAL, OUTPUTS
from drivor_ros.replay.journal import read_journal
from drivor_ros.replay.moments import HORIZONS, Moment
from drivor_ros.replay.page_data import PEAKS, moment_data, peaks, stride_for
from drivor_ros.replay.replayed import Replayed
from drivor_ros.replay.report.series import Series
from drivor_ros.viz.pages.page import rounded, write_page

_SIDES = ("A", "B")


def compare_replays(a: Path, b: Path, out: Path, overwrite: bool = False) -> None:
    """`a` and `b` are folders that `replay_bag` wrote."""
    if out.suffix != ".html":
        raise DrivorError(f"the page's name must end in .html; got {out}")
    inputs = [folder / name for folder in (a, b) for name in (JOURNAL, *OUTPUTS)]
    with _opened(a) as first, _opened(b) as second:
        if first.recorded != second.recorded:
            raise DrivorError(f"{a} and {b} are replays of different bags")
        with claim_output(out, overwrite, inputs):
            data, summary = _compare((first, second), (a, b))
            write_page(out, Path(__file__).parent, data)
    print(printable(summary))
    print(printable(f"Open {out}"))


@contextlib.contextmanager
def _opened(folder: Path) -> Iterator[Replayed]:
    if not folder.is_dir():
        raise DrivorError(f"{folder} is not a folder; give two that `drivor replay --out` wrote")
    with read_journal(folder / JOURNAL) as journal:
        if (replayed := Replayed.load(journal)) is None:
            raise DrivorError(
                f"the replay in {folder} is unfinished, or from an earlier release; "
                "run it again with --overwrite"
            )
        yield replayed


def _pairs(first: Replayed, second: Replayed) -> Iterator[tuple[Moment, Moment]]:
    """The frames whose front image is the same message of the bag."""
    others = second.moments()
    other = next(others, None)
    for moment in first.moments():
        while other and other.time < moment.time:
            other = next(others, None)
        if other and other.time == moment.time:
            yield moment, other
            other = next(others, None)


def _compare(replays: Sequence[Replayed], folders: Sequence[Path]) -> tuple[dict[str, Json], str]:
    """The page's data, and a summary for the terminal."""
    series, gap_list = (Series(), Series()), []
    for a, b in _pairs(*replays):
        series[0].add(a)
        series[1].add(b)
        gap_list.append(math.dist(a.trajectory[-1, :2], b.trajectory[-1, :2]))
    if not gap_list:
        raise DrivorError(
            f"{folders[0]} and {folders[1]} share no frame; "
            "replay both with the same --start, --end, --rate and front camera"
        )
    gaps = np.array(gap_list)
    stride = stride_for(len(gaps), sum(replay.moment_bytes() for replay in replays))
    kept = {*range(0, len(gaps), stride), *peaks(series[0].rows["time"], gaps)}
    pairs = [
        [
            moment_data(moment, replay.gate.model.rig)
            for moment, replay in zip(pair, replays, strict=True)
        ]
        for index, pair in enumerate(_pairs(*replays))
        if index in kept
    ]
    sides = zip(_SIDES, replays, folders, series, strict=True)
    differences, notices = _differences(*replays), _notices(replays, len(gaps))
    data: dict[str, Json] = {
        "title": replays[0].head.title,
        "subtitle": differences,
        "notices": notices,
        "sides": [_side(*side) for side in sides],
        "pairs": pairs,
        "stride": stride,
        "frames": len(gaps),
        "gaps": {"mean": rounded(gaps.mean()), "largest": rounded(gaps.max())},
        "horizons": HORIZONS,
        "peaks": PEAKS,
    }
    totals = (
        f"{len(gaps)} frames; the plans end {gaps.mean():.2f} m apart on average, "
        f"and at most {gaps.max():.2f} m"
    )
    return data, "\n".join([differences, *notices, totals])


def _side(name: str, replay: Replayed, folder: Path, series: Series) -> dict[str, Json]:
    return {
        "name": name,
        "folder": folder.resolve().name,
        "subtitle": replay.head.subtitle,
        "vehicle": replay.head.vehicle,
        "weights": replay.profile.weights,
        "totals": series.totals(),
    }


def _differences(first: Replayed, second: Replayed) -> str:
    a, b = first.settings, second.settings
    changes = [
        f"{name} is {_in_words(a.get(name))} in A and {_in_words(b.get(name))} in B"
        for name in a | b
        if a.get(name) != b.get(name)
    ]
    return f"{'; '.join(changes)}." if changes else "A and B have the same parameters."


def _in_words(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def _notices(replays: Sequence[Replayed], shared: int) -> list[str]:
    a, b = (replay.head.notices for replay in replays)
    notices = [notice for notice in a if notice in b]
    for name, replay in zip(_SIDES, replays, strict=True):
        own = [notice for notice in replay.head.notices if notice not in notices]
        if alone := len(replay.journal) - shared:
            own.append(f"{alone} of its frames are not in the other replay, and are left out.")
        notices += [f"{name}: {notice}" for notice in own]
    return notices
