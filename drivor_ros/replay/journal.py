"""Keeps each plan on disk as it is made, so that memory stays flat and a run can resume."""

import contextlib
import json
import sqlite3
import threading
import time
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import SUBSCORES, Profile
from drivor_ros.core.records import POSES, Command, EgoState, Plan
from drivor_ros.core.rig import CAMERAS
from drivor_ros.inputs.findings import Finding, Level
from drivor_ros.inputs.frame import Context
from drivor_ros.inputs.odometry.history import Motion

# Version 2 adds `refined`, lists all of a frame's findings, and may lack a camera's thumbnail.
FORMAT_VERSION = 2
_COMMIT_PERIOD = 2.0  # seconds of work that a killed process may lose
_COLUMNS = ("details", "poses", "logits", "future", *(f"{name}_jpeg" for name in CAMERAS))
_SCHEMA = f"""
    PRAGMA locking_mode = EXCLUSIVE;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS notes (name PRIMARY KEY, value);
    CREATE TABLE IF NOT EXISTS entries (number INTEGER PRIMARY KEY, {", ".join(_COLUMNS)});
    PRAGMA user_version = {FORMAT_VERSION};
    COMMIT;
"""


@dataclass(frozen=True, eq=False)
class Entry:
    """One frame's results before any profile ranks them."""

    number: int  # counts the frames of the run
    context: Context
    poses: Array
    logits: Array
    future: Array  # (8, 3) where the driver went; NaN where the bag does not tell
    thumbnails: Mapping[str, bytes]  # of the cameras that the planner used
    planning_time: float
    findings: list[Finding]  # those that took the decoded images to find
    refined: int | None = None  # as in Plan

    def plan(self, profile: Profile) -> Plan:
        return Plan(self.poses, self.logits, profile, self.refined)


class Journal:
    """One thread may `get` entries while another changes them."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database, self._committed = database, time.monotonic()
        self._reading = threading.Lock()  # sqlite3 shares one statement among the threads

    def __len__(self) -> int:
        return self._database.execute("SELECT count(*) FROM entries").fetchone()[0]

    def __iter__(self) -> Iterator[Entry]:
        return self.entries_from(0)

    def entries_from(self, number: int) -> Iterator[Entry]:
        query = "SELECT * FROM entries WHERE number >= ? ORDER BY number"
        return map(_entry, self._database.execute(query, [number]))

    def get(self, number: int) -> Entry | None:
        with self._reading:
            query = "SELECT * FROM entries WHERE number = ?"
            row = self._database.execute(query, [number]).fetchone()
        return _entry(row) if row else None

    def add(self, entry: Entry) -> None:
        """Takes the place of an entry with the same number."""
        details = {
            "context": asdict(entry.context) | {"command": entry.context.command.name},
            "planning_time": entry.planning_time,
            "findings": [asdict(finding) for finding in entry.findings],
            "refined": entry.refined,
        }
        row = (
            entry.number,
            json.dumps(details, default=np.ndarray.tolist),
            entry.poses.astype("<f4").tobytes(),
            entry.logits.astype("<f4").tobytes(),
            entry.future.astype("<f8").tobytes(),
            *(entry.thumbnails.get(name) for name in CAMERAS),
        )
        places = ", ".join("?" for _ in row)
        self._database.execute(f"INSERT OR REPLACE INTO entries VALUES ({places})", row)
        if time.monotonic() - self._committed > _COMMIT_PERIOD:
            self.commit()

    def remove(self, number: int) -> None:
        self._database.execute("DELETE FROM entries WHERE number = ?", [number])

    def remove_from(self, number: int) -> None:
        self._database.execute("DELETE FROM entries WHERE number >= ?", [number])

    def note(self, name: str) -> str | None:
        row = self._database.execute("SELECT value FROM notes WHERE name = ?", [name]).fetchone()
        return row[0] if row else None

    def set_note(self, name: str, value: str | None) -> None:
        self._database.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", [name, value])
        self.commit()

    def commit(self) -> None:
        self._database.commit()
        self._committed = time.monotonic()


@contextlib.contextmanager
def open_journal(path: Path) -> Iterator[Journal]:
    """Makes the file if need be, and holds its lock."""
    with _connected(path, "rwc") as database:
        database.executescript(_SCHEMA)
        try:
            yield Journal(database)
        finally:
            database.commit()


@contextlib.contextmanager
def read_journal(path: Path) -> Iterator[Journal]:
    """Changes nothing in the journal."""
    if not path.is_file():
        raise DrivorError(f"{path} does not exist; `drivor replay` writes it")
    # Not "ro": SQLite must be able to undo the last write of a replay that was killed.
    with _connected(path, "rw") as database:
        database.execute("PRAGMA query_only = ON")
        yield Journal(database)


@contextlib.contextmanager
def _connected(path: Path, mode: str) -> Iterator[sqlite3.Connection]:
    address = f"{path.absolute().as_uri()}?mode={mode}"
    try:
        with contextlib.closing(
            sqlite3.connect(address, uri=True, timeout=1, check_same_thread=False)
        ) as database:
            (version,) = database.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise DrivorError(
                    f"{path} has format version {version} and this release reads up to "
                    f"{FORMAT_VERSION}; upgrade drivor_ros"
                )
            yield database
    except sqlite3.DatabaseError as error:
        raise DrivorError(f"{path}: {error}; {_remedy(str(error))}") from None


def _remedy(problem: str) -> str:
    if "locked" in problem:
        return "another replay is using it"
    if "disk is full" in problem or "I/O error" in problem:
        return "make room on the disk, and the same command goes on from here"
    return "if it is damaged, delete it"


def _entry(row: tuple[Any, ...]) -> Entry:
    number, text, poses, logits, future, *thumbnails = row
    details = json.loads(text)
    context, motion = details["context"], details["context"]["motion"]
    ego = EgoState(**{name: tuple(value) for name, value in motion["ego"].items()})
    context["motion"] = Motion(**motion | {"pose": np.array(motion["pose"]), "ego": ego})
    context["findings"] = tuple(_findings(context.get("findings", [])))
    if fault := context.pop("fault", None):  # version 1 kept only the first fault, as text
        source, _, message = fault.partition(": ")
        context["findings"] = (Finding(source, "fault", Level.ERROR, message),)
    return Entry(
        number,
        Context(**context | {"command": Command[context["command"]]}),
        np.frombuffer(poses, "<f4").reshape(-1, POSES, 3),
        np.frombuffer(logits, "<f4").reshape(-1, len(SUBSCORES)),
        np.frombuffer(future, "<f8").reshape(POSES, 3),
        {name: jpeg for name, jpeg in zip(CAMERAS, thumbnails, strict=True) if jpeg},
        details["planning_time"],
        _findings(details["findings"]),
        details.get("refined"),
    )


def _findings(stored: list[dict[str, Any]]) -> list[Finding]:
    return [Finding(f["source"], f["kind"], Level(f["level"]), f["message"]) for f in stored]
