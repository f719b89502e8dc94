"""Re-projects a camera's image to the training camera's lens and rotation."""

import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from drivor_ros.core.geometry import Array
from drivor_ros.core.lens import project, rays
from drivor_ros.core.rig import Camera
from drivor_ros.model.encoder import MEAN
from drivor_ros.planning.resize import as_planes, resize, resize_in_float

TOLERANCE = math.radians(2.0)
_MAX_WIDTH = 4608  # of the finely sampled view; a source that needs more is shrunk first
_GUARD = 1.5  # the bicubic filter passes little above this many times its Nyquist frequency
_MESH = (161, 91)  # the lens models are evaluated here and interpolated between
_OUTSIDE = -1e6
# The network met this colour in training, under GridMask.
_UNSEEN_COLOUR = tuple(round(255 * mean) for mean in MEAN)


@dataclass(frozen=True)
class Comparison:
    misalignment: float  # the largest angle between where the two cameras' same pixel looks
    coverage: float  # the share of the training camera's image that the camera sees

    @property
    def matches(self) -> bool:
        return self.misalignment <= TOLERANCE


@functools.lru_cache(maxsize=64)
def compare(camera: Camera, trained: Camera) -> Comparison:
    ours, theirs = rays(camera, _mesh(camera)), rays(trained, _mesh(trained))
    angles = np.arctan2(np.linalg.norm(np.cross(ours, theirs), axis=-1), (ours * theirs).sum(-1))
    seen = _inside(_sources(camera, trained), camera)
    return Comparison(float(angles.max()), float(seen.mean()))


class Warp:
    """Samples the training camera's view finely, then shrinks it with the training resize.

    The network is sensitive to aliasing, and this way the last filter is the one it knows.
    """

    def __init__(
        self, camera: Camera, trained: Camera, size: tuple[int, int], device: torch.device
    ) -> None:
        self._size, self._device = size, device
        stride = _longest_stride(camera, trained.resized(*size))
        if (kept := (2 * _MAX_WIDTH / size[0] - _GUARD) / stride) < 1:
            camera = camera.resized(math.ceil(kept * camera.width), math.ceil(kept * camera.height))
            stride *= kept
        # As fine as the source up to the training camera's own size, and always fine enough
        # that whatever aliases lands where the last filter removes it.
        width, height = (
            max(min(native, round(stride * side)), math.ceil((stride + _GUARD) / 2 * side))
            for native, side in zip((trained.width, trained.height), size, strict=True)
        )
        self._source_size = (camera.width, camera.height)

        mesh = torch.from_numpy(_sources(camera, trained.resized(width, height))).permute(2, 0, 1)
        fine = functional.interpolate(
            mesh[None], (height, width), mode="bilinear", align_corners=True
        )
        self._sources = fine[0].permute(1, 2, 0).float().contiguous().numpy()
        self._unseen = ~_inside(self._sources, camera)
        # These are painted over, and OpenCV takes five times as long for a pixel off the image.
        self._sources[self._unseen] = (camera.width // 2, camera.height // 2)

    def with_bytes(self, image: Tensor) -> Tensor:
        return resize(self.sample_with_opencv(resize(image, self._source_size)), self._size)

    def with_floats(self, image: Tensor) -> Tensor:
        sampled = self.sample_with_torch(resize_in_float(image, self._source_size))
        return resize_in_float(sampled, self._size)

    def sample_with_opencv(self, image: Tensor) -> Tensor:
        pixels = image[0].permute(1, 2, 0).numpy()
        sampled = cv2.remap(
            pixels, self._sources, np.empty(0), cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE
        )
        cv2.copyTo(self._background, self._unseen.view(np.uint8), sampled)
        return torch.from_numpy(sampled)[None].permute(0, 3, 1, 2)

    def sample_with_torch(self, image: Tensor) -> Tensor:
        grid, unseen, colour = self._on_device
        sampled = functional.grid_sample(as_planes(image), grid, "bicubic", "border", False)
        return torch.where(unseen, colour, sampled.round_().clamp_(0, 255).byte())

    @functools.cached_property
    def _background(self) -> Array:
        return np.full((*self._unseen.shape, 3), _UNSEEN_COLOUR, np.uint8)

    @functools.cached_property
    def _on_device(self) -> tuple[Tensor, Tensor, Tensor]:
        grid = (2 * torch.from_numpy(self._sources)[None] + 1) / torch.tensor(self._source_size) - 1
        unseen = torch.from_numpy(self._unseen)
        colour = torch.tensor(_UNSEEN_COLOUR, dtype=torch.uint8).view(1, 3, 1, 1)
        return grid.to(self._device), unseen.to(self._device), colour.to(self._device)


def _mesh(camera: Camera) -> Array:
    across = np.linspace(0, camera.width - 1, _MESH[0])
    down = np.linspace(0, camera.height - 1, _MESH[1])
    return np.stack(np.meshgrid(across, down), -1)


def _sources(camera: Camera, target: Camera) -> Array:
    """Where in the camera's image each point of the target's mesh lies."""
    pixels, valid = project(camera, rays(target, _mesh(target)))
    return np.where(valid[..., None], pixels, _OUTSIDE)


def _inside(pixels: Array, camera: Camera) -> Array:
    x, y = pixels[..., 0], pixels[..., 1]
    return (x >= -1) & (x <= camera.width) & (y >= -1) & (y <= camera.height)


def _longest_stride(camera: Camera, target: Camera) -> float:
    """The most pixels of the camera that lie between two neighbouring pixels of the target."""
    sources, mesh = _sources(camera, target), _mesh(target)
    sources[~_inside(sources, camera)] = np.nan
    strides = [
        np.linalg.norm(np.diff(sources, axis=axis), axis=-1) / np.diff(mesh, axis=axis).max()
        for axis in (0, 1)
    ]
    return max(1.0, *(float(np.nan_to_num(stride).max()) for stride in strides))
