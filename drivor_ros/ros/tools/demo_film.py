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
_NEW_DRIVE = 1.5 * SECOND  # the simulator leaves a longer gap in the stamps between two drives


class Film:
    """Writes each frame as it comes."""

    def __init__(self, path: Path) -> None:
        self._path, self._file = path, contextlib.ExitStack()
        self._write: Callable[[Array, float], None] | None = None
        self._first_stamp, self._seconds = 0, -_SHORTEST_FRAME

    def add(self, image: Array, stamp: int) -> None:
        if self._write is None:
            height, width, _ = image.shape
            self._write = self._file.enter_context(video_writer(self._path, (width, height)))
            self._first_stamp = stamp
        self._seconds = max((stamp - self._first_stamp) / SECOND, self._seconds + _SHORTEST_FRAME)
        self._write(image, self._seconds)

    def close(self) -> None:
        self._file.close()


class StackedFilm:
    """Keeps the frames as JPEGs until the end, and then shows two drives from their starts."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._frames: dict[int, Array] = {}

    def add(self, image: Array, stamp: int) -> None:
        self._frames[stamp] = cv2.imencode(".jpg", image)[1]

    def close(self) -> None:
        """A drive that ends first stays on its last frame."""
        if not self._frames:
            return
        drives = self._drives()
        with contextlib.closing(Film(self._path)) as film:
            for time in max((stamps - stamps[0] for stamps in drives), key=max).tolist():
                newest = [stamps[stamps <= stamps[0] + time][-1] for stamps in drives]
                film.add(np.vstack([self._image(stamp) for stamp in newest]), time)

    def _drives(self) -> list[Array]:
        """Each drive's stamps."""
        stamps = np.array(sorted(self._frames))
        gaps = np.diff(stamps, prepend=stamps[0])
        return np.split(stamps, [gaps.argmax()]) if gaps.max() > _NEW_DRIVE else [stamps]

    def _image(self, stamp: int) -> Array:
        return np.asarray(cv2.imdecode(self._frames[stamp], cv2.IMREAD_COLOR))
