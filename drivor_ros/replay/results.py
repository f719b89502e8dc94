"""For users' scripts: every candidate that a replay planned."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from drivor_ros.control.gate import first_fault
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import PROFILES
from drivor_ros.core.records import Command, EgoState, Plan
from drivor_ros.replay.folder import JOURNAL
from drivor_ros.replay.journal import read_journal
from drivor_ros.replay.replayed import Replayed


@dataclass(frozen=True, eq=False)
class ReplayedFrame:
    time: float  # seconds from the bag's start
    stamp: int  # the front image's, in nanoseconds
    pose: Array  # the rear axle's x, y and heading in the odometry's frame
    ego: EgoState
    command: Command
    plan: Plan
    driven: Array  # (8, 3) in the vehicle frame, as a candidate; NaN where the bag does not tell
    input_fault: str  # why the model's input was wrong; empty if it was healthy


def read_replay(folder: str | Path) -> Iterator[ReplayedFrame]:
    """The frames of a folder that `drivor replay` wrote, in order and one at a time.

    Each plan has the replay's profile, or `balanced` where the journal does not hold that.
    """
    with read_journal(Path(folder).expanduser() / JOURNAL) as journal:
        replayed = Replayed.load(journal)
        profile = replayed.profile if replayed else PROFILES["balanced"]
        for entry in journal:
            context = entry.context
            yield ReplayedFrame(
                time=context.arrival,
                stamp=context.stamp,
                pose=context.motion.pose,
                ego=context.motion.ego,
                command=context.command,
                plan=entry.plan(profile),
                driven=entry.future,
                input_fault=first_fault([*context.findings, *entry.findings]),
            )
