"""Images that show no scene, and frozen ones that try to hide it."""

import cv2
import numpy as np

from drivor_ros.benchmark.image_faults import encoded_anew, random_at, reencoded, with_clock


def noisy(image, deviation=2.0, seconds=0.0):
    noise = deviation * random_at(seconds).standard_normal(np.shape(image), np.float32)
    return np.clip(np.round(image + noise), 0, 255).astype(np.uint8)


def relabelled(image, sent, stated):
    return cv2.cvtColor(cv2.cvtColor(image, sent), stated)


def behind_tape(image):
    """Light comes through, and falls off towards the corners."""
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, n) for n in image.shape[:2]), indexing="ij")
    return noisy((140 - 50 * (rows**2 + columns**2))[..., None] * (1, 0.5, 0.4), 3)


def mostly_covered(image):
    covered = np.full_like(image, 60)
    covered[:, : image.shape[1] // 12] = image[:, : image.shape[1] // 12]
    return covered


UNUSABLE = {
    "black": (np.zeros_like, "black"),
    "black with noise": (lambda image: noisy(np.full(image.shape, 6), 3), "black"),
    "black with a clock": (lambda image: with_clock(np.zeros_like(image), 1.0), "black"),
    "white": (lambda image: np.full_like(image, 255), "white"),
    "grey": (lambda image: np.full_like(image, 90), "covered"),
    "taped over": (behind_tape, "covered"),
    "mostly covered": (mostly_covered, "covered"),
    "noise": (lambda image: random_at().integers(0, 256, image.shape, np.uint8), "only noise"),
    "noise in a JPEG": (lambda image: reencoded(noisy(0 * image + 99, 40), 80), "only noise"),
    "YUYV as UYVY": (
        lambda image: relabelled(image, cv2.COLOR_RGB2YUV_YUY2, cv2.COLOR_YUV2RGB_UYVY),
        "green and pink",
    ),
    "UYVY as YUYV": (
        lambda image: relabelled(image, cv2.COLOR_RGB2YUV_UYVY, cv2.COLOR_YUV2RGB_YUY2),
        "green and pink",
    ),
}
FREEZES = {
    "exact": lambda image, seconds: image,
    "clock": with_clock,
    "noise": lambda image, seconds: noisy(image, seconds=seconds),
    "re-encoded": encoded_anew,
    "clock in a JPEG": lambda image, seconds: reencoded(with_clock(image, seconds), 80),
}
