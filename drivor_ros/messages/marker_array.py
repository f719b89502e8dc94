"""Builds a visualization_msgs/MarkerArray from whole arrays."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.core.geometry import Array
from drivor_ros.messages.cdr import Many, Serialiser, Values
from drivor_ros.messages.values import header, named, pose

_CUBE, _LINE_STRIP, _LINE_LIST, _SPHERE_LIST, _TEXT = 1, 4, 5, 7, 9
_ADD, _DELETE, _DELETE_ALL = 0, 2, 3
_UPRIGHT: Values = {"w": 1.0}
_SPACE_WIDTH = 0.6  # of a text's height; rviz2's own default does not shrink with the text


class MarkerArray:
    """Markers are numbered within their namespace. Colours are RGB from 0 to 255, one or one each.

    The serialiser works out a layout for each new number of markers, points or letters, which
    takes milliseconds. Where messages follow one another quickly, keep those numbers the same.
    """

    def __init__(self, stamp: int, frame_id: str, frame_locked: bool = False) -> None:
        """`frame_locked` markers move with their frame, between messages too."""
        self._shared: Values = {"header": header(stamp, frame_id)}
        if frame_locked:
            self._shared["frame_locked"] = True
        self._runs: list[Many] = []
        self._counts: Counter[str] = Counter()

    def serialised(self, serialiser: Serialiser) -> bytes:
        return serialiser.one("visualization_msgs/msg/MarkerArray", {"markers": self._runs})

    def delete_all(self) -> None:
        """Removes what earlier messages drew."""
        self._runs.append(Many(1, self._shared | {"action": _DELETE_ALL}))

    def delete(self, namespace: str, count: int) -> None:
        """Removes the namespace's next `count` markers, which an earlier message may have drawn."""
        self._add(namespace, count, {"action": _DELETE})

    def lines(
        self,
        namespace: str,
        points: Array,
        colours: ArrayLike,
        width: float | Array,
        z: float | Array = 0.0,
        opacity: float = 1.0,
        shown: Array | None = None,
        dashed: bool = False,
    ) -> None:
        """`points` is (lines, points, 2). A line that is not `shown` is deleted.

        A `dashed` line joins its points in pairs, so their number must be even.
        """
        marker: Values = {
            "type": _LINE_LIST if dashed else _LINE_STRIP,
            "pose": {"position": {"z": z}, "orientation": _UPRIGHT},
            "scale": {"x": width},
            "color": _colour(colours, opacity),
            "points": Many(points.shape[1], named("xy", points)),
        }
        if shown is not None:
            marker["action"] = np.where(shown, _ADD, _DELETE)
        self._add(namespace, len(points), marker)

    def dots(
        self, namespace: str, points: Array, colours: ArrayLike, diameter: float, z: float = 0.0
    ) -> None:
        """One marker for all `points` (dots, 2)."""
        marker: Values = {
            "type": _SPHERE_LIST,
            "pose": {"position": {"z": z}, "orientation": _UPRIGHT},
            "scale": dict.fromkeys("xyz", diameter),
            "color": {"a": 1.0},
            "points": Many(len(points), named("xy", points)),
            "colors": Many(len(points), _colour(colours, 1.0)),
        }
        self._add(namespace, 1, marker)

    def boxes(
        self, namespace: str, poses: Array, sizes: Array, colours: ArrayLike, opacity: float = 1.0
    ) -> None:
        """Standing on z = 0, with their centres at `poses` (boxes, 3) and `sizes` (boxes, 3)."""
        marker: Values = {
            "type": _CUBE,
            "pose": pose(poses, sizes[:, 2] / 2),
            "scale": named("xyz", sizes),
            "color": _colour(colours, opacity),
        }
        self._add(namespace, len(poses), marker)

    def texts(
        self,
        namespace: str,
        texts: Sequence[str],
        places: ArrayLike,
        colours: ArrayLike,
        height: float,
    ) -> None:
        """Each is one line, centred on its place (x, y, z). Spaces make them equally long."""
        encoded = [text.encode() for text in texts]
        length = max(map(len, encoded))
        letters = np.frombuffer(b"".join(text.center(length) + b"\0" for text in encoded), np.uint8)
        marker: Values = {
            "type": _TEXT,
            "pose": {"position": named("xyz", places), "orientation": _UPRIGHT},
            "scale": {"x": _SPACE_WIDTH * height, "z": height},
            "color": _colour(colours, 1.0),
            "text": Many(length + 1, letters.reshape(len(texts), -1)),
        }
        self._add(namespace, len(texts), marker)

    def _add(self, namespace: str, count: int, marker: Values) -> None:
        ids = np.arange(self._counts[namespace], self._counts[namespace] + count)
        self._counts[namespace] += count
        if count:
            self._runs.append(Many(count, self._shared | {"ns": namespace, "id": ids} | marker))


def _colour(rgb: ArrayLike, opacity: float) -> Values:
    return named("rgb", np.divide(rgb, 255)) | {"a": opacity}
