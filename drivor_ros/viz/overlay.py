"""One plan as one image: in the cameras, from above, and as speed against time. uint8 RGB."""

import functools
import textwrap
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import cv2
import numpy as np

from drivor_ros.core.geometry import Array
from drivor_ros.core.lens import project
from drivor_ros.core.records import Command, EgoState
from drivor_ros.core.rig import CAMERAS, Camera, Rig
from drivor_ros.core.vehicle import ROAD_Z, Vehicle
from drivor_ros.viz import style
from drivor_ros.viz.canvas import (
    fill,
    paint_band,
    paint_candidates,
    paint_marks,
    paint_paths,
    paint_seconds,
    stroke,
    write,
)
from drivor_ros.viz.drawing import HORIZON, SECONDS, SPEED_TIMES, Drawing, segments, subdivided

if TYPE_CHECKING:
    from torch import Tensor

TILE = (480, 270)
SIZE = (3 * TILE[0], 2 * TILE[1])
_PANELS = {  # left, top, width, height
    "left": (0, 0, *TILE),
    "front": (480, 0, *TILE),
    "right": (960, 0, *TILE),
    "back": (0, 270, 304, 171),
    "caption": (0, 441, 304, 99),
    "scores": (304, 270, 376, 270),
    "above": (680, 270, 400, 270),
    "speed": (1080, 270, 360, 270),
}
_PARTS = 3  # of each step of a path: a straight line curves in a lens, and dashes need points
_RING_SPACING = 10  # metres
_MOST_RINGS = 8
_BANNER_LETTERS = 130  # in a line


def as_images(images: "Tensor", cameras: Sequence[str] = CAMERAS) -> dict[str, Array]:
    """`Planner.prepare`'s result as (H, W, 3) arrays, by the names of the planner's cameras."""
    names = [name for name in CAMERAS if name in cameras]
    return dict(zip(names, images.permute(0, 2, 3, 1).cpu().numpy(), strict=True))


def ego_caption(ego: EgoState, command: Command) -> str:
    return f"{ego.velocity[0]:.1f} m/s, {ego.acceleration[0]:+.1f} m/s2, {command.name.lower()}"


def on_road(camera: Camera, points: Array) -> Array:
    """The pixels that points (..., 2) on the road fall on; NaN where there is none."""
    spatial = np.concatenate([points, np.full_like(points[..., :1], ROAD_Z)], -1)
    pixels, valid = project(camera, spatial - camera.position)
    return np.where(valid[..., None], pixels, np.nan)


def draw_overlay(
    images: Mapping[str, Array], rig: Rig, drawing: Drawing, vehicle: Vehicle, caption: str = ""
) -> Array:
    """`images` holds the cameras that the vehicle has, as `rig` sees."""
    canvas = _background().copy()
    views = {name: canvas[y : y + h, x : x + w] for name, (x, y, w, h) in _PANELS.items()}
    paths = subdivided(drawing.paths, _PARTS)
    for name in CAMERAS:
        view = views[name]
        if name in images:
            _draw_camera(view, images[name], rig[name], drawing, paths)
            fill(view, style.BACKGROUND, (0, 0, 52, 21))
            write(view, name, 7, 15)
        else:
            write(view, f"no {name} camera", 7, 15, style.FAINT)
    write(views["caption"], caption, 8, 22)
    _draw_score_key(views["caption"], drawing)
    _draw_scores(views["scores"], drawing)
    _draw_from_above(views["above"], drawing, paths, vehicle)
    _draw_speeds(views["speed"], drawing)
    if drawing.withheld_reason:
        _draw_banner(canvas, f"WITHHELD FROM CONTROLLERS. {drawing.withheld_reason}")
    return canvas


@functools.cache
def _background() -> Array:
    return np.full((SIZE[1], SIZE[0], 3), style.BACKGROUND, np.uint8)


def _draw_camera(view: Array, image: Array, camera: Camera, drawing: Drawing, paths: Array) -> None:
    size = (view.shape[1], view.shape[0])
    cv2.resize(image, size, view)
    pixels = on_road(camera.resized(*size), paths)
    if ((pixels >= 0) & (pixels < size)).all(-1).any():
        paint_paths(view, drawing, pixels, style.CAMERA_SCALE)


