"""Images of a made-up street that move as real ones do, at a small cost and without OpenGL."""

import functools
import math

import cv2
import numpy as np

from drivor_ros.benchmark.image_faults import Moment
from drivor_ros.core.geometry import rotate
from drivor_ros.core.lens import rays
from drivor_ros.core.rig import NUPLAN_RIG

SIZE = (192, 108)
_WALLS = np.array([[-70.0, -22.0], [90.0, 26.0]])  # the least and the greatest x and y
_WALL_HEIGHT, _ROAD_Z = 16.0, -0.35
_SKY = (190, 210, 240)


@functools.cache
def _texture():
    """Coloured tiles on coloured patches, so that there is something to see at every distance."""
    random = np.random.default_rng(0)
    layers = [
        cv2.resize(random.random((count, count, 1)) + random.random((count, count, 3)) / 3,
                   (1024, 1024), interpolation=cv2.INTER_NEAREST)
        for count in (23, 128)
    ]  # fmt: skip
    return cv2.GaussianBlur((20 + 75 * sum(layers)).astype(np.uint8), (0, 0), 2)


@functools.cache
def _views():
    pixels = np.stack(np.meshgrid(*map(np.arange, SIZE)), -1)
    return {name: rays(camera.resized(*SIZE), pixels) for name, camera in NUPLAN_RIG.items()}


def _image(name, pose):
    view, (*mount, height) = _views()[name], NUPLAN_RIG[name].position
    origin, flat = pose[:2] + rotate(mount, pose[2]), rotate(view[..., :2], pose[2])
    to_wall = ((np.where(flat > 0, _WALLS[1], _WALLS[0]) - origin) / flat).min(-1)
    x, y = np.moveaxis(origin + to_wall[..., None] * flat, -1, 0)
    z = height + to_wall * view[..., 2]
    image = cv2.remap(
        _texture(), *np.float32([6 * (x + y), 6 * z + 300]), cv2.INTER_LINEAR, None, cv2.BORDER_WRAP
    )
    image[z < _ROAD_Z], image[z > _WALL_HEIGHT] = 70, _SKY
    return image


@functools.cache
def drive(yaw_rate=0.0, speed=6.0, seconds=3.0, rate=10):
    """Callers must not write to the images."""
    moments = []
    for elapsed in np.arange(0, seconds, 1 / rate).tolist():
        heading = yaw_rate * elapsed
        chord = speed * elapsed * np.sinc(heading / (2 * math.pi))
        pose = (chord * math.cos(heading / 2), chord * math.sin(heading / 2), heading)
        images = {name: _image(name, np.array(pose)) for name in NUPLAN_RIG}
        moments.append(Moment(elapsed, pose, speed, images))
    return moments
