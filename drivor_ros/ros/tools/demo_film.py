"""The demo's video: the planner's overlay, with one drive above the other if there are two."""

import contextlib
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from drivor_ros.core.geometry import Array
from drivor_ros.core.records import SECOND
from drivor_ros.viz.video import video_writer

_SHORTEST_FRAME = 0.05  # seconds; a re-ranked plan has the stamp of the one before it


class _Timeline:
    def __init__(self) -> None:
        self._first_stamp: int | None = None
        self._last = -_SHORTEST_FRAME

    def seconds(self, stamp: int) -> float:
        """From the first frame, and always later than the last one."""
        if self._first_stamp is None:
            self._first_stamp = stamp
        self._last = max((stamp - self._first_stamp) / SECOND, self._last + _SHORTEST_FRAME)
        return self._last


class Film:
    """Writes each frame as it comes."""

    def __init__(self, path: Path) -> None:
        self._path, self._file, self._timeline = path, contextlib.ExitStack(), _Timeline()
        self._write: Callable[[Array, float], None] | None = None

    def add(self, image: Array, stamp: int) -> None:
        if self._write is None:
            height, width, _ = image.shape
            self._write = self._file.enter_context(video_writer(self._path, (width, height)))
        self._write(image, self._timeline.seconds(stamp))

    def close(self) -> None:
        self._file.close()


class StackedFilm:
    """Keeps the drives as JPEGs until the end, and then shows them from their starts together."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._drives: list[dict[float, Array]] = []
        self.next_drive()

    def next_drive(self) -> None:
        self._drives.append({})
        self._timeline = _Timeline()

    def add(self, image: Array, stamp: int) -> None:
        self._drives[-1][self._timeline.seconds(stamp)] = cv2.imencode(".jpg", image)[1]

    def close(self) -> None:
        """A drive that ends first stays on its last frame."""
        drives = [drive for drive in self._drives if drive]
        with contextlib.closing(Film(self._path)) as film:
            for time in max(drives, key=max, default={}):
                newest = [drive[max(t for t in drive if t <= time)] for drive in drives]
                images = [np.asarray(cv2.imdecode(frame, cv2.IMREAD_COLOR)) for frame in newest]
                film.add(np.vstack(images), round(time * SECOND))
