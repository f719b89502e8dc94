"""The network's sizes, and the cameras that it was trained on."""

import json
import math
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral
from typing import Any

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.records import MAX_SPEED
from drivor_ros.core.rig import CAMERAS, MAX_PIXELS, NUPLAN_RIG, Camera, Rig
from drivor_ros.core.text import printable

PATCH = 14
MAX_IMAGE_SIDE = 4096
# Each is several times the paper's size. Far larger ones would take minutes only to be refused.
MAX_SIZES = {
    "vit_width": 2048,
    "vit_depth": 48,
    "vit_heads": 128,
    "registers": 1024,
    "decoder_width": 4096,
    "decoder_depth": 48,
    "hidden_width": 16384,
    "candidates": 8192,
}
UNTRAINED_NOTICE = "These weights are random: the plans mean nothing."


@dataclass(frozen=True)
class ModelConfig:
    """The defaults are the paper's model."""

    image_size: tuple[int, int] = (1148, 672)  # width, height
    vit_width: int = 384
    vit_depth: int = 12
    vit_heads: int = 6
    registers: int = 16  # for each camera
    decoder_width: int = 256
    decoder_depth: int = 4
    hidden_width: int = 1024
    candidates: int = 64
    rig: Rig = field(default_factory=lambda: NUPLAN_RIG)
    # m/s forward. nuPlan is city driving, whose fastest streets allow about 20 m/s.
    speed_range: tuple[float, float] = (0.0, 22.0)
    long_target: bool = False  # whether it was trained with one, which fine-tuning then follows
    notice: str = ""  # what anyone who runs these weights must be told

    def __post_init__(self) -> None:
        size = tuple(self.image_size)
        if len(size) != 2 or any(not _is_count(n, MAX_IMAGE_SIDE) or n % PATCH for n in size):
            raise DrivorError(
                f"image_size must be a width and a height, both multiples of {PATCH} "
                f"up to {MAX_IMAGE_SIDE}; got {list(size)}"
            )
        for name, most in MAX_SIZES.items():
            if not _is_count(value := getattr(self, name), most):
                raise DrivorError(f"{name} must be a whole number from 1 to {most}; got {value!r}")
        if self.vit_width % self.vit_heads:
            raise DrivorError("vit_heads must divide vit_width")
        if not isinstance(self.long_target, bool):
            raise DrivorError(f"long_target must be true or false; got {self.long_target!r}")
        speeds = tuple(self.speed_range)
        if len(speeds) != 2 or not -MAX_SPEED <= speeds[0] < speeds[1] <= MAX_SPEED:
            raise DrivorError(
                f"speed_range must be the lowest and the highest speed, within {MAX_SPEED:g} m/s; "
                f"got {list(speeds)}"
            )
        object.__setattr__(self, "image_size", size)
        object.__setattr__(self, "speed_range", speeds)

    @property
    def untrained(self) -> bool:
        return self.notice == UNTRAINED_NOTICE

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of patches."""
        return self.image_size[1] // PATCH, self.image_size[0] // PATCH

    def to_json(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def from_json(cls, text: str) -> "ModelConfig":
        try:
            values = json.loads(text)
            if unknown := values.keys() - {entry.name for entry in fields(cls)}:
                raise DrivorError(
                    f"unknown key '{min(unknown)}'; if a later release wrote it, upgrade drivor_ros"
                )
            rig = {name: _camera(name, values["rig"][name]) for name in CAMERAS}
            return cls(**values | {"rig": rig, "notice": printable(values.get("notice", ""))})
        except KeyError as error:
            raise DrivorError(f"it lacks the key {error}") from None
        except (AttributeError, OverflowError, RecursionError, TypeError, ValueError) as error:
            raise DrivorError(str(error)) from None


def _is_count(value: object, most: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 0 < int(value) <= most


def _camera(name: str, values: dict[str, Any]) -> Camera:
    camera = Camera(**values)
    lens = (camera.fx, camera.fy, camera.cx, camera.cy, *camera.distortion)
    if not (
        _is_count(camera.width, MAX_PIXELS)
        and _is_count(camera.height, MAX_PIXELS // camera.width)
        and all(map(math.isfinite, (*lens, *camera.position, *camera.orientation)))
        and min(camera.fx, camera.fy) > 0
        and (len(camera.position), len(camera.orientation)) == (3, 4)
        and any(camera.orientation)
    ):
        raise DrivorError(f"the rig's {name} camera has an impossible size, lens or mounting")
    return camera
