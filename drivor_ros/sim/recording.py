"""Writes a drive as a rosbag2 folder in MCAP, without ROS."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Final

from rich.console import Console
from rich.progress import Progress
from rosbags.interfaces import (
    Connection,
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)
from rosbags.rosbag2 import StoragePlugin, Writer

from drivor_ros.core.files import atomic_path
from drivor_ros.outputs.bag_types import BagTypes
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.messages import FIRST_STAMP, LATCHED, STEP, SensorMessages
from drivor_ros.sim.policies import Policy, drive

_BAG_VERSION: Final = 8  # the newest that Humble reads


def record_drive(
    path: Path,
    episode: Episode,
    cameras: Cameras,
    policy: Policy,
    interval: float = 0.5,
    seconds: float | None = None,
    compressed: bool = True,
) -> None:
    """The simulator node's topics at 10 Hz, but for /clock, which `ros2 bag play --clock` makes."""
    types, console = BagTypes(), Console(stderr=True)
    messages = SensorMessages(types, cameras, compressed)
    with (
        atomic_path(path) as partial,
        Writer(partial, version=_BAG_VERSION, storage_plugin=StoragePlugin.MCAP) as bag,
        Progress(console=console, disable=not console.is_terminal) as progress,
    ):
        connections: dict[str, Connection] = {
            topic: bag.add_connection(
                f"/{topic.lstrip('/')}",
                kind,
                typestore=types.store,
                offered_qos_profiles=[_qos(topic)],
            )
            for topic, kind in messages.topics.items()
        }
        task, stamp = progress.add_task("Recording", total=1.0), FIRST_STAMP

        def write(batch: Iterable[tuple[str, Any]]) -> None:
            for topic, message in batch:
                data = types.store.serialize_cdr(message, messages.topics[topic])
                bag.write(connections[topic], stamp, data)

        write(messages.of_town(episode, stamp))
        for _ in drive(episode, policy, interval):
            write(messages.of_moment(episode, stamp))
            if seconds and episode.time >= seconds - 1e-6:
                break
            stamp += STEP
            share = episode.time / seconds if seconds else 0.0
            progress.update(task, completed=max(episode.referee.progress, share))


def _qos(topic: str) -> Qos:
    unset = QosTime(0, 0)
    return Qos(
        history=QosHistory.KEEP_LAST,
        depth=10,
        reliability=QosReliability.RELIABLE,
        durability=QosDurability.TRANSIENT_LOCAL if topic in LATCHED else QosDurability.VOLATILE,
        deadline=unset,
        lifespan=unset,
        liveliness=QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )
