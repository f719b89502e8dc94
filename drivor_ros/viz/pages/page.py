"""Joins a page's HTML, CSS, scripts and data into one file."""

import base64
import json
import string
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from drivor_ros.core.files import atomic_path
from drivor_ros.core.geometry import Array
from drivor_ros.core.json_value import Json
from drivor_ros.core.records import POSE_INTERVAL
from drivor_ros.viz import style
from drivor_ros.viz.drawing import SPEED_TIMES
from drivor_ros.viz.overlay import TILE

_HERE = Path(__file__).parent
_FIRST_SCRIPTS = ("dom.js", "moment.js")  # the others read their constants as they load
_UNKNOWN, _LARGEST = -32768, 32767
_CSS_COLOURS = {
    "card": style.BACKGROUND,
    "text": style.TEXT,
    "faint": style.FAINT,
    "winner": style.WINNER.colour,
    "error": style.ALARM,
}


def write_page(path: Path, source: Path, data: Mapping[str, Json]) -> None:
    """`source` is a folder with body.html, and the styles and scripts that go with it."""

    def joined(pattern: str) -> str:
        files = [*sorted(_HERE.glob(pattern)), *sorted(source.glob(pattern))]
        files.sort(key=lambda file: file.name not in _FIRST_SCRIPTS)
        return "\n".join(file.read_text("utf-8") for file in files)

    colours = " ".join(f"--{name}: rgb{colour};" for name, colour in _CSS_COLOURS.items())
    text = json.dumps({**data, "style": _style()}, separators=(",", ":"), allow_nan=False)
    page = string.Template((_HERE / "page.html").read_text("utf-8")).substitute(
        style=f":root {{ {colours} }}\n{joined('*.css')}",
        body=(source / "body.html").read_text("utf-8"),
        # With no `<` in it, no text in the data can end its element.
        data=text.replace("<", "\\u003c"),
        script=joined("*.js"),
    )
    with atomic_path(path) as partial:
        partial.write_text(page, "utf-8")


def packed(values: ArrayLike, dtype: str) -> str:
    """An array as the page's `unpack` takes it."""
    return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()


def packed_points(points: Array, unit: float) -> dict[str, Json]:
    """As 16-bit multiples of `unit`, for the page's `pointsOf`. NaN stays unknown."""
    multiples = (points / unit).round().clip(-_LARGEST, _LARGEST)
    return {"numbers": packed(np.nan_to_num(multiples, nan=_UNKNOWN), "<i2"), "unit": unit}


def rounded(values: ArrayLike, digits: int = 3) -> Json:
    """Nested lists for JSON, with null for NaN."""
    numbers = np.round(np.asarray(values, np.float64), digits)
    return np.where(np.isfinite(numbers), numbers.astype(object), None).tolist()  # type: ignore[call-overload]


def image_uri(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg).decode()}"


def _style() -> dict[str, Json]:
    """The page's `STYLE`."""
    return {
        "winner": asdict(style.WINNER),
        "withheld": asdict(style.WITHHELD),
        "substitute": asdict(style.SUBSTITUTE),
        "driver": asdict(style.DRIVER),
        "ghost": asdict(style.GHOST),
        "refined": asdict(style.REFINED),
        "reference_weights": style.REFERENCE.weights,
        "vehicle": style.VEHICLE,
        "alarm": style.ALARM,
        "cross": style.CROSS,
        "risk_label": style.RISK_LABEL,
        "likely": style.LIKELY,
        "score_colours": style.SCORE_COLOURS,
        "least_score_span": style.LEAST_SCORE_SPAN,
        "band_opacity": style.BAND_OPACITY,
        "camera_scale": style.CAMERA_SCALE,
        "subscore_names": style.SUBSCORE_NAMES,
        "pose_interval": POSE_INTERVAL,
        "speed_times": SPEED_TIMES.tolist(),
        "image_size": TILE,
    }
