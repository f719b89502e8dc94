"""Writes one MCAP file that ROS 2 and Foxglove open."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rosbags.interfaces import Connection
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from drivor_ros.core.files import atomic_path
from drivor_ros.outputs.bag_types import BagTypes


@contextlib.contextmanager
def mcap_writer(path: Path, types: BagTypes) -> Iterator[Callable[[str, int, Any], None]]:
    """Yields `write(topic, time, message)`. The file appears only if the block finishes."""
    with atomic_path(path) as partial:
        folder = partial.with_name(f"{partial.name}.parts")
        writer = Writer(folder, version=8, storage_plugin=StoragePlugin.MCAP)
        writer.set_compression(CompressionMode.STORAGE, CompressionFormat.ZSTD)
        connections: dict[str, Connection] = {}

        def write(topic: str, time: int, message: Any) -> None:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=types.store)
            writer.write(connections[topic], time, types.store.serialize_cdr(message, kind))

        with writer:
            yield write
        next(folder.glob("*.mcap")).replace(partial)
