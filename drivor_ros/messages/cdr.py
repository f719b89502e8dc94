"""Serialises messages from whole arrays, in ROS 2's wire format.

A plan's messages hold some 20,000 fields. Setting each in Python takes longer than a GPU takes to
plan, so their places in the bytes are worked out once, and NumPy fills them.
"""

import functools
import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.core.geometry import Array

SEQUENCE = 0  # the length of an array field that has no fixed one
# Name; a message type, `string` or a NumPy type; and the length, if it is an array.
Field = tuple[str, str, int | None]
Numbers: TypeAlias = float | np.generic | tuple[float, ...] | Array
Value: TypeAlias = "Numbers | str | Values | Many | list[Many]"
Values: TypeAlias = dict[str, Value]  # by field; the others are 0
_LITTLE_ENDIAN = b"\0\1\0\0"
_WIDEST = 8  # bytes in a number
_LENGTH = struct.Struct("<I")  # stands before the elements of a sequence


class MessageTypes(Protocol):
    """The definitions of messages, from rclpy's classes or from rosbags'."""

    def fields(self, name: str) -> list[Field]:
        """Those of a type such as `nav_msgs/msg/Path`, in their order on the wire."""


@dataclass(frozen=True)
class Many:
    """Elements of an array field. Each array in `values` has one more axis, or is broadcast."""

    count: int
    values: Value


# An outline is a value without its numbers: all that decides the layout. That of a number is its
# index among the value's leaves, and None stands for all zeros.
_Outline: TypeAlias = "_Message | _Array | int | None"


class _Message(NamedTuple):
    names: tuple[str, ...]
    fields: tuple[_Outline, ...]


class _Run(NamedTuple):
    size: int
    element: _Outline


class _Array(NamedTuple):
    """A string is one too."""

    runs: tuple[_Run, ...]


# By leaf and type: each number's offset in bytes, with an axis for each array that it lies in.
_Offsets = dict[tuple[int, np.dtype[np.generic]], Array]


class Serialiser:
    def __init__(self, types: MessageTypes) -> None:
        self._layout = functools.lru_cache(maxsize=64)(
            functools.partial(_Layout, functools.cache(types.fields))
        )

    def one(self, kind: str, values: Values) -> bytes:
        return self.many(kind, Many(1, values))[0]

    def with_data(self, kind: str, values: Values, data: ArrayLike) -> bytes:
        """For a type whose last field is `uint8[] data`, which may be megabytes of any length."""
        octets = np.ascontiguousarray(data, np.uint8)
        head = self.one(kind, values).removesuffix(_LENGTH.pack(0))
        return b"".join([head, _LENGTH.pack(octets.size), octets.data])

    def many(self, kind: str, messages: Many) -> list[bytes]:
        leaves: list[ArrayLike] = []
        layout = self._layout(kind, _outline(messages.values, leaves))
        bodies = np.tile(layout.blank, (messages.count, 1))
        for dtype, places in layout.places.items():
            numbers = bodies.view(dtype)
            for leaf, indices in places:
                numbers[:, indices] = leaves[leaf]
        return [_LITTLE_ENDIAN + body.data for body in bodies[:, : layout.size]]


def _outline(value: Value, leaves: list[ArrayLike]) -> _Outline:
    """Appends the value's numbers to `leaves`."""
    if isinstance(value, dict):
        return _Message(tuple(value), tuple([_outline(part, leaves) for part in value.values()]))
    if not isinstance(value, (str, Many, list)):
        leaves.append(value)
        return len(leaves) - 1
    if isinstance(value, str):
        text = value.encode() + b"\0"
        value = Many(len(text), np.frombuffer(text, np.uint8))
    runs = [value] if isinstance(value, Many) else value
    return _Array(tuple([_Run(run.count, _outline(run.values, leaves)) for run in runs]))


class _Layout:
    """A message of zeros, and the places in it of each leaf's numbers."""

    def __init__(self, fields: Callable[[str], list[Field]], kind: str, outline: _Outline) -> None:
        self._fields, self._bytes = fields, bytearray()
        offsets = self._add(kind, outline)
        self.size = len(self._bytes)
        self.blank = np.frombuffer(self._bytes + bytes(-self.size % _WIDEST), np.uint8)
        self.places: dict[np.dtype[np.generic], list[tuple[int, Array]]] = {}
        for (leaf, dtype), at in offsets.items():
            self.places.setdefault(dtype, []).append((leaf, at // dtype.itemsize))

    def _add(self, kind: str, outline: _Outline) -> _Offsets:
        if kind == "string":  # on the wire, a sequence of bytes that ends in 0
            return self._add_array("uint8", SEQUENCE, _runs(outline, 1))
        if "/" in kind:
            given = zip(*outline, strict=True) if isinstance(outline, _Message) else ()
            return self._add_message(kind, dict(given))
        dtype = np.dtype(kind).newbyteorder("<")
        offset = self._append(bytes(dtype.itemsize))
        return {(outline, dtype): np.array(offset)} if isinstance(outline, int) else {}

    def _add_message(self, kind: str, given: dict[str, _Outline]) -> _Offsets:
        offsets: _Offsets = {}
        for name, part, length in self._fields(kind):
            outline = given.pop(name, None)
            if length is None:
                offsets |= self._add(part, outline)
            else:
                offsets |= self._add_array(part, length, _runs(outline, length))
        if given:
            raise KeyError(f"{kind} has no field {', '.join(given)}")
        return offsets

    def _add_array(self, kind: str, length: int, runs: tuple[_Run, ...]) -> _Offsets:
        count = sum(run.size for run in runs)
        if length == SEQUENCE:
            self._append(_LENGTH.pack(count))
        elif count != length:
            raise ValueError(f"an array of {length} {kind} cannot hold {count}")
        offsets: _Offsets = {}
        for run in runs:
            offsets |= self._add_run(kind, run)
        return offsets

    def _add_run(self, kind: str, run: _Run) -> _Offsets:
        """Once an element ends as it began, against the alignment, the rest are copies of it."""
        if not run.size:
            return {}
        alignment = _WIDEST if kind == "string" or "/" in kind else np.dtype(kind).itemsize
        parts: list[_Offsets] = []
        for following in reversed(range(run.size)):
            start = len(self._bytes)
            element = self._add(kind, run.element)
            stride = len(self._bytes) - start
            if stride % alignment == 0:
                self._bytes += self._bytes[start:] * following
                shifts = stride * np.arange(1 + following)
                parts.append({key: np.add.outer(shifts, at) for key, at in element.items()})
                break
            parts.append({key: np.expand_dims(at, 0) for key, at in element.items()})
        return {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}

    def _append(self, number: bytes) -> int:
        """A number lies at a multiple of its size. Returns its offset."""
        self._bytes += bytes(-len(self._bytes) % len(number)) + number
        return len(self._bytes) - len(number)


def _runs(outline: _Outline, zeros: int) -> tuple[_Run, ...]:
    """Those of an array, which holds that many zeros if it was not given."""
    return outline.runs if isinstance(outline, _Array) else (_Run(zeros, None),)
