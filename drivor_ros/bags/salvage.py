"""Reads a bag file from its start for as long as it is whole, without the index at its end."""

import contextlib
import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from mcap import records
from mcap.exceptions import EndOfFile
from mcap.stream_reader import StreamReader

from drivor_ros.bags.places import Block, Place, decompress, open_database
from drivor_ros.core.records import SECOND

_ROS1_MESSAGE, _ROS1_CHUNK, _ROS1_CONNECTION = b"\x02", b"\x05", b"\x07"


class Record(NamedTuple):
    time: int  # when it was recorded
    topic: str
    type: str
    data: bytes


def salvage(path: Path, kind: str) -> Iterator[Record]:
    """`kind` is mcap, db3 or bag."""
    return (record for record, _ in placed_records(path, kind))


def placed_records(path: Path, kind: str) -> Iterator[tuple[Record, Place]]:
    """The same, each with the place of its data."""
    # Each parser and each decompressor has errors of its own for where the damage starts.
    with contextlib.suppress(Exception):
        yield from {"mcap": _mcap, "db3": _sqlite, "bag": _ros1}[kind](path)


def _mcap(path: Path) -> Iterator[tuple[Record, Place]]:
    schemas: dict[int, str] = {}
    channels: dict[int, tuple[str, str]] = {}
    with path.open("rb") as file:
        for record, place in _mcap_records(file):
            if isinstance(record, records.Schema):
                schemas[record.id] = record.name
            elif isinstance(record, records.Channel):
                name, encoding = schemas.get(record.schema_id, ""), record.message_encoding
                type_name = name if encoding == "cdr" else f"{name} as {encoding}"
                channels[record.id] = (record.topic, type_name)
            elif isinstance(record, records.Message):
                yield Record(record.log_time, *channels[record.channel_id], record.data), place


def _mcap_records(
    file: BinaryIO, in_chunk: bool = False
) -> Iterator[tuple[records.McapRecord, Place]]:
    with contextlib.suppress(EndOfFile):  # a chunk has no footer
        for record in StreamReader(file, skip_magic=in_chunk, emit_chunks=True).records:
            place = _just_read(file, getattr(record, "data", b""))
            if not isinstance(record, records.Chunk):
                yield record, place
                continue
            compression = record.compression or None
            contents = decompress(record.data, compression)
            if len(contents) < record.uncompressed_size:
                return
            for inner, inner_place in _mcap_records(io.BytesIO(contents), in_chunk=True):
                yield inner, _within(place, compression, inner_place)


def _sqlite(path: Path) -> Iterator[tuple[Record, Place]]:
    with open_database(path) as database:
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        rows = database.execute("SELECT id, timestamp, topic_id, data FROM messages ORDER BY id")
        for row, time, topic, data in rows:
            name, type_name = topics[topic]
            place = Place(0, len(data), Block(row, len(data), is_row=True))
            yield Record(time, name, type_name, data), place


def _ros1(path: Path) -> Iterator[tuple[Record, Place]]:
    connections: dict[bytes, tuple[str, str]] = {}
    with path.open("rb") as file:
        file.readline()
        for header, data, place in _ros1_records(file):
            if header["op"] == _ROS1_CONNECTION:
                type_name = _ros1_fields(data)["type"].decode().replace("/", "/msg/")
                connections[header["conn"]] = (header["topic"].decode(), type_name)
            elif header["op"] == _ROS1_MESSAGE:
                seconds, nanoseconds = struct.unpack("<II", header["time"])
                time = seconds * SECOND + nanoseconds
                yield Record(time, *connections[header["conn"]], data), place


def _ros1_records(file: BinaryIO) -> Iterator[tuple[dict[str, bytes], bytes, Place]]:
    blocks = _blocks(file)
    for block, data in zip(blocks, blocks, strict=False):
        header, place = _ros1_fields(block), _just_read(file, data)
        if header["op"] != _ROS1_CHUNK:
            yield header, data, place
        elif data:
            name = header["compression"].decode()
            compression = None if name == "none" else name
            contents = io.BytesIO(decompress(data, compression))
            for inner_header, inner_data, inner_place in _ros1_records(contents):
                yield inner_header, inner_data, _within(place, compression, inner_place)


def _just_read(file: BinaryIO, data: bytes) -> Place:
    return Place(file.tell() - len(data), len(data))


def _within(chunk: Place, compression: str | None, inner: Place) -> Place:
    """From a place in a chunk's contents to the same in the chunk's file."""
    if compression:
        return inner._replace(block=Block(chunk.start, chunk.length, compression))
    return inner._replace(start=chunk.start + inner.start)


def _ros1_fields(block: bytes) -> dict[str, bytes]:
    pairs = (field.partition(b"=") for field in _blocks(io.BytesIO(block)))
    return {name.decode(): value for name, _, value in pairs}


def _blocks(file: BinaryIO) -> Iterator[bytes]:
    """Each is a 32-bit length and that many bytes."""
    while len(prefix := file.read(4)) == 4:
        length = int.from_bytes(prefix, "little")
        if len(block := file.read(length)) < length:
            return
        yield block
