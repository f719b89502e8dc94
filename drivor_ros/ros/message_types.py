"""rclpy's message classes, by name."""

import array
import functools
import importlib
from typing import Any

import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array


@functools.cache
def message_class(name: str) -> Any:
    package, _, kind = name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), kind)
    except (ImportError, AttributeError):
        raise DrivorError(f"{name} is not available; install {package} and source it") from None


class RosTypes:
    def new(self, name: str) -> Any:
        return message_class(name)()

    def octets(self, data: Array) -> "array.array[int]":
        # Given anything but an array.array, rclpy checks the bytes one by one.
        octets = array.array("B")
        octets.frombytes(np.ascontiguousarray(data).data.cast("B"))
        return octets
