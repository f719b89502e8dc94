"""How OpenGL, which knows only pinhole cameras, draws through a real lens."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from drivor_ros.core import lens
from drivor_ros.core.geometry import Array
from drivor_ros.core.rig import Camera
from drivor_ros.sim.render.meshes import strip_triangles

_NEAR = 0.5
_GRID = (25, 15)  # the lens model is evaluated here and interpolated between
_QUARTER_GRID = (49, 29)  # finer, as a wide lens bends more and its rim may show
# Off its axis. A wider pinhole image would spend its pixels on the rim, and blur the middle.
_WIDEST_PINHOLE = math.radians(62)
_ROUND_TRIP = 0.5  # pixels; where a pixel's ray comes back farther off, the lens model has failed


@dataclass(frozen=True, eq=False)
class View:
    """A pinhole camera, and the triangles that bend its image into a part of the lens's."""

    clip_from_vehicle: Array
    triangles: Array  # float32 (triangles, 3, 4): clip x, y in the lens's image, and texture u, v


def views_of(camera: Camera) -> list[View]:
    """One view for an ordinary lens, and one for each quarter of a very wide one.

    They leave out the pixels for which the lens model gives no ray.
    """
    whole = _grid((0.0, 1.0), (0.0, 1.0), _GRID)
    rays, valid = _rays(camera, whole)
    vehicle_from_optical = camera.vehicle_from_optical
    if valid.all() and (_unit(rays) @ vehicle_from_optical[:, 2] > math.cos(_WIDEST_PINHOLE)).all():
        return [_view(camera, vehicle_from_optical, whole, rays, valid)]

    views = []
    x, y = (camera.cx + 0.5) / camera.width, (camera.cy + 0.5) / camera.height
    for across, down in itertools.product([(0.0, x), (x, 1.0)], [(0.0, y), (y, 1.0)]):
        quarter = _grid(across, down, _QUARTER_GRID)
        rays, valid = _rays(camera, quarter)
        directions = _unit(rays[valid])
        middle = directions.min(0) + directions.max(0)
        views.append(_view(camera, _looking_at(middle, vehicle_from_optical), quarter, rays, valid))
    return views


def _grid(across: tuple[float, float], down: tuple[float, float], points: tuple[int, int]) -> Array:
    """(rows, columns, 2) as shares of the image's width and height."""
    columns, rows = np.linspace(*across, points[0]), np.linspace(*down, points[1])
    return np.stack(np.meshgrid(columns, rows), -1)


def _rays(camera: Camera, grid: Array) -> tuple[Array, Array]:
    """The directions in the vehicle frame, and which of them the lens model really gives."""
    pixels = grid * (camera.width, camera.height) - 0.5
    rays = lens.rays(camera, pixels)
    back, valid = lens.project(camera, rays)
    return rays, valid & (np.linalg.norm(back - pixels, axis=-1) < _ROUND_TRIP)


def _looking_at(direction: Array, vehicle_from_optical: Array) -> Array:
    forward = _unit(direction)
    right = _unit(np.cross(vehicle_from_optical[:, 1], forward))
    return np.stack([right, np.cross(forward, right), forward], -1)


def _view(
    camera: Camera, vehicle_from_pinhole: Array, grid: Array, rays: Array, valid: Array
) -> View:
    seen = rays[valid] @ vehicle_from_pinhole
    plane = np.full_like(grid, np.nan)
    plane[valid] = seen[:, :2] / seen[:, 2:] * (1, -1)  # OpenGL's y is up
    half = np.abs(plane[valid]).max(0)
    vertices = np.concatenate([2 * grid - 1, (plane / half + 1) / 2], -1).astype(np.float32)
    triangles = strip_triangles(vertices[:-1], vertices[1:]).reshape(-1, 3, 4)

    pinhole_from_vehicle = np.eye(4)
    pinhole_from_vehicle[:3, :3] = vehicle_from_pinhole.T
    pinhole_from_vehicle[:3, 3] = -vehicle_from_pinhole.T @ camera.position
    clip_from_pinhole = np.array(
        [[1 / half[0], 0, 0, 0], [0, -1 / half[1], 0, 0], [0, 0, 1, -2 * _NEAR], [0, 0, 1, 0]]
    )
    return View(
        clip_from_pinhole @ pinhole_from_vehicle, triangles[np.isfinite(triangles).all((1, 2))]
    )


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)