def _draw_from_above(view: Array, drawing: Drawing, paths: Array, vehicle: Vehicle) -> None:
    """Forward is up."""
    height, width = view.shape[:2]
    forward, left = paths[..., 0], paths[..., 1]
    # In steps, so that the view does not breathe from one frame to the next.
    ahead = _whole_rings(max(np.nanmax(forward), vehicle.front, 15.0))
    aside = _whole_rings(max(np.nanmax(np.abs(left)), 1.0))
    behind = vehicle.rear_overhang + _whole_rings(max(-np.nanmin(forward) - 1, 0.0))
    margin = 16
    scale = min((height - 2 * margin) / (ahead + behind), (width / 2 - margin) / aside)
    origin = np.array([width / 2, height - margin - behind * scale])

    spacing = _whole_rings(ahead / _MOST_RINGS)
    for metres in range(spacing, ahead + 1, spacing):
        radius = metres * scale
        cv2.circle(view, origin.astype(int).tolist(), round(radius), style.GRID)
        x = min(0.6 * radius, width / 2 - 4)
        y = np.sqrt(radius**2 - x**2)
        write(view, f"{metres} m", origin[0] - x - 24, origin[1] - y - 3, style.FAINT, 0.35)
    corner = origin - scale * np.array([vehicle.width / 2, vehicle.front])
    body = (*corner, scale * vehicle.width, scale * vehicle.length)
    fill(view, style.VEHICLE, tuple(map(round, body)))
    pixels = origin - scale * paths[..., ::-1]
    paint_paths(view, drawing, pixels)
    paint_seconds(view, drawing, pixels)


def _whole_rings(metres: float) -> int:
    return _RING_SPACING * int(np.ceil(metres / _RING_SPACING))


def _draw_speeds(view: Array, drawing: Drawing) -> None:
    height, width = view.shape[:2]
    top = drawing.top_speed
    origin = np.array([34, height - 26])
    scale = np.array([(width - 56) / HORIZON, -(height - 62) / top])
    write(view, "speed (m/s)", 8, 22, style.FAINT)
    for speed in (0, top // 2, top):
        level = origin + scale * [(0, speed), (HORIZON, speed)]
        stroke(view, level, style.GRID)
        write(view, f"{speed}", 8, level[0, 1] + 4, style.FAINT, 0.4)
    for second in SECONDS:
        write(view, f"{second}s", origin[0] + scale[0] * second - 7, height - 8, style.FAINT, 0.4)
    points = np.stack(np.broadcast_arrays(SPEED_TIMES, drawing.speeds), -1)
    curves = origin + scale * points
    paint_candidates(view, drawing, curves)
    for look, row in drawing.highlights:
        stroke(view, segments(curves[row]), style.BACKGROUND, int(look.plot_width) + 2)
    for look, row in drawing.highlights:
        dashes = segments(subdivided(curves[row], _PARTS), look.dashed)
        stroke(view, dashes, look.colour, int(look.plot_width))
        paint_marks(view, curves[row, -1:], look.mark, look.colour)


def _draw_scores(view: Array, drawing: Drawing) -> None:
    """The winner's sub-scores, and below them the key to the highlights."""
    write(view, drawing.headline, 14, 24, scale=0.5)
    winner = drawing.highlights[0].style
    subscores = drawing.plan.subscores[drawing.chosen]
    for row, (name, value) in enumerate(zip(style.SUBSCORE_NAMES.values(), subscores, strict=True)):
        y = 52 + 22 * row
        write(view, name, 14, y)
        fill(view, style.GRID, (150, y - 11, 160, 12))
        colour = style.ALARM if value < style.LIKELY else winner.colour
        fill(view, colour, (150, y - 11, max(round(160 * value), 1), 12))
        write(view, f"{value:.2f}", 320, y)
    for index, (look, _) in enumerate(drawing.highlights):
        row, column = divmod(index, 2)
        x, y = 20 + 180 * column, 196 + 26 * row
        sample = np.linspace((x, y), (x + 24, y), 6)
        paint_band(view, sample, look, scale=0.8)
        paint_marks(view, sample[-1:], look.mark, look.colour)
        write(view, look.label, x + 40, y + 5, look.colour)


def _draw_score_key(view: Array, drawing: Drawing) -> None:
    low, high = drawing.score_range
    write(view, f"score {low:.3f}", 8, 52, style.FAINT)
    for index, colour in enumerate(style.SCORE_COLOURS):
        fill(view, colour, (104 + 22 * index, 42, 22, 11))
    write(view, f"{high:.3f}", 244, 52, style.FAINT)
    paint_marks(view, np.array([(13.0, 74.0)]), style.CROSS, drawing.risk_colour)
    write(view, drawing.risk_note, 26, 78, drawing.risk_colour)


def _draw_banner(canvas: Array, text: str) -> None:
    lines = textwrap.wrap(text, _BANNER_LETTERS, max_lines=3, placeholder=" ...")
    fill(canvas, (130, 20, 24), (0, 21, SIZE[0], 22 * len(lines) + 10))
    for index, line in enumerate(lines):
        write(canvas, line, 14, 42 + 22 * index, scale=0.55)
    cv2.rectangle(canvas, (0, 0, *SIZE), style.ALARM, 5)
