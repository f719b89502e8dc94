"""The files that make up a recording, each opened by itself so that one bad file costs no other."""

import contextlib
import functools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import zstandard
from mcap.reader import make_reader
from rosbags import rosbag1, rosbag2

from drivor_ros.bags.salvage import Record, salvage
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import scratch_folder
from drivor_ros.core.records import SECOND
from drivor_ros.core.yaml_file import read_yaml

_STORAGE = re.compile(r"\.(mcap|db3|bag)(\.zstd|\.active)?$")
_LISTED = 12


@dataclass(frozen=True)
class BagFile:
    name: str
    ros1: bool
    counts: Mapping[tuple[str, str], int]  # by topic and type
    start: int
    end: int
    read: Callable[[Collection[str], int], Iterator[Record]]  # these topics, from this time on


def storage_files(path: Path, problems: list[str]) -> list[Path]:
    """The bag file itself, or those of a bag's folder."""
    if not path.exists():
        raise DrivorError(f"{path} does not exist{_contents(path.parent)}")
    if path.name == "metadata.yaml":
        path = path.parent
    if not path.is_dir():
        if not _STORAGE.search(path.name):
            raise DrivorError(f"{path} is not a bag: give a bag's folder, .mcap, .db3 or .bag")
        return [path]
    files = sorted(file for file in path.iterdir() if _STORAGE.search(file.name) and file.is_file())
    # `ros2 bag play` leaves an unpacked copy beside each compressed file.
    files = [file for file in files if file.with_name(f"{file.name}.zstd") not in files]
    missing = [name for name in _declared(path) if not (path / name).exists()]
    lost = f"metadata.yaml lists {', '.join(missing)}, which is missing" if missing else ""
    if not files:
        raise DrivorError(f"{path}: {lost or 'no .mcap, .db3 or .bag file here'}{_contents(path)}")
    problems += [lost] if lost else []
    return files


def open_file(path: Path, stack: contextlib.ExitStack, problems: list[str]) -> BagFile | None:
    """None for a file without one whole message."""
    name, kind = path.name, _STORAGE.findall(path.name)[0][0]
    path.open("rb").close()  # no permission is not damage
    if path.suffix == ".zstd":
        path = _unpacked(path, stack.enter_context(scratch_folder()))
    if kind == "mcap":
        _refuse_other_encodings(name, path)
    try:
        reader = rosbag1.Reader(path) if kind == "bag" else rosbag2.Reader(path)
        stack.enter_context(reader)
    except Exception as error:  # noqa: BLE001  damage surfaces as errors of any kind
        file = _salvaged(name, path, kind)
        kept = f"its first {(file.end - file.start) / SECOND:.1f} s are" if file else "nothing is"
        problems.append(f"{name} is cut off, damaged or not ROS's own ({error}); {kept} readable")
        return file
    counts: Counter[tuple[str, str]] = Counter()
    for connection in reader.connections:
        counts[connection.topic, connection.msgtype] += connection.msgcount
    if not reader.message_count:
        problems.append(f"{name} holds no messages")
        return None
    read = functools.partial(_read_indexed, reader)
    return BagFile(name, kind == "bag", counts, reader.start_time, reader.end_time - 1, read)


def _refuse_other_encodings(name: str, path: Path) -> None:
    """MCAP is only a container: Foxglove's tools fill it with protobuf and JSON."""
    summary = None
    # A file without a readable summary is damaged, and is reported as that.
    with path.open("rb") as file, contextlib.suppress(Exception):
        summary = make_reader(file).get_summary()
    encodings = {c.message_encoding for c in summary.channels.values()} if summary else set()
    if encodings and "cdr" not in encodings:
        raise DrivorError(
            f"{name} holds {' and '.join(sorted(encodings))} messages, and not ROS 2's (cdr). "
            "Give a bag that ROS recorded, or convert the messages to ROS 2 types first"
        )


def _read_indexed(
    reader: rosbag1.Reader | rosbag2.Reader, topics: Collection[str], start: int
) -> Iterator[Record]:
    connections = [connection for connection in reader.connections if connection.topic in topics]
    for connection, time, data in reader.messages(connections, start):
        yield Record(time, connection.topic, connection.msgtype, data)


def _salvaged(name: str, path: Path, kind: str) -> BagFile | None:
    counts: Counter[tuple[str, str]] = Counter()
    start, end = 2**63, 0
    for record in salvage(path, kind):
        counts[record.topic, record.type] += 1
        start, end = min(start, record.time), max(end, record.time)

    def read(topics: Collection[str], first: int) -> Iterator[Record]:
        return (r for r in salvage(path, kind) if r.topic in topics and r.time >= first)

    return BagFile(name, kind == "bag", counts, start, end, read) if counts else None


def _unpacked(path: Path, folder: Path) -> Path:
    copy = folder / path.stem
    # A damaged archive leaves a cut-off copy, which is then reported and salvaged as any other.
    with path.open("rb") as packed, copy.open("wb") as plain:  # noqa: SIM117
        with contextlib.suppress(zstandard.ZstdError):
            zstandard.ZstdDecompressor().copy_stream(packed, plain)
    return copy


def _declared(folder: Path) -> list[str]:
    """metadata.yaml is written last, so a crash leaves none; the files say all the rest."""
    try:
        metadata = read_yaml(folder / "metadata.yaml")
    except DrivorError:
        return []
    match metadata:
        case {"rosbag2_bagfile_information": {"relative_file_paths": list(names)}}:
            return [Path(name).name for name in names if isinstance(name, str)]
    return []


def _contents(folder: Path) -> str:
    if not folder.is_dir():
        return ""
    names = sorted(entry.name for entry in folder.iterdir())
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return f"; {folder} holds {', '.join(names[:_LISTED]) or 'nothing'}{more}"
