"""Messages' stamps as integers."""

from typing import Any

from drivor_ros.core.records import SECOND


def stamp_of(message: Any) -> int:
    stamp = message.header.stamp
    return int(stamp.sec) * SECOND + int(stamp.nanosec)
