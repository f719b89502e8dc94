"""Writes a drive as a rosbag2 folder in MCAP, without ROS."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.progress import Progress
from rosbags.interfaces import (
    Qos,
    QosDurability,
    QosHistory,
    QosLiveliness,
    QosReliability,
    QosTime,
)

from drivor_ros.bags.writer import bag_writer
from drivor_ros.messages.bag_types import BagTypes
from drivor_ros.sim.cameras import Cameras
from drivor_ros.sim.episode import Episode
from drivor_ros.sim.messages import FIRST_STAMP, LATCHED, STEP, SensorMessages
from drivor_ros.sim.policies import Policy, drive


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
        bag_writer(path, types, lambda topic: [_qos(topic)]) as record,
        Progress(console=console, disable=not console.is_terminal) as progress,
    ):
        task, stamp = progress.add_task("Recording", total=1.0), FIRST_STAMP

        def write(batch: Iterable[tuple[str, bytes]]) -> None:
            for topic, message in batch:
                record(topic, stamp, messages.topics[topic], message)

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
