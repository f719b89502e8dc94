"""What goes into the planner and what comes out.

SI units. The vehicle frame has its origin at the rear axle, x forward and y left.
Stamps are integer nanoseconds.
"""

import enum
import math
import reprlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.profiles import Profile
from drivor_ros.core.rig import CAMERAS, Camera, Rig

SECOND = 10**9
POSES = 8
POSE_INTERVAL = 0.5
PLAN_TIMES = POSE_INTERVAL * np.arange(POSES + 1)  # seconds, of the start and of each pose
EGO_VECTOR_SIZE = 11
MAX_SPEED = 120.0
MAX_ACCELERATION = 100.0
MAX_REFINE_ROUNDS = 50


class Command(enum.Enum):
    """Where the route goes. The values are the positions in the network's one-hot input."""

    LEFT = 0
    STRAIGHT = 1
    RIGHT = 2
    UNKNOWN = 3

    @classmethod
    def named(cls, name: str) -> "Command":
        if name not in ("left", "straight", "right"):
            raise DrivorError(f"unknown command '{name}'; choose from left, straight, right")
        return cls[name.upper()]


@dataclass(frozen=True)
class EgoState:
    """The rear axle's motion in vehicle axes. Lateral acceleration includes speed x yaw rate."""

    velocity: tuple[float, float]
    acceleration: tuple[float, float] = (0.0, 0.0)

    def __post_init__(self) -> None:
        for name, limit in (("velocity", MAX_SPEED), ("acceleration", MAX_ACCELERATION)):
            value = getattr(self, name)
            if not _is_vector_within(value, limit):
                raise DrivorError(
                    f"{name} must be two finite numbers, forward and left, "
                    f"no more than {limit:g} together; got {reprlib.repr(value)}"
                )

    def vector(self, command: Command) -> Array:
        """The network's input. Its first three values are the pose in its own frame: zero."""
        one_hot = np.eye(len(Command))[command.value]
        return np.array([0, 0, 0, *self.velocity, *self.acceleration, *one_hot], np.float32)


def _is_vector_within(value: tuple[float, float], limit: float) -> bool:
    try:
        return np.shape(value) == (2,) and math.hypot(*value) <= limit
    except (TypeError, ValueError, OverflowError):
        return False


def checked_cameras(names: Iterable[str]) -> tuple[str, ...]:
    """The cameras that a vehicle has, in the order in which the network takes them."""
    given = list(names) if isinstance(names, Iterable) else []
    cameras = tuple(name for name in CAMERAS if name in given)
    if "front" not in cameras or len(cameras) != len(given):
        raise DrivorError(
            "cameras must be a list of front and any of back, left and right, each once; "
            f"got {reprlib.repr(names)}"
        )
    return cameras


@dataclass(frozen=True)
class Observation:
    images: Mapping[str, Array]  # by camera name: uint8 RGB (height, width, 3), any size
    ego: EgoState
    command: Command = Command.STRAIGHT
    rig: Rig | None = None  # the cameras that took them; None means the training rig

    def __post_init__(self) -> None:
        by_camera = f"a dictionary from camera names ({', '.join(CAMERAS)}) to"
        if not _is_by_camera(self.images):
            raise _wrong_field("images", f"{by_camera} arrays", self.images)
        if not isinstance(self.ego, EgoState):
            raise _wrong_field("ego", "an EgoState, such as EgoState((8.0, 0.0))", self.ego)
        if not isinstance(self.command, Command):
            expected = "a Command, such as Command.LEFT or Command.named('left')"
            raise _wrong_field("command", expected, self.command)
        # A misspelt name would leave its camera's image unwarped, and nothing would show it.
        if self.rig is not None and not _is_by_camera(self.rig, Camera):
            raise _wrong_field("rig", f"{by_camera} Camera objects", self.rig)


def _is_by_camera(value: object, kind: type = object) -> bool:
    return isinstance(value, Mapping) and all(
        name in CAMERAS and isinstance(item, kind) for name, item in value.items()
    )


def _wrong_field(name: str, expected: str, value: object) -> DrivorError:
    if isinstance(value, Mapping):
        got = reprlib.repr({key: type(item).__name__ for key, item in value.items()})
    else:
        got = reprlib.repr(value)
    return DrivorError(f"an observation's {name} must be {expected}; got {got}")


@dataclass(frozen=True, eq=False)
class Encoding:
    """What scoring more trajectories needs, so that the image encoder need not run again."""

    scene: Array  # (4 x registers, width) the scene tokens
    ego: EgoState
    command: Command
    logits: Array  # of the decoder's own candidates, scored with no refined one among them


@dataclass(frozen=True, eq=False)
class Plan:
    poses: Array  # (candidates, 8, 3) x, y, heading in the vehicle frame, every 0.5 s from 0.5 s
    logits: Array  # (candidates, 6) in the order of SUBSCORES
    profile: Profile
    refined: int | None = None  # the candidate that came from the search, not from the decoder
    encoding: Encoding | None = field(default=None, repr=False)  # None if no planner made it

    @cached_property
    def subscores(self) -> Array:
        """(candidates, 6) probabilities."""
        return np.exp(-np.logaddexp(0.0, -self.logits.astype(np.float64)))

    @cached_property
    def log_scores(self) -> Array:
        return self.profile.log_scores(self.logits)

    @cached_property
    def scores(self) -> Array:
        """(candidates,) from 0 to 1, comparable across profiles."""
        return np.exp(self.log_scores)

    @cached_property
    def ranking(self) -> Array:
        """The candidates' indices, best first."""
        return np.argsort(-self.log_scores, kind="stable")

    @property
    def chosen(self) -> int:
        return int(self.ranking[0])

    @property
    def trajectory(self) -> Array:
        """(8, 3) the winner's poses."""
        return np.asarray(self.poses[self.chosen])

    def reranked(self, profile: Profile) -> "Plan":
        """The same candidates under another profile. `Planner.refine` also searches anew."""
        return replace(self, profile=profile)
