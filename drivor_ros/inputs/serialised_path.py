"""Reads the positions of a nav_msgs/Path straight from its bytes.

rclpy makes six objects of each pose, and takes seconds over a long route. Nothing else in the
node can run meanwhile.
"""

import struct

import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array

_BYTE_ORDERS = {b"\0\0": ">", b"\0\1": "<"}  # by the first two bytes of a CDR message
# Sizes in bytes. A number lies at a multiple of its size, counted from the end of the preamble.
_PREAMBLE, _STAMP, _LENGTH, _FLOAT = 4, 8, 4, 8
_POSE = 7 * _FLOAT


def read_path(serialised: bytes) -> tuple[str, Array]:
    """Its frame, and its positions (points, 3)."""
    if (order := _BYTE_ORDERS.get(serialised[:2])) is None:
        raise DrivorError("it is not in the CDR encoding that ROS 2 uses")
    body = memoryview(serialised)[_PREAMBLE:]
    try:
        frame_id, offsets = _layout(body, order)
        floats = np.frombuffer(body, f"{order}f8", len(body) // _FLOAT)
        first = np.array(offsets, np.int64) // _FLOAT
        return frame_id, floats[first[:, None] + np.arange(3)].astype(np.float64)
    except (struct.error, IndexError):
        raise DrivorError(f"it is cut off after {len(serialised)} bytes") from None


def _layout(body: memoryview, order: str) -> tuple[str, list[int]]:
    """The frame, and where each pose starts: each has a header of any length before it."""
    length_at = struct.Struct(f"{order}I").unpack_from
    text = _STAMP + _LENGTH  # where a header's frame starts
    end = text + length_at(body, _STAMP)[0]
    frame_id = bytes(body[text:end]).rstrip(b"\0").decode(errors="replace")
    end += -end % _LENGTH
    (count,), end = length_at(body, end), end + _LENGTH
    offsets = []
    for _ in range(count):
        end += text + length_at(body, end + _STAMP)[0]
        end += -end % _FLOAT
        offsets.append(end)
        end += _POSE
    return frame_id, offsets
