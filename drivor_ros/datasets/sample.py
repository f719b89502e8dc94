"""One moment to learn from or to be judged on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from drivor_ros.core.geometry import Array
from drivor_ros.core.records import Observation
from drivor_ros.oracle import Scene

LONG_POSES = 10  # five seconds, which the long target needs
# The auxiliary targets. First, what a patch shows. All but the first are NaN where it shows nobody.
PATCH_TARGETS = (
    *("present", "nearness", "column_offset", "facing_away", "facing_left", "speed"),
    *("braking", "signals_left", "signals_right", "obstacle", "pedestrian"),
)
ROUTE_DISTANCES = (0, 4, 8, 13, 19, 26, 34)  # metres ahead
LANES = ("right_lane", "own_lane", "left_lane")
SCENE_TARGETS = (
    *(f"route_{part}_{metres}m" for metres in ROUTE_DISTANCES for part in ("left", "heading")),
    *("junction_nearness", "gives_way", "lane_count"),
    *(f"{lane}_{part}" for lane in LANES for part in ("nearness", "speed", "lateral_offset")),
    *("obstacle_ahead", "pedestrian_ahead"),
)


@dataclass(frozen=True, eq=False)
class Past:
    """What NAVSIM v2's comfort scores need from before a sample."""

    ego_states: Array  # (3, 11) as `Scene.ego_state`, 1.5, 1.0 and 0.5 s before
    observation: Observation  # at the last of those


@dataclass(frozen=True, eq=False)
class Sample:
    """Poses are in the vehicle's frame, every 0.5 s from 0.5 s. Only `observation` is an input."""

    observation: Observation
    futures: (
        Array  # (drivers, 8 or more, 3): what was driven, and last the most hurried way, if known
    )
    scene: Scene | None = None  # None where there is no map
    reference_progress: float = 0.0  # the metres that earn full marks for progress
    patch_targets: Array | None = None  # (cameras, patches, PATCH_TARGETS)
    scene_targets: Array | None = None  # (SCENE_TARGETS,) with NaN for what cannot be seen
    past: Past | None = None  # only for evaluation; a store does not keep it
    alternatives: Array | None = None  # (drivers, 8, 3): what other drivers would have done
    left_lane: float = 0.0  # from 0 to 1: how rightful it is to drive one lane to the left
    registers: Array | None = None  # a teacher's, for its student; a store does not keep them


class Samples(Protocol):
    """Reads each sample when it is asked for, so that memory does not grow with the set."""

    def __len__(self) -> int: ...

    def __getitem__(self, index: int, /) -> Sample: ...


@dataclass(frozen=True)
class Picked:
    """Some of a set's samples."""

    samples: Samples
    indices: Sequence[int]

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: int, /) -> Sample:
        return self.samples[self.indices[index]]
