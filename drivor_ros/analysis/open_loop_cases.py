"""The samples of an open-loop evaluation, each with its place among the others."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from rich.console import Console
from rich.progress import track

from drivor_ros.analysis.paired import STRETCH
from drivor_ros.core.rig import Rig
from drivor_ros.core.settings import Settings
from drivor_ros.datasets.sample import Sample
from drivor_ros.model.config import ModelConfig

T = TypeVar("T")


class Place(NamedTuple):
    """It names the same moment for every checkpoint."""

    group: str  # the drive, stretch of a bag or log, within which samples are much alike
    position: float


Case = tuple[Place, Sample]


def simulated(config: ModelConfig, seeds: Sequence[int], rig: Rig | None) -> Iterator[Case]:
    from drivor_ros.datasets.simulator import validation_drive
    from drivor_ros.sim.rigs import cameras_for

    cameras = cameras_for(config, rig)
    for seed in _shown(seeds):
        drive = validation_drive(seed, config, with_past=True, cameras=cameras)
        for number, sample in enumerate(drive):
            yield Place(str(seed), number), sample


def recorded(config: ModelConfig, bags: Sequence[Path], settings: Settings) -> Iterator[Case]:
    from drivor_ros.datasets.bags import timed_samples

    for bag in _shown(bags):
        name = bag.resolve()
        for time, sample in timed_samples(bag, settings, config):
            yield Place(f"{name} {time // STRETCH:g}", time), sample


def from_navsim(metric_cache: Path) -> Iterator[Case]:
    from drivor_ros.datasets.navsim import NavsimSamples

    samples = NavsimSamples(metric_cache)
    for index in _shown(range(len(samples))):
        yield Place(samples.log(index), index), samples[index]


def _shown(items: Iterable[T]) -> Iterable[T]:
    console = Console(stderr=True)
    return track(items, "Planning", console=console, disable=not console.is_terminal)
