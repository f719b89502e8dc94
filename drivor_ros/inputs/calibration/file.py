"""The calibration file that users write; docs/cameras.md describes it."""

import difflib
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from drivor_ros.core.errors import DrivorError
from drivor_ros.core.files import config_file
from drivor_ros.core.geometry import Array, is_unit, rotation_of
from drivor_ros.core.rig import CAMERAS
from drivor_ros.core.yaml_file import Document, Yaml
from drivor_ros.inputs.calibration.formats import (
    kalibr_cameras,
    read_document,
    read_lens_file,
    standard_keys,
)
from drivor_ros.inputs.calibration.sources import (
    BODY_FROM_OPTICAL,
    Lens,
    Mount,
    is_rectified,
    lens_of,
    mount_of,
)

_STANDARD_KEYS = (
    *("image_width", "image_height", "camera_name", "camera_matrix", "distortion_model"),
    *("distortion_coefficients", "rectification_matrix", "projection_matrix"),
)
_LENS_KEYS = ("camera_info", "camera", "horizontal_fov", *_STANDARD_KEYS)
_MOUNT_KEYS = ("position", "yaw_pitch_roll", "orientation")
_KEYS = (*_MOUNT_KEYS, "rectified", *_LENS_KEYS)
_NARROWEST, _WIDEST = 10, 170  # degrees; the lower limit catches a field of view in radians
_LOOKALIKE = 0.8  # difflib's likeness; `postion` has 0.93, and `camera_model` to `camera_name` 0.7


@dataclass
class Calibration:
    """What a file says, by camera. What it leaves out comes from the topics."""

    lenses: dict[str, Lens] = field(default_factory=dict)
    mounts: dict[str, Mount] = field(default_factory=dict)
    rectified: dict[str, bool] = field(default_factory=dict)


def calibration_files(name: str) -> list[Path]:
    """Every file that the calibration is read from: the one named, and those that it names."""
    if not name:
        return []
    path = config_file(name, "_calibration.yaml")
    entries = [entry for entry in read_document(path).values() if isinstance(entry, dict)]
    names = [entry["camera_info"] for entry in entries if "camera_info" in entry]
    return [path, *(_named_file(path, name) for name in names)]


def load_calibration(
    name: str, topics: Mapping[str, str], rear_axle_offset: tuple[float, float]
) -> Calibration:
    """`name` is a path, or the name of a rig in the package's config/ such as `nuscenes`.

    Cameras that are not in `topics` are checked like the others, and then never asked for.
    """
    path, calibration = config_file(name, "_calibration.yaml"), Calibration()
    for camera, written in _entries(path).items():
        try:
            if (
                not isinstance(camera, str)
                or camera not in CAMERAS
                or not isinstance(written, dict)
            ):
                raise DrivorError(f"expected one of {', '.join(CAMERAS)}, with its keys below it")
            entry = _with_named_file(path, written)
            rectified = entry.get("rectified", is_rectified(topics.get(camera, "")))
            if not isinstance(rectified, bool):
                raise DrivorError(f"rectified must be true or false; got {rectified!r}")
            calibration.rectified[camera] = rectified
            if entry.keys() & _LENS_KEYS:
                calibration.lenses[camera] = _lens(entry, rectified)
            if entry.keys() & _MOUNT_KEYS:
                calibration.mounts[camera] = mount_of(_transform(entry), rear_axle_offset)
        except DrivorError as error:
            raise DrivorError(f"{path}: {camera}: {error}") from None
    return calibration


def _entries(path: Path) -> Document:
    document = read_document(path)
    if cameras := kalibr_cameras(document):
        raise DrivorError(
            f"{path} is Kalibr's, and does not say which camera is which. Write a file of lines "
            f"like `front: {{camera_info: {path.name}, camera: {min(cameras)}}}`"
        )
    if "camera_matrix" not in standard_keys(document):
        return document
    if document.get("camera_name") not in CAMERAS:
        raise DrivorError(
            f"{path} describes one camera and does not say which. Set its camera_name to "
            f"one of {', '.join(CAMERAS)}, or write a file of lines like "
            f"`front: {{camera_info: {path.name}}}`"
        )
    return {str(document["camera_name"]): {"camera_info": path.name}}


