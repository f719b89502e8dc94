"""Where some bytes lie in a bag's file, so that they can be read again without its index.

The bag readers take longer to open, and to seek in, the longer the bag is. This does not.
"""

import contextlib
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import zstandard
from rosbags.rosbag1.reader import decompressors


class Block(NamedTuple):
    """What can only be read whole: a compressed chunk or message, or a row of a database."""

    offset: int  # in the file, or the row's id
    length: int
    compression: str | None = None  # zstd, lz4 or bz2
    is_row: bool = False


class Place(NamedTuple):
    start: int
    length: int
    block: Block | None = None  # whose contents `start` counts in; None for the file itself


def read_block(file: Path, block: Block) -> bytes:
    """Its contents, decompressed."""
    if block.is_row:
        with open_database(file) as database:
            query = "SELECT data FROM messages WHERE id = ?"
            (data,) = database.execute(query, [block.offset]).fetchone()
    else:
        data = read_place(file, Place(block.offset, block.length))
    return decompress(data, block.compression)


def read_place(
    file: Path, place: Place, contents: Callable[[Path, Block], bytes] = read_block
) -> bytes:
    if place.block:
        return contents(file, place.block)[place.start : place.start + place.length]
    with file.open("rb") as stream:
        stream.seek(place.start)
        return stream.read(place.length)


def decompress(data: bytes, compression: str | None) -> bytes:
    if compression == "zstd":
        return zstandard.ZstdDecompressor().decompressobj().decompress(data)
    return decompressors[compression](data) if compression else data


def open_database(file: Path) -> contextlib.closing[sqlite3.Connection]:
    uri = f"{file.resolve().as_uri()}?immutable=1"
    database = sqlite3.connect(uri, uri=True, check_same_thread=False)
    database.execute("PRAGMA writable_schema = ON")  # accepts a file shorter than it claims
    return contextlib.closing(database)
