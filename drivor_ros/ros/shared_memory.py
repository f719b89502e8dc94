"""Removes the shared memory that this package's nodes leave behind when they are killed.

Fast DDS gives each process a segment with a random name, and locks the file `<segment>_el` for as
long as the process lives. Nothing in a segment tells whose it is, so a node puts an empty marker
beside each of its own. Only a marked segment is ever removed.
"""

import contextlib
import fcntl
import os
import re
from collections.abc import Iterable
from pathlib import Path

FOLDER = Path("/dev/shm")
_SEGMENT = r"fast(?:rtps|dds)_[0-9a-f]{16}"
_MARKER_PREFIX, _LOCK_SUFFIX = "drivor_ros.", "_el"


def mark_own_segments() -> list[str]:
    """Returns their names."""
    segments = []
    for descriptor in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):  # it was closed meanwhile, or the folder is full
            found = re.fullmatch(f"{FOLDER}/({_SEGMENT}){_LOCK_SUFFIX}", str(descriptor.readlink()))
            # Fast DDS also opens other processes' locks, to see whether they are alive.
            if found and "FLOCK" in Path("/proc/self/fdinfo", descriptor.name).read_text():
                (FOLDER / f"{_MARKER_PREFIX}{found[1]}").touch()
                segments.append(found[1])
    return segments


def remove_dead_segments() -> None:
    """Those that this user's nodes have marked, and that no process holds any longer."""
    for marker in FOLDER.glob(f"{_MARKER_PREFIX}*"):
        segment = marker.name.removeprefix(_MARKER_PREFIX)
        with contextlib.suppress(OSError):  # another node that is starting has come first
            ours = re.fullmatch(_SEGMENT, segment) and marker.lstat().st_uid == os.getuid()
            if ours and not _is_held(segment):
                remove_segments([segment])


def remove_segments(segments: Iterable[str]) -> None:
    for segment in segments:
        for name in (segment, f"{segment}{_LOCK_SUFFIX}", f"{_MARKER_PREFIX}{segment}"):
            (FOLDER / name).unlink(missing_ok=True)


def _is_held(segment: str) -> bool:
    try:
        with (FOLDER / f"{segment}{_LOCK_SUFFIX}").open("rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except FileNotFoundError:  # a peer that finds the owner dead removes the lock, and only that
        return False
    return False
