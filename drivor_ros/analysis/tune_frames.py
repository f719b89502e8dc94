"""Gathers the frames that a profile is fitted to from replays' folders."""

import itertools
import logging
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from drivor_ros.analysis.paired import STRETCH
from drivor_ros.analysis.tune import Frames
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import POSE_INTERVAL, POSES
from drivor_ros.replay.folder import JOURNAL
from drivor_ros.replay.journal import read_journal
from drivor_ros.replay.replayed import Replayed
from drivor_ros.replay.results import read_replay

MAX_FRAMES = 5000  # enough for six weights; of more, an even share is taken
_MIN_STRETCHES = 3
_MAX_FOLDS = 10

log = logging.getLogger(__name__)


class _Row(NamedTuple):
    replay: int
    time: float
    logits: Array
    ade: Array
    fde: Array
    speed: Array
    driver_speed: Array


def replay_folders(given: Sequence[Path]) -> list[Path]:
    """Each is a replay, or holds several as `drivor replay` leaves them. None comes twice."""
    folders: dict[Path, Path] = {}
    for folder in given:
        journals = list(folder.glob(JOURNAL)) or sorted(folder.glob(f"*/{JOURNAL}"))
        if not journals:
            raise DrivorError(
                f"{folder} holds no {JOURNAL}; give a folder that `drivor replay --out` wrote"
            )
        folders |= {journal.resolve(): journal.parent for journal in journals}
    return list(folders.values())


def gather(folders: Sequence[Path]) -> Frames:
    """Whole replays are held out or, of a lone one, stretches."""
    stride = math.ceil(_checked_length(folders) / MAX_FRAMES) or 1
    rows: list[_Row] = []
    for number, folder in enumerate(folders):
        own = list(_rows(number, folder, stride))
        if not own:
            log.warning(
                "%s is left out: no frame has healthy inputs and the driver's next 4 s", folder
            )
        elif rows and len(own[0].ade) != len(rows[0].ade):
            raise DrivorError(f"{folder} has another number of candidates; use one checkpoint")
        rows += own
    places = [(row.replay, row.time // STRETCH) for row in rows]
    if len(set(places)) < _MIN_STRETCHES:
        raise DrivorError(
            f"there are {len(rows)} usable frames, in {len(set(places))} stretches of {STRETCH:g} "
            f"s. Checking a fit takes {_MIN_STRETCHES} stretches, so replay a minute or more"
        )
    stretch = np.unique(places, axis=0, return_inverse=True)[1].ravel()
    replay = np.unique([row.replay for row in rows], return_inverse=True)[1]
    unit = replay if replay.any() else stretch
    units = unit.max() + 1
    return Frames(
        logits=np.array([row.logits for row in rows]),
        ade=np.array([row.ade for row in rows]),
        fde=np.array([row.fde for row in rows]),
        speed=np.array([row.speed for row in rows]),
        driver_speed=np.array([row.driver_speed for row in rows]),
        stretch=stretch,
        fold=unit * min(units, _MAX_FOLDS) // units,
    )


def _checked_length(folders: Sequence[Path]) -> int:
    """The frames in all. It warns of what would make the fit or its check mean less."""
    length, checkpoints = 0, set()
    bags: dict[tuple[str, tuple[int, int]], Path] = {}
    for folder in folders:
        with read_journal(folder / JOURNAL) as journal:
            length += len(journal)
            if (replayed := Replayed.load(journal)) is None:
                continue
        checkpoints.add(str(replayed.settings["checkpoint"]))
        earlier = bags.setdefault((replayed.head.title, replayed.recorded), folder)
        if earlier != folder:
            log.warning(
                "%s and %s seem to be replays of one bag. If they share frames, those are not "
                "really held out",
                earlier,
                folder,
            )
    if len(checkpoints) > 1:
        log.warning(
            "the replays name different checkpoints (%s), and a profile fits only one",
            ", ".join(sorted(checkpoints)),
        )
    return length


def _rows(replay: int, folder: Path, stride: int) -> Iterator[_Row]:
    usable = (f for f in read_replay(folder) if not f.input_fault and np.isfinite(f.driven).all())
    for frame in itertools.islice(usable, 0, None, stride):
        # A refined candidate comes last, and was made for the profile of the replay.
        own = slice(frame.plan.refined)
        poses = frame.plan.poses[own]
        errors = np.linalg.norm((poses - frame.driven)[..., :2], axis=-1)
        yield _Row(
            replay=replay,
            time=frame.time,
            logits=frame.plan.logits[own],
            ade=errors.mean(1),
            fde=errors[:, -1],
            speed=_mean_speed(poses),
            driver_speed=_mean_speed(frame.driven),
        )


def _mean_speed(poses: Array) -> Array:
    steps = np.diff(poses[..., :2], axis=-2, prepend=0)
    return np.linalg.norm(steps, axis=-1).sum(-1) / (POSES * POSE_INTERVAL)
