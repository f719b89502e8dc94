"""Paints lines, marks and text on uint8 RGB images. Points that are NaN are left out."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.core.geometry import Array
from drivor_ros.viz import style
from drivor_ros.viz.drawing import Drawing, marked_points, segments
from drivor_ros.viz.style import Colour, Mark, Style

_DOT_RADIUS = 2.0  # pixels
_NUMBER_OFFSET = 20  # pixels beside a mark
_LINE_HEIGHT = 11  # pixels that a number takes
_SUBPIXEL_BITS = 4
_FAR = 10_000  # pixels; keeps fixed-point coordinates inside int32


def fill(view: Array, colour: Colour, box: tuple[int, int, int, int] | None = None) -> None:
    """`box` is left, top, width and height; without it, the whole view."""
    cv2.rectangle(view, box or (0, 0, view.shape[1], view.shape[0]), colour, cv2.FILLED)


def write(
    view: Array, text: str, x: float, y: float, colour: Colour = style.TEXT, scale: float = 0.45
) -> None:
    place = (round(x), round(y))
    cv2.putText(view, text, place, cv2.FONT_HERSHEY_SIMPLEX, scale, colour, 1, cv2.LINE_AA)


def stroke(view: Array, lines: ArrayLike, colour: Colour, width: int = 1) -> None:
    """`lines` is (..., points, 2) in pixels."""
    if np.size(lines) and len(known := _fixed(lines)):
        cv2.polylines(view, list(known), False, colour, width, cv2.LINE_AA, _SUBPIXEL_BITS)


def paint_band(view: Array, curve: Array, look: Style, scale: float = 1.0) -> None:
    shade = np.subtract(look.colour, style.BACKGROUND) * style.BAND_OPACITY + style.BACKGROUND
    width = max(round(look.width * scale), 2)
    if not look.dashed:
        stroke(view, segments(curve), tuple(shade.tolist()), width)
        return
    # OpenCV's lines have round ends, which would close the gaps; so each dash is a rectangle.
    starts, ends = segments(curve, dashed=True).swapaxes(0, 1)
    along = ends - starts
    lengths = np.linalg.norm(along, axis=1, keepdims=True).clip(min=1e-6)
    aside = along[:, ::-1] * (-1, 1) / lengths * width / 2
    corners = np.stack([starts - aside, starts + aside, ends + aside, ends - aside], 1)
    for dash in _fixed(corners):
        cv2.fillConvexPoly(view, dash, shade.tolist(), cv2.LINE_AA, _SUBPIXEL_BITS)


def paint_marks(view: Array, places: Array, mark: Mark, colour: Colour, scale: float = 1.0) -> None:
    radius = scale * _DOT_RADIUS
    stroke(view, places[:, None] + np.multiply(mark, (radius, -radius)), colour)


def paint_candidates(view: Array, drawing: Drawing, curves: Array) -> None:
    """`curves` is (rows, points, 2) in pixels."""
    candidates = curves[: len(drawing.shades)]
    whole = np.isfinite(candidates).all()  # then each is one line, which is painted faster
    lines = candidates if whole else segments(candidates)
    stroke(view, lines[drawing.at_risk], style.ALARM)
    for colour, members in _by_colour(drawing):
        stroke(view, lines[members], colour)


def paint_paths(view: Array, drawing: Drawing, paths: Array, scale: float = 1.0) -> None:
    """The bands, over them the candidates with their ends, and on top the marks."""
    for look, row in drawing.highlights:
        paint_band(view, paths[row], look, scale)
    paint_candidates(view, drawing, paths)
    ends = paths[: len(drawing.shades), -1]
    paint_marks(view, ends[drawing.at_risk], style.CROSS, style.ALARM, scale)
    for colour, members in _by_colour(drawing):
        stroke(view, ends[members, None].repeat(2, 1), colour, round(2 * scale * _DOT_RADIUS))
    for look, row in drawing.highlights:
        paint_marks(view, marked_points(look, paths[row]), look.mark, look.colour, scale)


def paint_seconds(view: Array, drawing: Drawing, paths: Array) -> None:
    for look, row in drawing.highlights:
        if look.number_side:
            _number(view, marked_points(look, paths[row]), look)


def _by_colour(drawing: Drawing) -> list[tuple[Colour, Array]]:
    """The candidates that are not at risk, the best last."""
    safe = ~drawing.at_risk
    return [
        (style.SCORE_COLOURS[shade], (drawing.shades == shade) & safe)
        for shade in sorted(set(drawing.shades[safe].tolist()))
    ]


def _number(view: Array, places: Array, look: Style) -> None:
    """From the last second back, leaving out a number that would cover the one before."""
    taken = np.full(2, np.inf)
    for second, place in reversed(list(enumerate(places, 1))):
        if np.abs(place).max() < _FAR and np.abs(place - taken).max() >= _LINE_HEIGHT:
            x, y = place[0] + look.number_side * _NUMBER_OFFSET - 7, place[1] + 4
            write(view, f"{second}s", x + 1, y + 1, style.BACKGROUND, 0.4)
            write(view, f"{second}s", x, y, look.colour, 0.4)
            taken = place


def _fixed(lines: ArrayLike) -> Array:
    """The lines whose points are all known, as (lines, points, 2) in OpenCV's fixed point."""
    points = np.asarray(lines, np.float64)
    points = points.reshape(-1, *points.shape[-2:])
    if not (finite := np.isfinite(points)).all():
        points = points[finite.all((1, 2))]
    return (points.clip(-_FAR, _FAR) * 2**_SUBPIXEL_BITS).astype(np.int32)
