"""The fixed transforms of /tf_static."""

import math
from typing import Any

import numpy as np

from drivor_ros.core.geometry import Array, rotation_of


class StaticTransforms:
    def __init__(self) -> None:
        self._parents: dict[str, tuple[str, Array]] = {}

    def add(self, message: Any) -> None:
        """Takes a tf2_msgs/TFMessage."""
        for stamped in message.transforms:
            shift, turn = stamped.transform.translation, stamped.transform.rotation
            quaternion = (turn.x, turn.y, turn.z, turn.w)
            parent_from_child = np.eye(4)
            usable = 0.9 < math.hypot(*quaternion) < 1.1
            parent_from_child[:3, :3] = rotation_of(*quaternion) if usable else np.nan
            parent_from_child[:3, 3] = (shift.x, shift.y, shift.z)
            parent = stamped.header.frame_id.lstrip("/")
            self._parents[stamped.child_frame_id.lstrip("/")] = (parent, parent_from_child)

    def lookup(self, target: str, source: str) -> Array | None:
        """The 4x4 target_from_source; None where no chain joins them, NaN where it is broken."""
        above_target = self._ancestors(target)
        for frame, frame_from_source in self._ancestors(source).items():
            if frame in above_target:
                return _inverse(above_target[frame]) @ frame_from_source
        return None

    def _ancestors(self, start: str) -> dict[str, Array]:
        frame, frame_from_start = start.lstrip("/"), np.eye(4)
        chain = {frame: frame_from_start}
        while frame in self._parents and self._parents[frame][0] not in chain:
            frame, parent_from_child = self._parents[frame]
            chain[frame] = frame_from_start = parent_from_child @ frame_from_start
        return chain


def _inverse(transform: Array) -> Array:
    inverse = np.eye(4)
    inverse[:3, :3] = transform[:3, :3].T
    inverse[:3, 3] = -transform[:3, :3].T @ transform[:3, 3]
    return inverse
