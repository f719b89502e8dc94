"""For users' scripts: what the planner would have seen in a bag, and what the driver then did."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from drivor_ros.bags.drive import Drive, Stretch, demonstrations, open_drive
from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import POSE_INTERVAL, POSES, Observation
from drivor_ros.core.rig import NUPLAN_RIG, Rig
from drivor_ros.core.settings import Settings
from drivor_ros.core.settings_file import load_settings
from drivor_ros.inputs.frame import Frame

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Demonstration:
    time: float  # seconds from the bag's start
    stamp: int  # the front image's, in nanoseconds
    pose: Array  # the rear axle's x, y and heading in the odometry's frame
    observation: Observation
    driven: Array  # (poses, 3) in the vehicle frame, every 0.5 s from 0.5 s


def read_bag(
    bag: str | Path,
    *,
    start: float = Stretch.start,
    end: float = Stretch.end,
    rate: float = Stretch.rate,
    params_file: str | Path | None = None,
    **parameters: object,
) -> Iterator[Demonstration]:
    """Each frame with healthy inputs whose next four seconds were recorded, one at a time.

    The arguments are `drivor replay`'s, and `parameters` are the node's, which outrank the file.
    """
    values = {name: str(v) if isinstance(v, Path) else v for name, v in parameters.items()}
    settings = load_settings(params_file).updated(values)
    stretch, follow_driver = Stretch(start, end, rate), "command" not in parameters
    return read_demonstrations(
        Path(bag).expanduser(), settings, stretch, follow_driver=follow_driver
    )


def read_demonstrations(
    bag: Path,
    settings: Settings,
    stretch: Stretch,
    trained: Rig = NUPLAN_RIG,
    poses: int = POSES,
    follow_driver: bool = True,
) -> Iterator[Demonstration]:
    with open_drive(bag, settings, follow_driver) as drive:
        for frame, seen, driven in reported_demonstrations(drive, stretch, trained, poses):
            context = frame.context
            yield Demonstration(context.arrival, context.stamp, context.motion.pose, seen, driven)


def reported_demonstrations(
    drive: Drive, stretch: Stretch, trained: Rig, poses: int
) -> Iterator[tuple[Frame, Observation, Array]]:
    """It logs the topics that it chose and the bag's faults, and refuses a bag with no frame."""
    log.warning(drive.describe())
    found = False
    for demonstration in demonstrations(drive, stretch, trained, poses):
        found = True
        yield demonstration
    if not found:
        raise DrivorError(
            f"{drive.bag.path} gives no sample, as each needs healthy inputs and "
            f"{poses * POSE_INTERVAL:g} seconds of odometry after it: {drive.nothing_found()}"
        )
    for warning in drive.warnings():
        log.warning(warning)
