"""Finds where each image's data lies in a bag's files."""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import zstandard

from drivor_ros.bags.from_frames import INDEX
from drivor_ros.bags.places import Block, Place, decompress
from drivor_ros.bags.reader import Bag
from drivor_ros.bags.salvage import Record, placed_records
from drivor_ros.inputs.roles import COMPRESSED_IMAGE, IMAGE

# A .zstd file is not among them: it can only be read from its start.
_KINDS = {".mcap": "mcap", ".db3": "db3", ".bag": "bag"}
_MAX_PADDING = 3  # bytes after a CDR message

ImagePlaces = dict[str, tuple[int, Place]]  # by the data's digest: the file's number, and where


def digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:32]


def find_images(bag: Bag, files: Sequence[Path], topics: Collection[str]) -> ImagePlaces:
    """Reads through the bag's files once. It leaves out what cannot be read by itself."""
    return {
        digest(data): (number, place)
        for number, file in enumerate(files)
        for data, place in _images(bag, file, topics)
    }


def _images(bag: Bag, file: Path, topics: Collection[str]) -> Iterator[tuple[bytes, Place]]:
    if (bag.path / INDEX).is_file():
        data = file.read_bytes()
        yield data, Place(0, len(data))
    elif kind := _KINDS.get(Path(file.name.removesuffix(".active")).suffix):
        for record, place in placed_records(file, kind):
            is_image = record.topic in topics and record.type in (IMAGE, COMPRESSED_IMAGE)
            if is_image and (found := _data_of(bag, record, place)):
                yield found


def _data_of(bag: Bag, record: Record, place: Place) -> tuple[bytes, Place] | None:
    """From a message's place to that of its last field, which is the image's data."""
    if record.data.startswith(zstandard.FRAME_HEADER):
        if place.block and place.block.compression:  # compressed twice
            return None
        try:
            record = record._replace(data=decompress(record.data, "zstd"))
        except zstandard.ZstdError:
            return None
        block = place.block or Block(place.start, place.length)
        place = Place(0, len(record.data), block._replace(compression="zstd"))
    if (message := bag.message(record)) is None:
        return None
    data = bytes(message.data)
    for padding in range(_MAX_PADDING + 1):
        start = place.length - padding - len(data)
        if record.data.startswith(data, start):
            return data, Place(place.start + start, len(data), place.block)
    return None
