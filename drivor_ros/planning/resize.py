"""The authors' resize (Pillow's antialiased bicubic), on either device."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional


@dataclass(frozen=True)
class Resize:
    """The conversion for a camera that is like the training camera."""

    size: tuple[int, int]

    def with_bytes(self, image: Tensor) -> Tensor:
        return resize(image, self.size)

    def with_floats(self, image: Tensor) -> Tensor:
        return resize_in_float(image, self.size)


def resize(images: Tensor, size: tuple[int, int]) -> Tensor:
    """uint8 (N, 3, H, W) on the CPU to `size`, which is (width, height)."""
    width, height = size
    return images if images.shape[-2:] == (height, width) else _bicubic(images, height, width)


def resize_in_float(images: Tensor, size: tuple[int, int]) -> Tensor:
    """The same for CUDA, which has no uint8 kernel.

    Pillow rounds and clamps after the width and again after the height. Doing both in one
    step moves plans by 0.15 m.
    """
    width, height = size
    if images.shape[-2:] == (height, width):
        return images
    narrowed = _bicubic(as_planes(images), images.shape[-2], width).round_().clamp_(0, 255)
    return _bicubic(narrowed, height, width).round_().clamp_(0, 255).to(torch.uint8)


def as_planes(images: Tensor) -> Tensor:
    """Floats with each colour in one piece, which CUDA's resize would otherwise copy into."""
    return images.to(torch.float32, memory_format=torch.contiguous_format)


def _bicubic(images: Tensor, height: int, width: int) -> Tensor:
    return functional.interpolate(images, (height, width), mode="bicubic", antialias=True)
