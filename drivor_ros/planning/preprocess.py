"""Turns an observation's images into the network's, for planning and training alike."""

import functools
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.geometry import Array
from drivor_ros.core.records import Observation
from drivor_ros.core.rig import CAMERAS, MAX_PIXELS, Camera
from drivor_ros.model.config import ModelConfig
from drivor_ros.planning.resize import resize

CPU = torch.device("cpu")


def preprocess(
    observation: Observation,
    config: ModelConfig,
    device: torch.device = CPU,
    cameras: tuple[str, ...] = CAMERAS,
    ready: Mapping[str, Tensor] | None = None,
) -> Tensor:
    """uint8 (cameras, 3, H, W) on the device: each image as its training camera would see it.

    `ready` holds, by camera, what `preprocess_image` has already made of some of the images.
    """
    if missing := [name for name in cameras if name not in observation.images]:
        raise DrivorError(
            f"there is no image from: {', '.join(missing)}. If the vehicle has fewer cameras, "
            "list those that it has in `cameras`"
        )
    images, rig = dict(ready or {}), observation.rig or {}
    for name in cameras:
        if name not in images:
            image = observation.images[name]
            images[name] = preprocess_image(name, image, rig.get(name), config, device)
    # Colours stay side by side in memory, which is how OpenVINO, OpenCV and cuDNN read them.
    return torch.stack([images[name].permute(1, 2, 0) for name in cameras]).permute(0, 3, 1, 2)


def preprocess_image(
    name: str, image: Array, camera: Camera | None, config: ModelConfig, device: torch.device
) -> Tensor:
    """One camera's image as uint8 (3, H, W). Without `camera`, the training camera took it."""
    image = _checked(name, image)
    if camera is not None:
        camera = camera.resized(image.shape[1], image.shape[0])
    convert = _conversion(camera, config.rig[name], config.image_size, device)
    return convert(_upload(image, device).permute(2, 0, 1)[None])[0]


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


def _upload(image: Array, device: torch.device) -> Tensor:
    on_host = torch.from_numpy(np.require(image, requirements=["C", "W"]))
    if device.type == "cpu":
        return on_host
    # torch reuses pinned blocks, and this copy overlaps the previous camera's upload.
    return on_host.pin_memory().to(device, non_blocking=True)


@functools.lru_cache(maxsize=2 * len(CAMERAS))
def _conversion(
    camera: Camera | None, trained: Camera, size: tuple[int, int], device: torch.device
) -> Callable[[Tensor], Tensor]:
    if camera is not None:
        # Imported here, so that planning without calibration needs no OpenCV.
        from drivor_ros.planning.warp import Warp, compare

        if not compare(camera, trained).matches:
            return Warp(camera, trained, size, device)
    return functools.partial(resize, size=size)
