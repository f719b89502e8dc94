"""Faults that begin at a seeded moment of a drive, and last."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.inputs.protocols import Image, Odometry, Stamped

ONSET = (3.0, 30.0)  # seconds into the drive; the shortest routes take about 35 s
MOVING = 2.0  # m/s; a fault waits for this speed
_COVER_LEVEL, _SENSOR_NOISE = 12.0, 2.0  # grey levels of a lens under a cloth
_CLOCK_SHARE = (16, 8)  # a clock burnt into the corner takes this fraction of the height and width


class FaultKind(enum.Enum):
    COVERED_CAMERA = "covered_camera"
    FROZEN_CAMERA = "frozen_camera"
    SWAPPED_CAMERAS = "swapped_cameras"
    FROZEN_ODOMETRY = "frozen_odometry"
    LOST_PLANS = "lost_plans"

    @classmethod
    def named(cls, name: str) -> "FaultKind":
        names = [kind.value for kind in cls]
        if name not in names:
            raise DrivorError(f"unknown fault '{name}'; choose from {', '.join(names)}")
        return cls(name)


@dataclass(frozen=True)
class Sensed:
    """One moment's messages."""

    accel: Stamped
    odometry: Odometry
    images: dict[str, Image]  # by camera; empty between frames


class Fault:
    """The seed chooses the moment, the cameras, and whether frozen odometry keeps its twist."""

    def __init__(self, kind: FaultKind, seed: int, cameras: Sequence[str]) -> None:
        if kind == FaultKind.SWAPPED_CAMERAS and len(cameras) < 2:
            raise DrivorError("swapped_cameras needs two cameras or more")
        self.kind = kind
        self.began: float | None = None  # seconds into the drive
        self._rng = np.random.default_rng([seed, 1])  # apart from the town's own numbers
        self._due = self._rng.uniform(*ONSET)
        self._cameras: list[str] = self._rng.permutation(cameras).tolist()
        self._twist_goes_on = self._rng.random() < 0.5
        self._last_odometry: Odometry | None = None  # these two are from before the fault
        self._last_images: dict[str, Image] = {}

    @property
    def loses_plans(self) -> bool:
        return self.kind == FaultKind.LOST_PLANS and self.began is not None

    def watch(self, time: float, speed: float) -> None:
        if self.began is None and time >= self._due and speed >= MOVING:
            self.began = time

    def spoil(self, sensed: Sensed) -> None:
        """Changes the messages in place."""
        if self.began is None:
            self._last_odometry = sensed.odometry
            self._last_images |= sensed.images
        elif self.kind == FaultKind.FROZEN_ODOMETRY:
            self._freeze_odometry(sensed.odometry)
        elif sensed.images:
            self._spoil_images(sensed.images)

    def _freeze_odometry(self, message: Odometry) -> None:
        last = self._last_odometry
        assert last is not None
        message.pose = last.pose
        if self._twist_goes_on:
            message.twist = last.twist
        else:
            message.twist.twist.linear.x = message.twist.twist.angular.z = 0.0

    def _spoil_images(self, images: dict[str, Image]) -> None:
        image = images[self._cameras[0]]
        if self.kind == FaultKind.COVERED_CAMERA:
            dark = self._rng.normal(_COVER_LEVEL, _SENSOR_NOISE, len(image.data))
            image.data = dark.clip(0, 255).astype(np.uint8)
        elif self.kind == FaultKind.FROZEN_CAMERA:
            image.data = self._with_clock(self._last_images[self._cameras[0]])
        elif self.kind == FaultKind.SWAPPED_CAMERAS:
            other = images[self._cameras[1]]
            image.data, other.data = other.data, image.data

    def _with_clock(self, image: Image) -> Array:
        """The same image but for a few pixels, so that no checksum finds it frozen."""
        pixels = np.array(image.data).reshape(image.height, image.width, 3)
        clock = pixels[: image.height // _CLOCK_SHARE[0], : image.width // _CLOCK_SHARE[1]]
        clock[:] = 255 * self._rng.integers(2, size=(*clock.shape[:2], 1))
        return pixels.ravel()
