"""Tracks points from one frame to a later one, and compares their drift with a motion.

With the turn taken out, everything that stands still drifts away from the point that the
camera heads for.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import cv2
import numpy as np

from drivor_ros.core.geometry import Array, rotate, to_local
from drivor_ros.core.records import SECOND
from drivor_ros.core.rig import Camera
from drivor_ros.inputs.frame import Context
from drivor_ros.inputs.health.thumbnails import Thumbnails

SIZE = (256, 144)  # at which points are tracked
MAX_GAP = 1.1  # seconds between frames that are compared; a frame at 2 Hz may be lost
MIN_TRACKS = 8  # fewer tell nothing
MIN_DRIFT = math.radians(0.3)  # about a pixel; less has no direction
_CORNERNESS = 0.1  # Harris's k. A kerb's jagged edge is no corner, and does not move with the kerb
_WINDOW = (13, 13)
_MAX_RETURN_ERROR = 0.7  # pixels
_ALIGNED = math.cos(math.radians(25))


@dataclass(frozen=True)
class Snapshot:
    context: Context
    images: Mapping[str, Array]  # of the cameras that show a live scene
    thumbnails: Thumbnails
    _greys: dict[str, Array] = field(default_factory=dict)

    def grey(self, camera: str) -> Array:
        """Made on demand, since most frames are never tracked."""
        if camera not in self._greys:
            doubled = cv2.resize(self.images[camera], (2 * SIZE[0], 2 * SIZE[1]))
            self._greys[camera] = cv2.pyrDown(cv2.cvtColor(doubled, cv2.COLOR_RGB2GRAY))
        return self._greys[camera]

    def step_from(self, earlier: "Snapshot") -> Array:
        """The vehicle's x, y and heading, in its frame of then."""
        return to_local(earlier.context.motion.pose, self.context.motion.pose)

    def seconds_since(self, earlier: "Snapshot") -> float:
        """Infinite across a jump in time."""
        first, second = earlier.context, self.context
        in_order = first.timeline == second.timeline and first.stamp < second.stamp
        return (second.stamp - first.stamp) / SECOND if in_order else math.inf


@dataclass(frozen=True)
class Drift:
    """Each array has one entry a point."""

    seen: Array  # it drifts enough to have a direction
    fits: Array  # that direction is a still thing's
    height: Array  # metres above the camera, if it is a still thing


def track(before: Array, after: Array) -> Array:
    """(2, points, 2): corners in both images, kept only if they track back to their start."""
    corners = cv2.goodFeaturesToTrack(
        before,
        maxCorners=100,
        qualityLevel=1e-3,
        minDistance=6,
        blockSize=7,
        useHarrisDetector=True,
        k=_CORNERNESS,
    )
    if corners is None:
        return np.zeros((2, 0, 2))
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, None, winSize=_WINDOW)
    returned, _, _ = cv2.calcOpticalFlowPyrLK(after, before, moved, None, winSize=_WINDOW)
    error = np.linalg.norm(returned - corners, axis=-1)
    kept = (found[:, 0] == 1) & (error[:, 0] < _MAX_RETURN_ERROR)
    return np.stack([corners[kept, 0], moved[kept, 0]])


def shifts(tracks: Array) -> Array:
    """How far each point moved, in pixels."""
    return np.asarray(np.linalg.norm(tracks[1] - tracks[0], axis=-1))


def drift_of(directions: Array, camera: Camera, step: Array) -> Drift:
    """From rays (2, ..., 3) in the vehicle frame, before and after its step (x, y, heading)."""
    before, after = directions / np.linalg.norm(directions, axis=-1, keepdims=True)
    unturned = np.concatenate([rotate(after[..., :2], step[2]), after[..., 2:]], -1)
    drift = unturned - before
    size = np.linalg.norm(drift, axis=-1)

    lever = np.array(camera.position[:2])
    travel = np.append(step[:2] + rotate(lever, step[2]) - lever, 0.0)
    away = before * (before @ travel)[..., None] - travel
    baseline = np.linalg.norm(away, axis=-1)  # a point's distance is this over its drift
    aligned = (drift * away).sum(-1) > _ALIGNED * size * baseline
    seen = size > MIN_DRIFT
    return Drift(seen, seen & aligned, unturned[..., 2] * baseline / np.maximum(size, MIN_DRIFT))
