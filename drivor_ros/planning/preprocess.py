"""Turns an observation's images into the network's, for planning and training alike."""

import functools
from collections.abc import Mapping
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import Observation
from drivor_ros.core.rig import CAMERAS, MAX_PIXELS, Camera
from drivor_ros.model.config import ModelConfig
from drivor_ros.planning.resize import Resize

CPU = torch.device("cpu")


class Conversion(Protocol):
    """From a camera's uint8 (1, 3, H, W) to the same as the training camera would see it."""

    def with_bytes(self, image: Tensor) -> Tensor:
        """The fast way on a CPU."""

    def with_floats(self, image: Tensor) -> Tensor:
        """The way for any device."""


class Preprocessor:
    """Any thread may use it, and no later call overwrites a result."""

    def __init__(
        self, config: ModelConfig, device: torch.device = CPU, cameras: tuple[str, ...] = CAMERAS
    ) -> None:
        self._config, self._device, self._cameras = config, device, cameras

    def __call__(
        self, observation: Observation, ready: Mapping[str, Tensor] | None = None
    ) -> Tensor:
        """uint8 (cameras, 3, H, W). `ready` holds what `image` has made of some of them."""
        if missing := [name for name in self._cameras if name not in observation.images]:
            raise DrivorError(
                f"there is no image from: {', '.join(missing)}. If the vehicle has fewer cameras, "
                "list those that it has in `cameras`"
            )
        images, rig = dict(ready or {}), observation.rig or {}
        for name in self._cameras:
            if name not in images:
                images[name] = self.image(name, observation.images[name], rig.get(name))
        # Colours stay side by side in memory, which is how the fast backends and OpenCV read them.
        return _stack([images[name].permute(1, 2, 0) for name in self._cameras]).permute(0, 3, 1, 2)

    def image(self, name: str, image: Array, camera: Camera | None) -> Tensor:
        """uint8 (3, H, W). Without `camera`, the training camera took the image."""
        if name not in CAMERAS:
            raise DrivorError(f"unknown camera {name!r}; choose from {', '.join(CAMERAS)}")
        image = _checked(name, image)
        if camera is not None:
            camera = camera.resized(image.shape[1], image.shape[0])
        config = self._config
        conversion = _conversion(camera, config.rig[name], config.image_size, self._device)
        pixels = torch.from_numpy(np.require(image, requirements=["C", "W"]))[None]
        return self._convert(name, conversion, pixels)[0]

    def _convert(self, name: str, conversion: Conversion, pixels: Tensor) -> Tensor:
        """`pixels` are (1, H, W, 3) on the host."""
        if self._device.type == "cpu":
            return conversion.with_bytes(pixels.permute(0, 3, 1, 2))
        return conversion.with_floats(pixels.to(self._device).permute(0, 3, 1, 2))


def preprocess(
    observation: Observation, config: ModelConfig, cameras: tuple[str, ...] = CAMERAS
) -> Tensor:
    """uint8 (cameras, 3, H, W) on the CPU: each image as its training camera would see it."""
    return Preprocessor(config, CPU, cameras)(observation)


def _checked(name: str, image: Array) -> Array:
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise DrivorError(
            f"the {name} image must be uint8 RGB of shape (height, width, 3); "
            f"got {image.dtype} of shape {image.shape}"
        )
    if image.size > 3 * MAX_PIXELS:
        raise DrivorError(f"the {name} image has over {MAX_PIXELS:,} pixels")
    return image


def _stack(images: list[Tensor]) -> Tensor:
    if images[0].is_cpu:  # torch would wait for its other threads, which may have no free core
        return torch.from_numpy(np.stack([image.numpy() for image in images]))
    return torch.stack(images)


@functools.lru_cache(maxsize=2 * len(CAMERAS))
def _conversion(
    camera: Camera | None, trained: Camera, size: tuple[int, int], device: torch.device
) -> Conversion:
    if camera is not None:
        # Imported here, so that planning without calibration needs no OpenCV.
        from drivor_ros.planning.warp import Warp, compare

        if not compare(camera, trained).matches:
            return Warp(camera, trained, size, device)
    return Resize(size)