def _with_named_file(path: Path, written: Document) -> dict[str, Yaml]:
    entry = standard_keys(written)
    if unknown := [key for key in entry if key not in _KEYS]:
        raise DrivorError(f"unknown key '{unknown[0]}'; the keys are {', '.join(_KEYS)}")
    if "camera_info" in entry:
        entry = read_lens_file(_named_file(path, entry["camera_info"]), entry.get("camera")) | entry
        _refuse_overlooked_keys(entry)
    return entry


def _refuse_overlooked_keys(entry: Mapping[str, Yaml]) -> None:
    """Other tools' files hold much that is not needed, but nothing needed may pass unread."""
    unread = [key for key in entry if key not in _KEYS]
    if unread and not entry.keys() & {"distortion_coefficients", "horizontal_fov"}:
        raise DrivorError(
            f"its camera_info has no distortion_coefficients, and {', '.join(unread)} is not read. "
            "Rename the key, or add `distortion_coefficients: []` for a lens without distortion"
        )
    absent = [key for key in _KEYS if key not in entry]
    for key in unread:
        if meant := difflib.get_close_matches(key, absent, 1, _LOOKALIKE):
            raise DrivorError(f"its camera_info has the unknown key '{key}'; is it {meant[0]}?")


def _named_file(path: Path, name: Yaml) -> Path:
    return path.parent / Path(str(name)).expanduser()


def _lens(entry: Mapping[str, Yaml], rectified: bool) -> Lens:
    width, height = (int(_numbers(entry, key, 1)[0]) for key in ("image_width", "image_height"))
    if "horizontal_fov" in entry:
        degrees = _numbers(entry, "horizontal_fov", 1)[0]
        if not _NARROWEST <= degrees <= _WIDEST or "camera_matrix" in entry:
            raise DrivorError(
                f"horizontal_fov takes {_NARROWEST} to {_WIDEST} degrees, "
                "and no camera_matrix beside it"
            )
        focal = width / 2 / math.tan(math.radians(degrees) / 2)
        return Lens((width, height), (focal, focal), ((width - 1) / 2, (height - 1) / 2))
    return lens_of(
        (width, height),
        _numbers(entry, "camera_matrix", 9),
        _numbers(entry, "projection_matrix", 12) if "projection_matrix" in entry else (),
        str(entry.get("distortion_model", "plumb_bob")),
        _numbers(entry, "distortion_coefficients") if "distortion_coefficients" in entry else (),
        rectified,
    )


def _transform(entry: Mapping[str, Yaml]) -> Array:
    transform = np.eye(4)
    transform[:3, 3] = _numbers(entry, "position", 3)
    if ("orientation" in entry) == ("yaw_pitch_roll" in entry):
        raise DrivorError("give either yaw_pitch_roll or orientation")
    if "orientation" in entry:
        quaternion = _numbers(entry, "orientation", 4)
        if not is_unit(quaternion):
            raise DrivorError("orientation must be a unit quaternion x, y, z, w")
        transform[:3, :3] = rotation_of(*quaternion)
    else:
        body = Rotation.from_euler("ZYX", _numbers(entry, "yaw_pitch_roll", 3), degrees=True)
        transform[:3, :3] = body.as_matrix() @ BODY_FROM_OPTICAL
    return transform


def _numbers(entry: Mapping[str, Yaml], key: str, count: int | None = None) -> Array:
    if key not in entry:
        raise DrivorError(f"{key} is missing")
    value = entry[key]
    items = np.ravel(np.array(value.get("data") if isinstance(value, dict) else value, object))
    numeric = all(type(item) in (int, float) and math.isfinite(item) for item in items)
    if not numeric or count not in (None, len(items)):
        wanted = "a number" if count == 1 else f"a list of {count or 'some'} numbers"
        raise DrivorError(f"{key} must be {wanted}; got {value!r}")
    return items.astype(np.float64)
