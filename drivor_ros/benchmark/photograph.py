"""Made-up images for the timing scripts."""

import cv2
import numpy as np

from drivor_ros.core.geometry import Array

_SCALES = (2, 8, 32, 90)  # pixels


def photograph(size: tuple[int, int], seed: int = 0) -> Array:
    """Detail at every scale, so that it compresses about as a real image does."""
    rng, (width, height) = np.random.default_rng(seed), size
    summed = np.full((height, width, 3), 128, np.float32)
    for scale in _SCALES:
        noise = rng.standard_normal((height // scale, width // scale, 3), np.float32)
        summed += cv2.resize(4 * scale**0.5 * noise, size)
    return summed.clip(0, 255).astype(np.uint8)
