"""rclpy's message classes, by name."""

import functools
import importlib
import re
from typing import Protocol

from drivor_ros.core.errors import DrivorError
from drivor_ros.messages.cdr import SEQUENCE, Field

_FIELD = re.compile(r"(sequence<)?([\w/]+)[^[]*(?:\[(\d+)])?")  # such as `double[6]`
_NUMPY_TYPES = {"boolean": "bool", "octet": "uint8", "float": "float32", "double": "float64"}


class RosMessage(Protocol):
    """What every class that rosidl generates has."""

    @classmethod
    def get_fields_and_field_types(cls) -> dict[str, str]: ...


@functools.cache
def message_class(name: str) -> type[RosMessage]:
    package, _, kind = name.split("/")
    try:
        return getattr(importlib.import_module(f"{package}.msg"), kind)
    except (ImportError, AttributeError):
        raise DrivorError(f"{name} is not available; install {package} and source it") from None


class RosTypes:
    def fields(self, name: str) -> list[Field]:
        return [
            _field(*entry) for entry in message_class(name).get_fields_and_field_types().items()
        ]


def _field(name: str, description: str) -> Field:
    sequence, kind, length = _FIELD.findall(description)[0]
    kind = _NUMPY_TYPES.get(kind, kind.replace("/", "/msg/"))
    if sequence:
        return name, kind, SEQUENCE
    return name, kind, int(length) if length else None
