"""Samples from the user's own bags. The driven path is the target, and there is no map."""

from collections.abc import Iterator
from pathlib import Path

from drivor_ros.bags.demonstrations import read_demonstrations
from drivor_ros.bags.drive import Stretch
from drivor_ros.core.settings import Settings
from drivor_ros.datasets.sample import LONG_POSES, Sample
from drivor_ros.model.config import ModelConfig

_RATE = 2.0


def timed_samples(
    bag: Path, settings: Settings, config: ModelConfig, rate: float = _RATE
) -> Iterator[tuple[float, Sample]]:
    """At most `rate` a second, from the frames whose next five seconds were recorded.

    Each comes with its seconds from the bag's start.
    """
    for frame in read_demonstrations(bag, settings, Stretch(rate=rate), config.rig, LONG_POSES):
        yield frame.time, Sample(frame.observation, frame.driven[None])
