"""Decides what a folder's earlier contents are good for, and keeps them until new ones exist."""

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import check_output, claim_folder
from drivor_ros.core.fingerprint import fingerprint
from drivor_ros.replay.journal import Journal, open_journal

if TYPE_CHECKING:  # reading a folder needs no torch
    from drivor_ros.replay.keys import Keys

REPORT, TABLE, PLANS, VIDEO = OUTPUTS = ("report.html", "plans.csv", "plans.mcap", "drive.mp4")
JOURNAL = "journal.sqlite"
REPLACEMENT = "unfinished-replay"  # holds a new replay until it can replace the folder's old one
# The journal's notes.
_PLANNED_WITH, _RANKED_WITH = "planned with", "ranked with"
_FINISHED, _WRITTEN = "finished", "written"


@dataclass(frozen=True)
class ReplayFolder:
    path: Path
    journal: Journal

    @property
    def finished(self) -> bool:
        return bool(self.journal.note(_FINISHED)) and len(self.outputs()) == len(OUTPUTS)

    def outputs(self) -> list[Path]:
        """Those that exist."""
        return [self.path / name for name in OUTPUTS if (self.path / name).exists()]

    def foreign_outputs(self) -> list[Path]:
        """Those that the user has edited or put there."""
        written = json.loads(self.journal.note(_WRITTEN) or "{}")
        return [file for file in self.outputs() if written.get(file.name) != fingerprint(file)]

    def use_for(self, keys: "Keys") -> None:
        if not keys.fits(self.journal.note(_PLANNED_WITH)):
            self.journal.remove_from(0)
            self.journal.set_note(_FINISHED, None)
        if self.journal.note(_RANKED_WITH) != keys.outputs:
            self.journal.set_note(_FINISHED, None)
        self.journal.set_note(_PLANNED_WITH, keys.plans)
        self.journal.set_note(_RANKED_WITH, keys.outputs)

    def take_outputs(self, scratch: Path, complete: bool) -> None:
        """Moves them here from the folder that they have all been written into."""
        written = {name: fingerprint(scratch / name) for name in OUTPUTS}
        for name in OUTPUTS:
            (scratch / name).replace(self.path / name)
        self.journal.set_note(_WRITTEN, json.dumps(written))
        self.journal.set_note(_FINISHED, "yes" if complete else None)


def check_folder(bag: Path, out: Path, overwrite: bool, inputs: Sequence[Path]) -> None:
    """The checks that need no model."""
    folder = out.resolve()
    if folder == bag.resolve() or (folder / "metadata.yaml").exists():
        raise DrivorError(f"{out} is a bag; give the results a folder of their own")
    if folder.exists() and not folder.is_dir():
        raise DrivorError(f"{out} is a file; --out names a folder")
    for place, asked in ((out, overwrite), (out / REPLACEMENT, False)):
        holds_replay = (place.resolve() / JOURNAL).exists()  # which `open_folder` will judge
        for name in (*OUTPUTS, JOURNAL):
            check_output(place / name, asked or holds_replay, inputs)


@contextlib.contextmanager
def open_folder(out: Path, keys: "Keys", overwrite: bool) -> Iterator[ReplayFolder]:
    """`out` itself or, if that holds other results, a folder in it that replaces them at last."""
    with claim_folder(out):
        with open_journal(out / JOURNAL) as journal:
            folder = ReplayFolder(out, journal)
            if not overwrite:
                _refuse_to_replace(folder, keys)
            if not (overwrite and _needs_new_plans(folder, keys)):
                folder.use_for(keys)
                yield folder
                return
        (out / REPLACEMENT).mkdir(exist_ok=True)
        with open_journal(out / REPLACEMENT / JOURNAL) as journal:
            replacement = ReplayFolder(out / REPLACEMENT, journal)
            replacement.use_for(keys)
            yield replacement
            finished = replacement.finished
        if finished:
            _move_up(out / REPLACEMENT)


def _holds_results(folder: ReplayFolder) -> bool:
    return bool(len(folder.journal) or folder.outputs())


def _refuse_to_replace(folder: ReplayFolder, keys: "Keys") -> None:
    if not _holds_results(folder):
        return
    if not keys.fits(folder.journal.note(_PLANNED_WITH)):
        raise DrivorError(
            f"{folder.path} holds a replay with another bag, model, calibration or other "
            "settings; choose another folder or pass --overwrite"
        )
    if folder.journal.note(_RANKED_WITH) != keys.outputs:
        raise DrivorError(
            f"{folder.path} holds a replay with another profile, or by an earlier release; "
            "choose another folder or pass --overwrite, which keeps its plans"
        )
    if not folder.finished:
        for file in folder.foreign_outputs():
            check_output(file, overwrite=False)


def _needs_new_plans(folder: ReplayFolder, keys: "Keys") -> bool:
    """With --overwrite: the plans are others, or the very same replay is asked for again."""
    journal = folder.journal
    repeated = journal.note(_FINISHED) and journal.note(_RANKED_WITH) == keys.outputs
    others = not keys.fits(journal.note(_PLANNED_WITH))
    return _holds_results(folder) and bool(others or repeated)


def _move_up(replacement: Path) -> None:
    """The journal goes first and comes last, so that none ever vouches for another's outputs."""
    out = replacement.parent
    (out / JOURNAL).unlink()
    for name in (*OUTPUTS, JOURNAL):
        (replacement / name).replace(out / name)
    with contextlib.suppress(OSError):  # the user has put a file there
        replacement.rmdir()
